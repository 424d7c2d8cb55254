import { decodeFloatAt, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { MemoryBudget } from '../../state/memory/budget.js';
import { ExternalSort } from '../../state/memory/external-sort.js';
import { SpillMaps } from '../../state/memory/spill-maps.js';
import { ByteWriter } from '../../state/rows/byte-writer.js';
import { writeOrderedFloat } from '../../state/rows/column-keys.js';
import type { PackedRows } from '../../state/rows/row-codec.js';
import { ValueReader, writeValue } from '../../state/rows/value-codec.js';
import { viewOf } from '../../types/bytes.js';
import { copyBytes } from '../../types/gather.js';
import { parked } from './accumulator.js';
import type { DistinctSets } from './functions/distinct.js';
import { type GroupRank, type GroupSpill, SPILL_PURPOSE, type SpilledGroup } from './group-spill.js';
import type { GrowingStates } from './state-parts.js';

const TAG_BYTES = 2;
const RANK_BYTES = 2 * FLOAT_BYTES;
const LENGTH_BYTES = 4;
/** The table is empty while its groups are merged, so any slot serves. */
const WORKING_SLOT = 0;

/**
 * Spilled groups that nothing reads before the input ends. A group starts afresh after each spill. At the end one sort
 * brings its parts together, and a second puts the merged groups in order. So no row ever waits for the disk.
 *
 * | Record | Bytes |
 * |---|---|
 * | a part | the key, the tag 0, the rank, the state without its distinct values, the key's length |
 * | a distinct value | the key, a tag for its call, the value; the sort drops repeats |
 * | a merged group | the rank, the key, the state, the key's length |
 */
export class PartialGroups implements GroupSpill {
  earliestDue = Infinity;
  readonly #memory: MemoryBudget;
  readonly #states: GrowingStates;
  readonly #sets: readonly DistinctSets[];
  readonly #byKey: ExternalSort;
  readonly #record = new RecordWriter();

  constructor(memory: MemoryBudget, states: GrowingStates) {
    this.#memory = memory;
    this.#states = states;
    this.#sets = states.distinctSets ?? [];
    this.#byKey = new ExternalSort(memory, SPILL_PURPOSE);
  }

  put(slot: number, key: Buffer, rank: GroupRank): void {
    const record = this.#record;
    record.length = 0;
    record.copy(key, 0, key.length);
    this.#sets.forEach((set, index) => {
      record.length = key.length;
      record.uint(index + 1, TAG_BYTES);
      set.values.forEach(slot, (bytes, start, end) => {
        record.length = key.length + TAG_BYTES;
        record.copy(bytes, start, end);
        record.addTo(this.#byKey);
      });
      set.clear(slot);
    });
    record.length = key.length;
    record.uint(0, TAG_BYTES);
    record.rank(rank);
    writeValue(record, this.#states.save(slot));
    record.uint(key.length, LENGTH_BYTES);
    record.addTo(this.#byKey);
    this.earliestDue = Math.min(this.earliestDue, rank.due);
  }

  take(): undefined {
    return undefined;
  }

  takeDue(): Iterable<SpilledGroup> {
    return this.takeAll();
  }

  *takeAll(): Generator<SpilledGroup, void> {
    this.earliestDue = Infinity;
    const byRank = new ExternalSort(this.#memory, SPILL_PURPOSE);
    this.#mergeInto(byRank);
    for (const { bytes, offsets } of byRank.drain()) {
      for (let at = 1; at < offsets.length; at++) {
        const [start, end] = [offsets[at - 1], offsets[at]];
        const keyEnd = start + RANK_BYTES + bytes.readUInt32BE(end - LENGTH_BYTES);
        const { due, serial } = rankAt(bytes, start);
        const state = new ValueReader(bytes, keyEnd).read();
        yield { due, serial, key: bytes.subarray(start + RANK_BYTES, keyEnd), state, byteCount: end - keyEnd };
      }
    }
  }

  close(): void {
    this.#byKey.close();
  }

  #mergeInto(byRank: ExternalSort): void {
    // The sets hold no values by now, so nothing is parked here.
    const maps = new SpillMaps(this.#memory, SPILL_PURPOSE);
    const record = this.#record;
    let group: { readonly key: Buffer; readonly rank: GroupRank } | undefined;
    const finish = (): void => {
      if (group === undefined) return;
      record.length = 0;
      record.rank(group.rank);
      record.copy(group.key, 0, group.key.length);
      writeValue(record, parked(this.#states, WORKING_SLOT, maps));
      record.uint(group.key.length, LENGTH_BYTES);
      record.addTo(byRank);
      this.#states.clear(WORKING_SLOT);
      group = undefined;
    };
    for (const chunk of this.#byKey.drain()) {
      const { bytes, offsets } = chunk;
      for (let at = 0; at + 1 < offsets.length; ) {
        const [start, end] = [offsets[at], offsets[at + 1]];
        if (group !== undefined && startsWith(bytes, start, group.key, 0, group.key.length)) {
          at = this.#mergeFrom(chunk, at, group.key);
          continue;
        }
        finish();
        const keyEnd = start + bytes.readUInt32BE(end - LENGTH_BYTES);
        const rankStart = keyEnd + TAG_BYTES;
        if (end === bytes.length || startsWith(bytes, end, bytes, start, keyEnd)) {
          group = { key: bytes.subarray(start, keyEnd), rank: rankAt(bytes, rankStart) };
          continue;
        }
        // A group of one part needs no merging.
        record.length = 0;
        record.copy(bytes, rankStart, rankStart + RANK_BYTES);
        record.copy(bytes, start, keyEnd);
        record.copy(bytes, rankStart + RANK_BYTES, end);
        record.addTo(byRank);
        at++;
      }
    }
    finish();
    maps.close();
  }

  /** Merges a part of the key's group, or its next values of one call. Returns the record after them. */
  #mergeFrom({ bytes, offsets }: PackedRows, from: number, key: Buffer): number {
    const headBytes = key.length + TAG_BYTES;
    const tag = bytes.readUInt16BE(offsets[from] + key.length);
    if (tag === 0) {
      this.#states.merge(WORKING_SLOT, new ValueReader(bytes, offsets[from] + headBytes + RANK_BYTES).read());
      return from + 1;
    }
    const first = offsets[from];
    const starts: number[] = [];
    let at = from;
    for (; at + 1 < offsets.length && startsWith(bytes, offsets[at], bytes, first, first + headBytes); at++)
      starts.push(offsets[at] + headBytes);
    this.#sets[tag - 1].addUnique(WORKING_SLOT, bytes, starts);
    return at;
  }
}

class RecordWriter extends ByteWriter {
  #target = { bytes: this.bytes, view: viewOf(this.bytes) };

  uint(value: number, byteCount: number): void {
    const at = this.reserve(byteCount);
    this.bytes.writeUIntBE(value, at, byteCount);
  }

  rank({ due, serial }: GroupRank): void {
    const at = this.reserve(RANK_BYTES);
    writeOrderedFloat(this.#view(), at, due);
    writeOrderedFloat(this.#view(), at + FLOAT_BYTES, serial);
  }

  copy(bytes: Buffer, start: number, end: number): void {
    const at = this.reserve(end - start);
    copyBytes(bytes, start, end, this.bytes, at);
  }

  addTo(sort: ExternalSort): void {
    sort.add(this.#view(), 0, this.length);
  }

  #view(): DataView {
    if (this.bytes !== this.#target.bytes) this.#target = { bytes: this.bytes, view: viewOf(this.bytes) };
    return this.#target.view;
  }
}

function rankAt(bytes: Buffer, at: number): GroupRank {
  return { due: decodeFloatAt(bytes, at), serial: decodeFloatAt(bytes, at + FLOAT_BYTES) };
}

/** No key is the start of another, so this never reads past a record with another key. */
function startsWith(bytes: Buffer, start: number, prefix: Buffer, from: number, to: number): boolean {
  for (let at = from; at < to; at++) if (bytes[start + at - from] !== prefix[at]) return false;
  return true;
}
