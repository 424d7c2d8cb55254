import type { Reservation } from '../../state/memory/budget.js';
import { encodeRows } from '../../state/rows/row-codec.js';
import type { Batch } from '../../types/batch.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import type { Progress } from '../progress.js';
import { CHUNK_ROWS } from '../rows/byte-strings.js';
import { GraceJoin } from './grace-join.js';
import { HashTable, unmatchedOf } from './hash-table.js';
import { isPreserved, type JoinSpec, otherSide, type Side } from './join-rules.js';
import { NONE, Pairing, type Partners } from './pairing.js';

/**
 * A join in memory, behind `BuildFirst`. It keeps nothing of the probing side, whose order, row kinds and watermarks
 * flow on. The built rows that nothing has matched are padded when the probing side ends, in the order of their coming.
 * If the built side outgrows the budget, a `GraceJoin` takes over and gives the same rows in the same order.
 */
export class HashJoin implements Operator {
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #spec: JoinSpec;
  readonly #build: Side;
  readonly #padsBuilt: boolean;
  readonly #building: Pairing;
  readonly #probing: Pairing;
  readonly #reservation: Reservation;
  #table = new HashTable();
  #sealed: { readonly partners: Partners; readonly matched: Uint8Array } | undefined;
  #spilled: GraceJoin | undefined;

  constructor(output: Output, context: OperatorContext, spec: JoinSpec, build: Side) {
    this.#output = output;
    this.#context = context;
    this.#spec = spec;
    this.#build = build;
    this.#padsBuilt = isPreserved(spec.type, build);
    this.#building = new Pairing(spec, build, context);
    this.#probing = new Pairing(spec, otherSide(build), context);
    this.#reservation = context.memory.reserve();
  }

  get waitingRows(): number {
    return this.#spilled?.waitingRows ?? 0;
  }

  async push(input: number, batch: Batch): Promise<void> {
    if (input === this.#build) return this.#add(batch);
    const rows = this.#probing.read(batch);
    if (this.#spilled !== undefined) return this.#spilled.probe(rows);
    const { partners, matched } = this.#seal();
    for (const pairs of this.#probing.pairs(rows, this.#table.keys.idsOf(rows.keys, false), partners)) {
      if (this.#padsBuilt) for (const position of pairs.positions) if (position !== NONE) matched[position] = 1;
      await this.#output.push(this.#probing.join(rows.batch, partners, pairs));
    }
  }

  async advance(input: number, progress: Progress): Promise<void> {
    if (input === this.#build) return this.#spilled?.seal();
    if (progress.ended && this.#padsBuilt && this.#spilled === undefined) {
      const { partners, matched } = this.#seal();
      const alone = unmatchedOf(partners, matched);
      for (let from = 0; from < alone.length; from += CHUNK_ROWS)
        await this.#output.push(
          this.#probing.pad({ bytes: partners.bytes, starts: alone.subarray(from, from + CHUNK_ROWS) }),
        );
    }
    await (this.#spilled ?? this.#output).advance(progress);
  }

  #add(given: Batch): void {
    const { batch, keys, times } = this.#building.read(given);
    const rows = encodeRows(batch.columns, batch.length);
    if (this.#spilled !== undefined) return this.#spilled.build(rows, keys, times);
    const table = this.#table;
    table.add({ bytes: rows.bytes, starts: rows.offsets }, keys, times);
    if (this.#reservation.resize(table.peakBytes) && !table.isFull) return;
    const memoryBytes = Math.min(this.#reservation.allowance(), table.peakBytes);
    const options = { spec: this.#spec, probing: this.#probing, padsBuilt: this.#padsBuilt, memoryBytes };
    this.#spilled = new GraceJoin(this.#output, this.#context, options);
    this.#spilled.absorb(table);
    this.#table = new HashTable();
    this.#reservation.resize(memoryBytes / 2);
  }

  #seal(): { readonly partners: Partners; readonly matched: Uint8Array } {
    if (this.#sealed === undefined) {
      const partners = this.#table.seal();
      this.#sealed = { partners, matched: new Uint8Array(this.#padsBuilt ? partners.starts.length : 0) };
    }
    return this.#sealed;
  }
}
