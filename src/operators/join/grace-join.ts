import { Partitions, partitionHashOf } from '../../state/partitions/partitions.js';
import { PositionMerge } from '../../state/partitions/position-merge.js';
import { filterFor, type RecordBatch, RecordBatches } from '../../state/partitions/record-batches.js';
import { appendBody, NO_KEY_BYTES, type RecordLog } from '../../state/partitions/record-log.js';
import { ByteWriter } from '../../state/rows/byte-writer.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { encodeRows, type PackedRows } from '../../state/rows/row-codec.js';
import { type KeyBytes, NO_KEY } from '../../state/versions/key-table.js';
import { type Batch, batchOf, rowRange, withProvenance } from '../../types/batch.js';
import { viewOf } from '../../types/bytes.js';
import { AsofError } from '../../types/errors.js';
import { copyWords } from '../../types/gather.js';
import { placeAt, provenanceOf } from '../../types/provenance.js';
import type { FailedRow, OperatorContext, Output } from '../operator.js';
import { CHUNK_ROWS, unpackRows } from '../rows/byte-strings.js';
import { inTurns, PartitionedJoin, type Round } from '../rows/partitioned-join.js';
import { HashTable, unmatchedOf } from './hash-table.js';
import type { JoinSpec } from './join-rules.js';
import type { KeyedRows, Pairing, Partners } from './pairing.js';

/**
 * A built row's order is its time, or else its number among the built rows. Its body has that number and the row's
 * length, which are found by their distance back from the row, and then the row.
 */
const BUILT_BYTES = 12;
const LENGTH_BYTES = 4;

/** A probe's order is its time. Its body is its position, and then its row if there is a condition to read that. */
const PROBE_BYTES = 8;

/** What an answer has in the place of a hash. Its body is a partner's row, or the JSON of a message and a text. */
const Answer = { partner: 0, failure: 1 } as const;

/** Lets a failure name the position of its probe. */
const SPOOL = { table: '', origin: '', unit: 'line' } as const;

const CHUNK_BYTES = 2 ** 22;

export interface GraceOptions {
  readonly spec: JoinSpec;
  readonly probing: Pairing;
  readonly padsBuilt: boolean;
  readonly memoryBytes: number;
}

/**
 * A hash join whose built side lies in partitions. A key with more rows than fit is cut by time if the join has a band,
 * and otherwise in the order of their coming, and a probe goes to each part that it can reach.
 */
export class GraceJoin extends PartitionedJoin {
  readonly #options: GraceOptions;
  readonly #table = new HashTable();
  readonly #batches = new RecordBatches();
  /** Logs of the built rows that have had no partner, whose order is their number. The first has those with no key. */
  readonly #alone: RecordLog[];
  #builtCount = 0;

  constructor(output: Output, context: OperatorContext, options: GraceOptions) {
    super(output, context, new Partitions(context.memory.spillFile('a join'), options.memoryBytes));
    this.#options = options;
    this.#alone = [this.partitions.newLog()];
  }

  /** Takes the rows of a table that is not sealed. */
  absorb({ keys, parts, bytes }: HashTable): void {
    const [key, rows] = [keys.bytesOf(0), viewOf(bytes)];
    for (const { ids, starts, times } of parts) {
      for (let row = 0; row < ids.length; row++)
        this.#add(
          ids[row] === NO_KEY ? undefined : keys.bytesOf(ids[row], key),
          times?.[row],
          rows,
          starts[row],
          starts[row + 1],
        );
    }
  }

  build({ bytes, offsets }: PackedRows, keys: PackedKeys, times: Float64Array | undefined): void {
    const [key, rows] = [{ view: viewOf(keys.bytes), from: 0, to: 0 }, viewOf(bytes)];
    for (let row = 0; row < keys.nulls.length; row++) {
      key.from = keys.offsets[row];
      key.to = keys.offsets[row + 1];
      this.#add(keys.nulls[row] === 1 ? undefined : key, times?.[row], rows, offsets[row], offsets[row + 1]);
    }
  }

  /** No more rows will be built. */
  seal(): Promise<void> {
    return inTurns(this.partitions.seal(true));
  }

  probe({ batch, keys, times }: KeyedRows): void {
    const { partitions } = this;
    const { spec, probing } = this.#options;
    const [lowMs, highMs] = times ? probing.reach : [-Infinity, Infinity];
    const { spool, probes } = this.round();
    const first = spool.add(batch);
    const { bytes, offsets } = encodeRows(spec.condition ? batch.columns : [], batch.length);
    const [key, rows] = [viewOf(keys.bytes), viewOf(bytes)];
    for (let row = 0; row < batch.length; row++) {
      if (keys.nulls[row] === 1) continue;
      const from = keys.offsets[row];
      const to = keys.offsets[row + 1];
      const hash = partitionHashOf(key, from, to);
      const time = times === undefined ? 0 : times[row];
      const last = partitions.indexOf(hash, time + highMs + 1);
      for (let partition = partitions.indexOf(hash, time + lowMs); partition <= last; partition++) {
        const log = probes[partition];
        const at = log.append(hash, time, key, from, to, PROBE_BYTES + offsets[row + 1] - offsets[row]);
        log.view.setFloat64(at, first + row, true);
        copyWords(rows, offsets[row], offsets[row + 1], log.view, at + PROBE_BYTES);
      }
    }
  }

  /** Which built rows have had no partner is known only within a round. */
  protected override get hasManyRounds(): boolean {
    return super.hasManyRounds && !this.#options.padsBuilt;
  }

  protected *answer(round: Round, answers: RecordLog[]): Generator<number, void> {
    const { padsBuilt } = this.#options;
    for (const [partition, probes] of round.probes.entries()) {
      if (probes.count === 0 && !padsBuilt) continue;
      const partners = this.#load(this.partitions.logs[partition], probes);
      const matched = new Uint8Array(partners.starts.length);
      const [found, failures] = [round.newLog(), round.newLog()];
      for (const records of this.#batches.of(probes)) this.#lookUp(records, partners, matched, found, failures);
      for (const log of [found, failures]) log.flush();
      answers.push(found, failures);
      if (padsBuilt) this.#noteAlone(partners, matched, round.newLog());
      yield matched.length + probes.count;
    }
  }

  protected async emit(batch: Batch, position: number, merge: PositionMerge): Promise<void> {
    const { probing } = this.#options;
    const padding = probing.padding();
    const rows = new Int32Array(CHUNK_ROWS);
    let [writer, starts, count] = [new ByteWriter(), new Uint32Array(CHUNK_ROWS), 0];
    const handOn = (rowsDone: number): Promise<void> => {
      const pairs = { rows: rows.subarray(0, count), positions: rowRange(0, count) };
      const joined = probing.join(batch, { bytes: writer.bytes, starts }, padding?.add(pairs, rowsDone) ?? pairs);
      [writer, starts, count] = [new ByteWriter(), new Uint32Array(CHUNK_ROWS), 0];
      return this.output.push(joined);
    };
    for (let answer = merge.next(); answer !== undefined; answer = merge.next()) {
      const row = answer.order - position;
      if (answer.hash === Answer.failure) {
        const [message, text] = JSON.parse(answer.bytes.toString('utf8', answer.bodyStart, answer.end)) as string[];
        this.context.onFailedRow?.({
          error: new AsofError('evaluation', message),
          text,
          place: placeAt(batch.provenance, row),
        });
        continue;
      }
      if (count === CHUNK_ROWS || writer.length > CHUNK_BYTES) await handOn(row);
      rows[count] = row;
      starts[count++] = appendBody(writer, answer);
    }
    await handOn(batch.length);
  }

  protected override async finish(): Promise<void> {
    const merge = new PositionMerge(this.#alone);
    for (let from = 0; this.#options.padsBuilt && from < this.#builtCount; from += CHUNK_ROWS) {
      const writer = new ByteWriter();
      const starts: number[] = [];
      merge.open(from, CHUNK_ROWS);
      for (let row = merge.next(); row !== undefined; row = merge.next()) starts.push(appendBody(writer, row));
      await this.output.push(this.#options.probing.pad({ bytes: writer.bytes, starts: Uint32Array.from(starts) }));
    }
    this.partitions.close();
  }

  #add(key: KeyBytes | undefined, time: number | undefined, rows: DataView, from: number, to: number): void {
    const number = this.#builtCount++;
    if (key === undefined)
      return this.#options.padsBuilt ? appendRow(this.#alone[0], number, rows, from, to) : undefined;
    const hash = partitionHashOf(key.view, key.from, key.to);
    const order = time ?? number;
    const log = this.partitions.logs[this.partitions.indexOf(hash, order)];
    const start = log.append(hash, order, key.view, key.from, key.to, BUILT_BYTES + to - from) + BUILT_BYTES;
    log.view.setFloat64(start - BUILT_BYTES, number, true);
    log.view.setUint32(start - LENGTH_BYTES, to - from, true);
    copyWords(rows, from, to, log.view, start);
  }

  #load(built: RecordLog, probes: RecordLog): Partners {
    const { spec, padsBuilt } = this.#options;
    this.#table.clear();
    for (const { bytes, starts, keys, orders } of this.#batches.of(
      built,
      padsBuilt ? undefined : filterFor([probes], built),
    )) {
      for (let row = 0; row < starts.length; row++) starts[row] += BUILT_BYTES;
      this.#table.add({ bytes, starts }, keys, spec.band && orders.slice());
    }
    return this.#table.seal();
  }

  #lookUp(records: RecordBatch, partners: Partners, matched: Uint8Array, found: RecordLog, failures: RecordLog): void {
    const { spec, probing } = this.#options;
    const { length, bytes, view, starts, keys, orders } = records;
    const positions = new Float64Array(length);
    for (let row = 0; row < length; row++) {
      positions[row] = view.getFloat64(starts[row], true);
      starts[row] += PROBE_BYTES;
    }
    const batch = withProvenance(
      spec.condition ? unpackRows({ bytes, starts }, probing.own) : batchOf(length, []),
      provenanceOf(SPOOL, positions),
    );
    const noteFailure = ({ error, text, place }: FailedRow): void => {
      const body = viewOf(Buffer.from(JSON.stringify([error.message, text])));
      const at = failures.append(Answer.failure, place?.position ?? 0, NO_KEY_BYTES, 0, 0, body.byteLength);
      copyWords(body, 0, body.byteLength, failures.view, at);
    };
    const rows = { batch, keys, times: spec.band && orders };
    const built = viewOf(partners.bytes);
    const ids = this.#table.keys.idsOf(keys, false);
    for (const pairs of probing.somePairs(rows, ids, partners, this.context.onFailedRow && noteFailure)) {
      for (let pair = 0; pair < pairs.rows.length; pair++) {
        const start = partners.starts[pairs.positions[pair]];
        matched[pairs.positions[pair]] = 1;
        appendRow(
          found,
          positions[pairs.rows[pair]],
          built,
          start,
          start + built.getUint32(start - LENGTH_BYTES, true),
        );
      }
    }
  }

  #noteAlone(partners: Partners, matched: Uint8Array, log: RecordLog): void {
    const built = viewOf(partners.bytes);
    for (const start of unmatchedOf(partners, matched))
      appendRow(
        log,
        built.getFloat64(start - BUILT_BYTES, true),
        built,
        start,
        start + built.getUint32(start - LENGTH_BYTES, true),
      );
    log.flush();
    this.#alone.push(log);
  }
}

function appendRow(log: RecordLog, position: number, rows: DataView, from: number, to: number): void {
  const at = log.append(Answer.partner, position, NO_KEY_BYTES, 0, 0, to - from);
  copyWords(rows, from, to, log.view, at);
}
