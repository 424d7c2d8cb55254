import type { ByteString } from '../../state/byte-string.js';
import { decodeFloat } from '../../state/codecs/ordered-bytes.js';
import type { PackedRows } from '../../state/rows/row-codec.js';
import { type Batch, batchOf, keepRows, sliceRows } from '../../types/batch.js';
import { columnOf } from '../../types/column.js';
import { groupBy } from '../../types/group-by.js';
import type { Value } from '../../types/value.js';
import { keptColumns, type Layout, layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { decodeEntries, groupOf, orderOf, partitionOf } from '../order/entries.js';
import type { Progress } from '../progress.js';
import { CHUNK_ROWS, textsOf } from '../rows/byte-strings.js';
import { LateRows } from '../rows/late-rows.js';
import { Sort, type SortedOutput } from '../sort/sort.js';
import { Frames } from './frames.js';
import { LongPartition } from './long-partition.js';
import { looksAhead, memoryMsOf, type OverRules, readsOf } from './over-rules.js';
import { OVER_PURPOSE, OverState } from './over-state.js';
import { type Partition, type Stretch, stretchOf } from './partition.js';
import { compilePositional, type Positional } from './positional.js';

export interface OverSpec extends OverRules {
  readonly name: string;
  readonly input: readonly NamedColumn[];
  /** Any of the input's columns and those of the calls. */
  readonly output: Layout;
}

/** The functions of one `OVER` window: the rows are sorted, and then each partition is taken up where it was left. */
export function over(output: Output, context: OperatorContext, spec: OverSpec): Operator {
  const kept = keptColumns(spec.input, spec.output, readsOf(spec));
  return new Sort(new SortedOver(output, context, spec, kept), context, { ...spec, kept });
}

class SortedOver implements SortedOutput {
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #spec: OverSpec;
  readonly #kept: readonly NamedColumn[];
  readonly #state: OverState;
  readonly #late: LateRows;
  readonly #frames: Frames | undefined;
  /** Absent at an aggregate. */
  readonly #positionals: readonly (Positional | undefined)[];
  readonly #outputPositions: readonly number[];
  readonly #looksAhead: boolean;
  /** Partitions come whole and once, as their windows close. */
  readonly #isWindowed: boolean;
  /** Partitions come in stretches that lie among each other. */
  readonly #isInterleaved: boolean;
  readonly #coversPeers: boolean;
  /** Partitions are computed once they are whole, and nothing of them is kept. */
  readonly #takesWhole: boolean;
  readonly #memoryMs: number | undefined;
  /** Entries that wait to be computed together. There are none while a long partition is gathered. */
  #pending: ByteString[] = [];
  #long: LongPartition | undefined;

  constructor(output: Output, context: OperatorContext, spec: OverSpec, kept: readonly NamedColumn[]) {
    const { storage, env, streaming } = context;
    const { name, frame, orderBy } = spec;
    const release = streaming ? spec.release : undefined;
    const layout = layoutOf(kept);
    const calls = spec.calls.flatMap((call) => (call.kind === 'aggregate' ? call.call : []));
    this.#output = output;
    this.#context = context;
    this.#spec = spec;
    this.#kept = kept;
    this.#state = new OverState(context, name);
    this.#late = new LateRows(context, spec.table, kept);
    this.#frames =
      frame && new Frames({ frame, calls, orderBy }, kept, this.#state.frameRows, this.#state.maps.spilling, env);
    this.#positionals = spec.calls.map((call, index) =>
      call.kind === 'aggregate' ? undefined : compilePositional(call, index, layout, env),
    );
    this.#outputPositions = positionsIn([...layout, ...spec.calls.map(({ column }) => column.id)], spec.output);
    this.#looksAhead = spec.calls.some((call) => looksAhead(call, frame));
    this.#isWindowed = typeof release === 'object' && release.window !== undefined;
    this.#isInterleaved = release !== undefined && !this.#isWindowed;
    this.#coversPeers = frame !== undefined && frame.unit !== 'rows';
    const isSeenOnce = !this.#isInterleaved && !storage.resumable;
    this.#takesWhole = this.#isWindowed || (isSeenOnce && (this.#looksAhead || this.#coversPeers));
    this.#memoryMs = streaming ? memoryMsOf(spec) : undefined;
  }

  async push(entries: readonly ByteString[]): Promise<void> {
    for (const entry of entries) {
      if (this.#long !== undefined && !entry.startsWith(this.#long.key)) await this.flush();
      if (this.#pending.length >= CHUNK_ROWS) {
        if (!this.#belongTogether(this.#pending[this.#pending.length - 1], entry)) await this.flush();
        else if (this.#takesWhole && this.#pending.length >= 2 * CHUNK_ROWS) await this.#startLong(groupOf(entry));
      }
      if (this.#long === undefined) this.#pending.push(entry);
      else this.#long.add(entry);
    }
  }

  pushPacked(entries: PackedRows): Promise<void> {
    return this.push(textsOf(entries));
  }

  async flush(): Promise<void> {
    const [entries, long] = [this.#pending, this.#long];
    this.#pending = [];
    if (entries.length > 0) await this.#compute(decodeEntries(entries, this.#kept), entries);
    if (long === undefined) return;
    const aggregate = this.#frames?.along(long, (usage) => this.#state.trim(usage));
    for (const part of long.parts()) await this.#emit(part.batch, [part.stretch], aggregate?.(part) ?? []);
    long.close();
    this.#long = undefined;
  }

  async advance(progress: Progress): Promise<void> {
    if (this.#memoryMs !== undefined) await this.#expire(progress.watermark);
    await this.#output.advance(progress);
  }

  async tick(): Promise<void> {
    if (this.#memoryMs === undefined && this.#spec.ttlMs !== undefined) await this.#expire(this.#context.now());
  }

  close(): void {
    this.#long?.close();
    this.#state.close();
  }

  /** Whether two neighbouring entries must be computed at once. */
  #belongTogether(a: ByteString, b: ByteString): boolean {
    if (groupOf(a) !== groupOf(b)) return false;
    return this.#takesWhole || this.#looksAhead || (this.#coversPeers && orderOf(a) === orderOf(b));
  }

  /** Moves the last of the pending partitions out of the heap, and computes the others. */
  async #startLong(group: ByteString): Promise<void> {
    const own = this.#pending.splice(this.#pending.findIndex((entry) => entry.startsWith(group)));
    await this.flush();
    this.#long = new LongPartition(this.#context.memory, OVER_PURPOSE, group, this.#kept);
    for (const entry of own) this.#long.add(entry);
  }

  async #compute(batch: Batch, entries: readonly ByteString[]): Promise<void> {
    const groups = groupBy(entries.keys(), (row) => partitionOf(entries[row]));
    const partitions = await this.#state.partitions.load([...groups.keys()]);
    const late = [...groups.values()].flatMap((rows, index) =>
      rows.filter((row) => this.#isOvertaken(entries[row], partitions[index])),
    );
    if (late.length > 0) return this.#computeWithout(batch, entries, new Set(late));

    const stretches = Array.from(groups, ([key, rows], index) => {
      const isCut = index === groups.size - 1 && !this.#looksAhead;
      const goesOn = !this.#takesWhole && (this.#isInterleaved || this.#context.storage.resumable || isCut);
      return stretchOf(key, partitions[index], rows, entries, goesOn);
    });
    await this.#emit(batch, stretches, (await this.#frames?.results(batch, entries, stretches)) ?? []);
    for (const stretch of stretches) if (stretch.goesOn) this.#save(stretch, entries);
    this.#state.trim();
  }

  /** `aggregated` has the results of the aggregates for each row. */
  async #emit(batch: Batch, stretches: readonly Stretch[], aggregated: readonly Value[][]): Promise<void> {
    let aggregateIndex = -1;
    const made = this.#spec.calls.map(({ column }, index) => {
      const positional = this.#positionals[index];
      if (positional === undefined) aggregateIndex++;
      return columnOf(column.type, positional?.(batch, stretches) ?? aggregated.map((each) => each[aggregateIndex]));
    });
    const result = batchOf(batch.length, pickColumns([...batch.columns, ...made], this.#outputPositions));
    for (let from = 0; from < result.length; from += 2 * CHUNK_ROWS) {
      await this.#output.push(sliceRows(result, from, Math.min(result.length, from + 2 * CHUNK_ROWS)));
    }
  }

  /** Whether an earlier run, on input that has since grown, has given results that the row would change. */
  #isOvertaken(entry: ByteString, { rowCount, order }: Partition): boolean {
    return rowCount > 0 && !this.#isInterleaved && (this.#looksAhead || orderOf(entry) < order);
  }

  async #computeWithout(batch: Batch, entries: readonly ByteString[], late: Set<number>): Promise<void> {
    for (const row of late) {
      this.#late.drop(batch, row, () => 'an earlier run has given the results of OVER that this row would change');
    }
    const rows = Int32Array.from(entries.keys()).filter((row) => !late.has(row));
    if (rows.length === 0) return;
    await this.#compute(
      keepRows(batch, rows),
      Array.from(rows, (row) => entries[row]),
    );
  }

  #save({ key, partition, rows }: Stretch, entries: readonly ByteString[]): void {
    const expiresAt =
      this.#memoryMs === undefined
        ? this.#context.now() + (this.#spec.ttlMs ?? Infinity)
        : decodeFloat(entries[rows[rows.length - 1]], 0) + this.#memoryMs;
    this.#state.timers.move(key, partition.expiresAt, expiresAt);
    partition.expiresAt = expiresAt;
    this.#state.partitions.save(key, partition);
  }

  async #expire(time: number): Promise<void> {
    for await (const keys of this.#state.timers.fire(time)) {
      const partitions = this.#frames?.parksValues ? await this.#state.partitions.load(keys) : [];
      for (const [index, key] of keys.entries()) {
        this.#state.partitions.delete(key);
        await this.#frames?.forget(key, partitions.at(index)?.accumulators ?? null);
      }
    }
  }
}
