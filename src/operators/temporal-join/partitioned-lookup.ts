import { partitionHashOf } from '../../state/partitions/partitions.js';
import type { PositionMerge } from '../../state/partitions/position-merge.js';
import { type RecordBatch, RecordBatches } from '../../state/partitions/record-batches.js';
import { appendBody, NO_KEY_BYTES, type RecordLog } from '../../state/partitions/record-log.js';
import { ByteWriter } from '../../state/rows/byte-writer.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { decodeRows, encodeRows, NO_ROW } from '../../state/rows/row-codec.js';
import type { MatchRule } from '../../state/versions/match-rule.js';
import type { PartitionedVersions } from '../../state/versions/partitioned-versions.js';
import { type Batch, batchOf, keepRows, sliceRows } from '../../types/batch.js';
import { viewOf } from '../../types/bytes.js';
import { type Column, columnKindOf } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import { copyWords, gatherColumn } from '../../types/gather.js';
import { Arena } from '../../types/allocator.js';
import { isRowFault, type RowFailure } from '../../types/row-failures.js';
import { keptColumns, layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import type { OperatorContext, Output } from '../operator.js';
import { FailingRows } from '../rows/failing-rows.js';
import { PartitionedJoin, type Round } from '../rows/partitioned-join.js';
import { outcomeOf } from './join-counts.js';
import { Matcher, type Matches, type MatchSpec, resultColumnsOf } from './matcher.js';
import type { Times } from './times.js';

/** A probe's order is its event's time. Its body has these, and then the columns that the condition reads. */
const POSITION = 0;
const FINE = 8;
const HAS_NO_KEY = 12;
const PROBE_BYTES = 13;

/** An answer has the event's outcome in the place of a hash, and the result's columns as its body; or this and a message. */
const FAILED = 0xff;

export interface LookupOptions {
  readonly spec: MatchSpec & { readonly input: readonly NamedColumn[] };
  readonly versions: PartitionedVersions;
  readonly storedKinds: readonly Column['kind'][];
  /** Takes events with their results, in the order in which they came. `matched` has 0 or a negative `Miss` for each. */
  emit(events: Batch, result: readonly Column[], matched: Int32Array): Promise<void>;
}

/** The probes of one block, on their way through one partition. */
interface Probes {
  readonly records: RecordBatch;
  readonly events: Batch;
  readonly fines: Int32Array;
  readonly partition: number;
  readonly rule: MatchRule;
  readonly answers: RecordLog;
  /** For a probe that goes on in another partition, the log to which it is added. */
  carriedTo(partition: number): RecordLog;
}

/** A temporal join to versions that lie in partitions. */
export class PartitionedLookup extends PartitionedJoin {
  readonly #options: LookupOptions;
  readonly #matcher: Matcher;
  readonly #failing: FailingRows;
  readonly #readPositions: readonly number[];
  readonly #readKinds: readonly Column['kind'][];
  readonly #resultKinds: readonly Column['kind'][];
  readonly #batches = new RecordBatches();
  readonly #allocator = new Arena();
  #results = new ByteWriter();

  constructor(output: Output, context: OperatorContext, options: LookupOptions) {
    const { spec, versions, storedKinds } = options;
    super(output, context, versions.partitions);
    const read = keptColumns(spec.input, [], [spec.condition]);
    this.#options = options;
    this.#matcher = new Matcher(
      { table: versions.table, storedKinds },
      { ...spec, keys: [] },
      layoutOf(read),
      context.env,
    );
    this.#failing = new FailingRows(context, spec.input);
    this.#readPositions = positionsIn(layoutOf(spec.input), layoutOf(read));
    this.#readKinds = read.map(({ type }) => columnKindOf(type));
    this.#resultKinds = resultColumnsOf(spec).map(({ type }) => columnKindOf(type));
  }

  add(events: Batch, { bytes, offsets, nulls }: PackedKeys, { values, fines }: Times): void {
    const { spool, probes } = this.round();
    const first = spool.add(events);
    this.#allocator.clear();
    const read = encodeRows(pickColumns(events.columns, this.#readPositions), events.length, this.#allocator);
    const [keys, rows] = [viewOf(bytes), viewOf(read.bytes)];
    for (let row = 0; row < events.length; row++) {
      const from = offsets[row];
      const to = nulls[row] === 1 ? from : offsets[row + 1];
      const hash = partitionHashOf(keys, from, to);
      const log = probes[this.partitions.indexOf(hash, values[row])];
      const at = log.append(hash, values[row], keys, from, to, PROBE_BYTES + read.offsets[row + 1] - read.offsets[row]);
      const { view } = log;
      view.setFloat64(at + POSITION, first + row, true);
      view.setInt32(at + FINE, fines === null ? 0 : fines[row], true);
      view.setUint8(at + HAS_NO_KEY, nulls[row]);
      copyWords(rows, read.offsets[row], read.offsets[row + 1], view, at + PROBE_BYTES);
    }
  }

  /** Partitions are taken in the direction in which the join falls back, as an event may have to go on in a later one. */
  protected *answer(round: Round, answers: RecordLog[], isLast: boolean): Generator<number, void> {
    const { versions, spec } = this.#options;
    const { looksForward } = this.#matcher;
    // An event that goes on asks for the very version that it had reached.
    const onward: MatchRule = { comparison: looksForward ? '<=' : '>=', within: Infinity, orEarliest: false };
    const queues = round.probes.map((log) => (log.count > 0 ? [log] : []));
    for (const partition of looksForward ? queues.keys() : [...queues.keys()].reverse()) {
      // The summary counts the versions, of which some may have replaced others.
      if (queues[partition].length === 0 && (!isLast || versions.isCounted(partition))) continue;
      versions.load(partition, queues[partition]);
      for (const log of queues[partition]) {
        const [own, carried] = [round.newLog(), new Map<number, RecordLog>()];
        const carriedTo = (other: number): RecordLog => {
          const next = carried.get(other) ?? round.newLog();
          carried.set(other, next);
          return next;
        };
        const rule = log === round.probes[partition] ? spec.rules : onward;
        for (const records of this.#batches.of(log))
          this.#lookUp({ ...this.#read(records), partition, rule, answers: own, carriedTo }, 0, records.length);
        for (const written of [own, ...carried.values()]) written.flush();
        for (const [other, next] of carried) queues[other].push(next);
        answers.push(own);
      }
      yield this.partitions.logs[partition].count + round.probes[partition].count;
    }
  }

  protected async emit(events: Batch, position: number, merge: PositionMerge): Promise<void> {
    const allocator = this.output.keepsNoBatch ? this.#allocator : undefined;
    this.#allocator.clear();
    if (allocator === undefined) this.#results = new ByteWriter();
    const results = this.#results;
    results.length = 0;
    const [matched, cursors] = [this.#allocator.ints(events.length), this.#allocator.offsets(events.length)];
    const failures: RowFailure[] = [];
    for (let answer = merge.next(); answer !== undefined; answer = merge.next()) {
      const row = answer.order - position;
      matched[row] = -answer.hash;
      if (answer.hash !== FAILED) {
        cursors[row] = appendBody(results, answer);
        continue;
      }
      cursors[row] = NO_ROW;
      const message = answer.bytes.toString('utf8', answer.bodyStart, answer.end);
      failures.push({ row, error: new AsofError('evaluation', message) });
    }
    const result = decodeRows(this.#resultKinds, results.bytes, cursors, allocator);
    if (failures.length === 0) return this.#options.emit(events, result, matched);
    const rows = this.#failing.report(events, failures);
    return this.#options.emit(
      keepRows(events, rows),
      result.map((column) => gatherColumn(column, rows)),
      rows.map((row) => matched[row]),
    );
  }

  #read(records: RecordBatch): Pick<Probes, 'records' | 'events' | 'fines'> {
    const { length, bytes, view, starts, keys } = records;
    const allocator = this.#allocator;
    allocator.clear();
    const [fines, cursors] = [allocator.ints(length), allocator.offsets(length)];
    for (let row = 0; row < length; row++) {
      fines[row] = view.getInt32(starts[row] + FINE, true);
      keys.nulls[row] = bytes[starts[row] + HAS_NO_KEY];
      cursors[row] = starts[row] + PROBE_BYTES;
    }
    return { records, fines, events: batchOf(length, decodeRows(this.#readKinds, bytes, cursors, allocator)) };
  }

  /** Answers the probes from `from` up to `to`. Those for which the condition fails with an error are found by halving. */
  #lookUp(probes: Probes, from: number, to: number): void {
    const { records, partition } = probes;
    const { index } = this.#options.versions.table;
    const allocator = this.#allocator;
    const { bytes, offsets, nulls } = records.keys;
    const keys = { bytes, offsets: offsets.subarray(from, to + 1), nulls: nulls.subarray(from, to) };
    const times = {
      nulls: keys.nulls,
      values: records.orders.subarray(from, to),
      fines: probes.fines.subarray(from, to),
    };
    const homeOf = (row: number, entry: number): number =>
      this.partitions.indexOf(records.hashes[from + row], index.entries.time(entry));
    const { fallsBack } = this.#options.spec.rules;
    // A neighbour stands for all the versions beyond it, which a condition may have to go through.
    const isElsewhere =
      fallsBack && index.shape.keepsTies ? (row: number, entry: number) => homeOf(row, entry) !== partition : undefined;
    let matches: Matches;
    try {
      const ids = index.keys.idsOf(keys, false, allocator);
      const events = sliceRows(probes.events, from, to);
      matches = this.#matcher.matchLoaded(events, keys, ids, times, allocator, probes.rule, isElsewhere);
    } catch (error) {
      if (!isRowFault(error)) throw error;
      if (to - from === 1) return answerWith(probes, from, FAILED, viewOf(Buffer.from(error.message)));
      this.#lookUp(probes, from, (from + to) >> 1);
      return this.#lookUp(probes, (from + to) >> 1, to);
    }
    const { matched } = matches;
    const results = encodeRows(this.#matcher.resultOf(matches, allocator), to - from, allocator);
    const view = viewOf(results.bytes);
    for (let row = 0; row < matched.length; row++) {
      const entry = matched[row];
      if (entry >= 0 && isElsewhere?.(row, entry))
        carry(
          records,
          from + row,
          index.entries.time(entry),
          index.entries.fine(entry),
          probes.carriedTo(homeOf(row, entry)),
        );
      else answerWith(probes, from + row, outcomeOf(entry), view, results.offsets[row], results.offsets[row + 1]);
    }
  }
}

function answerWith(
  { records, answers }: Probes,
  row: number,
  outcome: number,
  body: DataView,
  from = 0,
  to = body.byteLength,
): void {
  const position = records.view.getFloat64(records.starts[row] + POSITION, true);
  const at = answers.append(outcome, position, NO_KEY_BYTES, 0, 0, to - from);
  copyWords(body, from, to, answers.view, at);
}

/** Adds the probe to a log, with another time. */
function carry(
  { hashes, keys, view, starts, ends }: RecordBatch,
  row: number,
  time: number,
  fine: number,
  log: RecordLog,
): void {
  const at = log.append(
    hashes[row],
    time,
    viewOf(keys.bytes),
    keys.offsets[row],
    keys.offsets[row + 1],
    ends[row] - starts[row],
  );
  copyWords(view, starts[row], ends[row], log.view, at);
  log.view.setInt32(at + FINE, fine, true);
}
