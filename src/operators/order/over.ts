import type { ByteString } from '../../state/byte-string.js';
import { decodeFloat } from '../../state/codecs/ordered-bytes.js';
import { type Batch, batchOf, keepRows, sliceRows } from '../../types/batch.js';
import { columnOf } from '../../types/column.js';
import { keptColumns, type Layout, layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { groupBy } from '../../types/group-by.js';
import { CHUNK_ROWS } from '../rows/byte-strings.js';
import { Expiries } from '../rows/expiries.js';
import { LateRows } from '../rows/late-rows.js';
import { groupOf, orderOf, partitionOf } from './entries.js';
import { frameRowsIn } from './frame-rows.js';
import { Frames } from './frames.js';
import { looksAhead, memoryMsOf, type OverRules, readsOf } from './over-rules.js';
import { type Partition, type Partitions, partitionsIn, type Stretch } from './partition.js';
import { compilePositional, type Positional } from './positional.js';
import { Sort, type SortedOutput } from './sort.js';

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
  readonly #partitions: Partitions;
  readonly #timers: Expiries;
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
  readonly #memoryMs: number | undefined;

  constructor(output: Output, context: OperatorContext, spec: OverSpec, kept: readonly NamedColumn[]) {
    const { storage, env, streaming } = context;
    const { name, frame, orderBy } = spec;
    const release = streaming ? spec.release : undefined;
    const layout = layoutOf(kept);
    const calls = spec.calls.flatMap((call) => (call.kind === 'aggregate' ? call.call : []));
    this.#output = output;
    this.#context = context;
    this.#spec = spec;
    this.#partitions = partitionsIn(storage, `${name}/partitions`);
    this.#timers = new Expiries(storage.map(`${name}/timers`).raw);
    this.#late = new LateRows(context, spec.table, kept);
    this.#frames = frame && new Frames({ frame, calls, orderBy }, kept, frameRowsIn(storage, `${name}/frames`), env);
    this.#positionals = spec.calls.map((call, index) =>
      call.kind === 'aggregate' ? undefined : compilePositional(call, index, layout, env),
    );
    this.#outputPositions = positionsIn([...layout, ...spec.calls.map(({ column }) => column.id)], spec.output);
    this.#looksAhead = spec.calls.some((call) => looksAhead(call, frame));
    this.#isWindowed = typeof release === 'object' && release.window !== undefined;
    this.#isInterleaved = release !== undefined && !this.#isWindowed;
    this.#memoryMs = streaming ? memoryMsOf(spec) : undefined;
  }

  belongTogether(a: ByteString, b: ByteString): boolean {
    if (groupOf(a) !== groupOf(b)) return false;
    const coversPeers = this.#spec.frame !== undefined && this.#spec.frame.unit !== 'rows';
    return this.#looksAhead || this.#isWindowed || (coversPeers && orderOf(a) === orderOf(b));
  }

  async push(batch: Batch, entries: readonly ByteString[]): Promise<void> {
    const groups = groupBy(entries.keys(), (row) => partitionOf(entries[row]));
    const partitions = await this.#partitions.load([...groups.keys()]);
    const late = [...groups.values()].flatMap((rows, index) =>
      rows.filter((row) => this.#isOvertaken(entries[row], partitions[index])),
    );
    if (late.length > 0) return this.#pushWithout(batch, entries, new Set(late));

    const stretches = Array.from(groups, ([key, rows], index) => {
      const isCut = index === groups.size - 1 && !this.#looksAhead;
      const goesOn = !this.#isWindowed && (this.#isInterleaved || this.#context.storage.resumable || isCut);
      return stretchOf(key, partitions[index], rows, entries, goesOn);
    });
    const aggregated = (await this.#frames?.results(batch, entries, stretches)) ?? [];
    let aggregateIndex = -1;
    const made = this.#spec.calls.map(({ column }, index) => {
      const positional = this.#positionals[index];
      if (positional === undefined) aggregateIndex++;
      return columnOf(column.type, positional?.(batch, stretches) ?? aggregated.map((each) => each[aggregateIndex]));
    });
    for (const stretch of stretches) if (stretch.goesOn) this.#save(stretch, entries);
    const result = batchOf(batch.length, pickColumns([...batch.columns, ...made], this.#outputPositions));
    for (let from = 0; from < result.length; from += 2 * CHUNK_ROWS) {
      await this.#output.push(sliceRows(result, from, Math.min(result.length, from + 2 * CHUNK_ROWS)));
    }
  }

  async advance(progress: Progress): Promise<void> {
    if (this.#memoryMs !== undefined) await this.#expire(progress.watermark);
    await this.#output.advance(progress);
  }

  async tick(): Promise<void> {
    if (this.#memoryMs === undefined && this.#spec.ttlMs !== undefined) await this.#expire(this.#context.now());
  }

  /** Whether an earlier run, on input that has since grown, has given results that the row would change. */
  #isOvertaken(entry: ByteString, { rowCount, order }: Partition): boolean {
    return rowCount > 0 && !this.#isInterleaved && (this.#looksAhead || orderOf(entry) < order);
  }

  async #pushWithout(batch: Batch, entries: readonly ByteString[], late: Set<number>): Promise<void> {
    for (const row of late) {
      this.#late.drop(batch, row, () => 'an earlier run has given the results of OVER that this row would change');
    }
    const rows = Int32Array.from(entries.keys()).filter((row) => !late.has(row));
    if (rows.length === 0) return;
    await this.push(
      keepRows(batch, rows),
      Array.from(rows, (row) => entries[row]),
    );
  }

  #save({ key, partition, rows }: Stretch, entries: readonly ByteString[]): void {
    const expiresAt =
      this.#memoryMs === undefined
        ? this.#context.now() + (this.#spec.ttlMs ?? Infinity)
        : decodeFloat(entries[rows[rows.length - 1]], 0) + this.#memoryMs;
    this.#timers.move(key, partition.expiresAt, expiresAt);
    partition.expiresAt = expiresAt;
    this.#partitions.save(key, partition);
  }

  async #expire(time: number): Promise<void> {
    for await (const keys of this.#timers.fire(time)) {
      for (const key of keys) {
        this.#partitions.delete(key);
        await this.#frames?.forget(key);
      }
    }
  }
}

/** Counts the rows into their partition. */
function stretchOf(
  key: ByteString,
  partition: Partition,
  rows: readonly number[],
  entries: readonly ByteString[],
  goesOn: boolean,
): Stretch {
  const first = partition.rowCount;
  const ranks: number[] = [];
  const denseRanks: number[] = [];
  for (const row of rows) {
    const order = orderOf(entries[row]);
    if (partition.rowCount++ === 0 || order !== partition.order) {
      partition.order = order;
      partition.rank = partition.rowCount;
      partition.denseRank++;
    }
    ranks.push(partition.rank);
    denseRanks.push(partition.denseRank);
  }
  return { key, partition, rows, first, ranks, denseRanks, goesOn };
}
