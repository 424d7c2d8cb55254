import { type ByteString, keyAfter } from '../../state/byte-string.js';
import { decodeFloat } from '../../state/codecs/ordered-bytes.js';
import { ExternalSort } from '../../state/memory/external-sort.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { PackedRows } from '../../state/rows/row-codec.js';
import type { Batch } from '../../types/batch.js';
import { groupBy } from '../../types/group-by.js';
import type { NamedColumn } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { bestInMap, type BestRows } from '../order/best-rows.js';
import { decodeEntries, decodePackedEntries, EntryCodec, groupOf, type Ordering } from '../order/entries.js';
import type { Progress } from '../progress.js';
import { CHUNK_ROWS, visit } from '../rows/byte-strings.js';
import { type Due, DueGate } from '../rows/due.js';
import { StepMaps } from '../rows/step-maps.js';

export interface SortRules extends Ordering {
  /** When rows go on in stream mode: when they are due, as they come, or by default at the end. */
  readonly release?: Due | 'on-arrival';
  /** Only this many first rows of each partition are needed. */
  readonly best?: number;
}

export interface SortSpec extends SortRules {
  readonly name: string;
  readonly input: readonly NamedColumn[];
  /** The columns of the sorted rows. */
  readonly kept: readonly NamedColumn[];
}

/** What takes the sorted entries. */
export interface SortedOutput {
  push(entries: readonly ByteString[]): Promise<void>;
  /** The same, for entries that are its to keep. */
  pushPacked(entries: PackedRows): Promise<void>;
  /** All that are due have come. */
  flush?(): Promise<void>;
  advance(progress: Progress): Promise<void>;
  tick?(): Promise<void>;
  close?(): void;
}

/** Beyond this, going through a partition's best rows for each batch costs more than keeping all rows. */
const BEST_MAX = 100_000;
const PURPOSE = 'a sort';

/** Holds rows until none can come before them, and hands them on in order. Its watermark passes none that it holds. */
export class Sort implements Operator {
  readonly keepsNoBatch = true;
  readonly #output: SortedOutput;
  readonly #codec: EntryCodec;
  readonly #gate: DueGate | undefined;
  readonly #onArrival: boolean;
  readonly #best: BestRows | undefined;
  readonly #maps: StepMaps;
  readonly #held: OrderedMap;
  /** Holds the rows in place of the map, where all go at the end and nothing outlasts the run. */
  readonly #sorter: ExternalSort | undefined;
  readonly #valueState: ValueState<[serial: number, releasedUpTo: number]>;
  #releasedUpTo = -Infinity;
  /** No entry is less. A map on disk would pass over all that are deleted, each time that it is read from the start. */
  #heldFrom: ByteString = '';

  constructor(output: SortedOutput, context: OperatorContext, spec: SortSpec) {
    const { storage, streaming, env, memory } = context;
    const release = streaming ? spec.release : undefined;
    this.#output = output;
    this.#codec = new EntryCodec(spec, spec.input, spec.kept, env);
    this.#gate = typeof release === 'object' ? new DueGate(release, spec.input, context) : undefined;
    this.#onArrival = release === 'on-arrival';
    const { best = Infinity } = spec;
    const isByTime = typeof release === 'object' && release.window === undefined;
    this.#maps = new StepMaps(context, spec.name, PURPOSE);
    this.#held = this.#maps.open('rows');
    this.#best = best <= BEST_MAX && !isByTime ? bestInMap(this.#held, Math.max(1, best)) : undefined;
    this.#sorter = release || this.#best || storage.hasBackend ? undefined : new ExternalSort(memory, PURPOSE);
    this.#valueState = new ValueState(storage, `${spec.name}/progress`);
  }

  async restore(): Promise<void> {
    [this.#codec.serial, this.#releasedUpTo] = (await this.#valueState.load()) ?? [0, -Infinity];
  }

  async push(_: number, rows: Batch): Promise<void> {
    if (this.#sorter !== undefined) return this.#sorter.addAll(this.#codec.encodePacked(rows));
    const { batch, dues } = this.#gate?.admit(rows, this.#releasedUpTo, false) ?? { batch: rows };
    const entries = this.#codec.encode(batch, dues);
    if (this.#onArrival) {
      await this.#output.push(entries.sort());
      await this.#output.flush?.();
    } else if (this.#best === undefined) {
      for (const entry of entries) this.#held.put(entry, '');
    } else {
      await this.#best.offer(groupBy(entries, groupOf));
    }
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (progress.ended || this.#gate !== undefined) {
      this.#releasedUpTo = Math.max(this.#releasedUpTo, progress.watermark);
      for (const entries of this.#sorter?.drain() ?? []) await this.#output.pushPacked(entries);
      await this.#release(progress.ended ? Infinity : this.#releasedUpTo);
      await this.#output.flush?.();
    }
    if (this.#gate !== undefined || this.#onArrival) await this.#output.advance(progress);
    else if (progress.ended) await this.#output.advance({ ...progress, watermark: -Infinity });
  }

  async tick(): Promise<void> {
    await this.#output.tick?.();
  }

  snapshot(): void {
    this.#valueState.save([this.#codec.serial, this.#releasedUpTo]);
  }

  async close(): Promise<void> {
    this.#sorter?.close();
    this.#maps.close();
    this.#output.close?.();
  }

  async #release(upTo: number): Promise<void> {
    for (let hasMore = true; hasMore; ) {
      const entries: ByteString[] = [];
      await visit(this.#held, { from: this.#heldFrom, below: undefined }, (entry) => {
        const due = decodeFloat(entry, 0);
        if (due > upTo) return false;
        // What the end lets go early is as final as the rest, should a later run find more input.
        if (due < Infinity) this.#releasedUpTo = Math.max(this.#releasedUpTo, due);
        return entries.push(entry) < CHUNK_ROWS;
      });
      if (entries.length === 0) return;
      hasMore = entries.length === CHUNK_ROWS;
      this.#heldFrom = keyAfter(entries[entries.length - 1]);
      for (const entry of entries) this.#held.delete(entry);
      await this.#output.push(entries);
    }
  }
}

/** `ORDER BY`. */
export function orderBy(output: Output, context: OperatorContext, spec: SortSpec): Operator {
  const sorted: SortedOutput = {
    push: (entries) => output.push(decodeEntries(entries, spec.kept)),
    pushPacked: (entries) => output.push(decodePackedEntries(entries, spec.kept)),
    advance: (progress) => output.advance(progress),
  };
  return new Sort(sorted, context, spec);
}
