import { ALL_KEYS, type ByteString } from '../../state/byte-string.js';
import { decodeFloat } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { Batch } from '../../types/batch.js';
import type { NamedColumn } from '../layout.js';
import { Memo } from '../memo.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { groupBy } from '../../types/group-by.js';
import { CHUNK_ROWS, visit } from '../rows/byte-strings.js';
import { type Due, DueGate } from '../rows/due.js';
import { bestInMap, type BestRows } from './best-rows.js';
import { EntryCodec, groupOf, type Ordering } from './entries.js';
import { SortedRuns } from './sorted-runs.js';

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

/** What takes the sorted rows. */
export interface SortedOutput {
  /** Whether two neighbouring entries must come in one call. */
  belongTogether(a: ByteString, b: ByteString): boolean;
  push(batch: Batch, entries: readonly ByteString[]): Promise<void>;
  advance(progress: Progress): Promise<void>;
  tick?(): Promise<void>;
}

/** Beyond this, going through a partition's best rows for each batch costs more than keeping all rows. */
const BEST_MAX = 100_000;

/** Holds rows until none can come before them, and hands them on in order. Its watermark passes none that it holds. */
export class Sort implements Operator {
  readonly #output: SortedOutput;
  readonly #codec: EntryCodec;
  readonly #gate: DueGate | undefined;
  readonly #onArrival: boolean;
  readonly #best: BestRows | undefined;
  readonly #held: OrderedMap;
  /** Holds the rows in place of the map, where all go at the end and nothing outlasts the run. */
  readonly #runs: SortedRuns | undefined;
  readonly #memo: Memo<[serial: number, releasedUpTo: number]>;
  #releasedUpTo = -Infinity;
  #chunk: ByteString[] = [];

  constructor(output: SortedOutput, context: OperatorContext, spec: SortSpec) {
    const { storage, streaming, env } = context;
    const release = streaming ? spec.release : undefined;
    this.#output = output;
    this.#codec = new EntryCodec(spec, spec.input, spec.kept, env);
    this.#gate = typeof release === 'object' ? new DueGate(release, spec.input, context) : undefined;
    this.#onArrival = release === 'on-arrival';
    const { best = Infinity } = spec;
    const isByTime = typeof release === 'object' && release.window === undefined;
    this.#held = storage.map(`${spec.name}/rows`).raw;
    this.#best = best <= BEST_MAX && !isByTime ? bestInMap(this.#held, Math.max(1, best)) : undefined;
    this.#runs = release || this.#best || storage.hasBackend ? undefined : new SortedRuns();
    this.#memo = new Memo(storage, `${spec.name}/progress`);
  }

  async restore(): Promise<void> {
    [this.#codec.serial, this.#releasedUpTo] = (await this.#memo.load()) ?? [0, -Infinity];
  }

  async push(_: number, rows: Batch): Promise<void> {
    const { batch, dues } = this.#gate?.admit(rows, this.#releasedUpTo, false) ?? { batch: rows };
    const entries = this.#codec.encode(batch, dues);
    if (this.#onArrival) {
      await this.#output.push(this.#codec.decode(entries.sort()), entries);
    } else if (this.#runs !== undefined) {
      for (const entry of entries) this.#runs.add(entry);
    } else if (this.#best === undefined) {
      for (const entry of entries) this.#held.put(entry, '');
    } else {
      await this.#best.offer(groupBy(entries, groupOf));
    }
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (progress.ended || this.#gate !== undefined) {
      this.#releasedUpTo = Math.max(this.#releasedUpTo, progress.watermark);
      await this.#release(progress.ended ? Infinity : this.#releasedUpTo);
    }
    if (this.#gate !== undefined || this.#onArrival) await this.#output.advance(progress);
    else if (progress.ended) await this.#output.advance({ ...progress, watermark: -Infinity });
  }

  async tick(): Promise<void> {
    await this.#output.tick?.();
  }

  snapshot(): void {
    this.#memo.save([this.#codec.serial, this.#releasedUpTo]);
  }

  async #release(upTo: number): Promise<void> {
    for (const entry of this.#runs?.drain() ?? []) {
      if (this.#isFullBefore(entry)) await this.#flush();
      this.#chunk.push(entry);
    }
    await this.#flush();
    for (let hasMore = true; hasMore; ) {
      hasMore = false;
      await visit(this.#held, ALL_KEYS, (entry) => {
        const due = decodeFloat(entry, 0);
        if (due > upTo) return false;
        hasMore = this.#isFullBefore(entry);
        if (hasMore) return false;
        // What the end lets go early is as final as the rest, should a later run find more input.
        if (due < Infinity) this.#releasedUpTo = Math.max(this.#releasedUpTo, due);
        return this.#chunk.push(entry) > 0;
      });
      for (const entry of this.#chunk) this.#held.delete(entry);
      await this.#flush();
    }
  }

  #isFullBefore(entry: ByteString): boolean {
    const { length } = this.#chunk;
    return length >= CHUNK_ROWS && !this.#output.belongTogether(this.#chunk[length - 1], entry);
  }

  async #flush(): Promise<void> {
    const entries = this.#chunk;
    this.#chunk = [];
    if (entries.length > 0) await this.#output.push(this.#codec.decode(entries), entries);
  }
}

/** `ORDER BY`. */
export function orderBy(output: Output, context: OperatorContext, spec: SortSpec): Operator {
  const sorted: SortedOutput = {
    belongTogether: () => false,
    push: (batch) => output.push(batch),
    advance: (progress) => output.advance(progress),
  };
  return new Sort(sorted, context, spec);
}
