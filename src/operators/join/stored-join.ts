import { type Batch, batchOf, keepRows, RowKind, rowRange } from '../../types/batch.js';
import { signOf } from '../aggregate/aggregates.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { NO_PROGRESS, type Progress } from '../progress.js';
import { StepMaps } from '../rows/step-maps.js';
import { JoinProgress } from './join-progress.js';
import { isPreserved, type JoinSpec, SIDES, otherSide, type Side } from './join-rules.js';
import { type KeyedRows, NONE, Pairing } from './pairing.js';
import { type Entry, type StoredPartners, type StoredSide, storedSideOf, takeUnpadded } from './stored-side.js';

interface Input {
  readonly pairing: Pairing;
  readonly rows: StoredSide;
  readonly isPreserved: boolean;
  progress: Progress;
}

/**
 * An ordinary join whose rows are in ordered maps, where they can be taken back, stored and spilled. Each row meets the
 * kept rows of the other side as it comes, and is then kept itself. With `build`, it stands behind `BuildFirst`.
 */
export class StoredJoin implements Operator {
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #spec: JoinSpec;
  readonly #maps: StepMaps;
  readonly #inputs: readonly Input[];
  readonly #progress: JoinProgress;

  constructor(output: Output, context: OperatorContext, spec: JoinSpec) {
    this.#output = output;
    this.#context = context;
    this.#spec = spec;
    this.#progress = new JoinProgress(context, spec.name);
    this.#maps = new StepMaps(context, spec.name, 'a join');
    this.#inputs = SIDES.map((side) => ({
      pairing: new Pairing(spec, side, context),
      rows: storedSideOf(this.#maps, side),
      isPreserved: isPreserved(spec.type, side),
      progress: NO_PROGRESS,
    }));
  }

  async restore(): Promise<void> {
    await this.#progress.restore();
  }

  async push(index: number, batch: Batch): Promise<void> {
    const side = index as Side;
    const [own, other] = [this.#inputs[side], this.#inputs[otherSide(side)]];
    let rows = own.pairing.read(batch);
    let entries = this.#keeps(side) ? await own.rows.entriesOf(rows) : [];
    const counted = countCopies(batch, entries);
    if (counted.length < batch.length) {
      rows = own.pairing.read(keepRows(batch, counted));
      entries = Array.from(counted, (row) => entries[row]);
    }
    const expiresAt = this.#context.now() + (this.#spec.ttlMs ?? Infinity);
    for (const entry of entries) if (entry !== undefined) entry.expiresAt = expiresAt;
    const partners = await other.rows.partnersOf(rows, own.pairing.reach);
    await this.#match(side, rows, entries, partners);
    for (const entry of new Set(entries)) if (entry !== undefined) own.rows.save(entry);
  }

  async advance(index: number, progress: Progress): Promise<void> {
    const { build } = this.#spec;
    const [own, other] = [this.#inputs[index], this.#inputs[1 - index]];
    own.progress = progress;
    if (progress.ended && this.#padsLate(other))
      await other.rows.padAll((rows) => this.#output.push(own.pairing.pad(rows)));
    if (build !== undefined) return index === build ? undefined : this.#output.advance(progress);
    this.#progress.advance([own.progress, other.progress]);
    await this.#output.advance(this.#progress.current);
  }

  async tick(): Promise<void> {
    if (this.#spec.ttlMs === undefined) return;
    for (const [index, own] of this.#inputs.entries()) {
      for await (const entries of own.rows.expire(this.#context.now(), this.#padsLate(own)))
        await this.#output.push(this.#inputs[1 - index].pairing.pad(takeUnpadded(entries).rows));
    }
  }

  snapshot(): void {
    this.#progress.snapshot();
  }

  async close(): Promise<void> {
    this.#maps.close();
  }

  /** The probing side of a bounded join is kept for the rows that a later run may find on the other side. */
  #keeps(side: Side): boolean {
    const { build, bounded } = this.#spec;
    return build === undefined || build === side || bounded;
  }

  #padsLate({ isPreserved }: Input): boolean {
    return isPreserved && !this.#spec.padsEarly;
  }

  /** Emits what the rows change, and counts the matches of both sides. */
  async #match(side: Side, keyed: KeyedRows, entries: (Entry | undefined)[], partners: StoredPartners): Promise<void> {
    const { padsEarly, build } = this.#spec;
    const [own, other] = [this.#inputs[side], this.#inputs[otherSide(side)]];
    const { batch } = keyed;
    const rowMatches = new Float64Array(batch.length);
    const partnerMatches = Float64Array.from(partners.entries, ({ matches }) => matches);
    for (const pairs of own.pairing.pairs(keyed, partners.keyIds, partners)) {
      const [rows, positions, kinds]: number[][] = [[], [], []];
      const emit = (row: number, position: number, kind: number): void => {
        rows.push(row);
        positions.push(position);
        kinds.push(kind);
      };
      pairs.rows.forEach((row, pair) => {
        const position = pairs.positions[pair];
        const kind = batch.kinds?.[row] ?? RowKind.insert;
        if (position === NONE) {
          const entry = entries[row];
          if (entry !== undefined && !padsEarly && !other.progress.ended) return;
          if (entry !== undefined && !padsEarly) entry.padded++;
          return emit(row, NONE, kind);
        }
        const sign = signOf(kind);
        if (partners.entries[position].padded > 0) this.#context.pause?.noteLate();
        const repads = padsEarly && other.isPreserved;
        if (repads && sign > 0 && partnerMatches[position] === 0) emit(NONE, position, RowKind.retract);
        emit(row, position, kind);
        rowMatches[row]++;
        partnerMatches[position] += sign;
        if (repads && partnerMatches[position] === 0) emit(NONE, position, RowKind.insert);
      });
      const chosen = { rows: Int32Array.from(rows), positions: Int32Array.from(positions) };
      const { length, columns, watermarks } = own.pairing.join(batch, partners, chosen);
      const changes = kinds.some((kind) => kind !== RowKind.insert) ? Uint8Array.from(kinds) : null;
      await this.#output.push(batchOf(length, columns, changes, build === otherSide(side) ? watermarks : null));
    }
    entries.forEach((entry, row) => {
      // An earlier copy may have met partners that have since expired.
      if (entry !== undefined) entry.matches = Math.max(rowMatches[row], padsEarly ? 0 : entry.matches);
    });
    if (!other.isPreserved) return;
    partners.entries.forEach((entry, position) => {
      if (entry.matches === partnerMatches[position]) return;
      entry.matches = partnerMatches[position];
      other.rows.save(entry);
    });
  }
}

/** Adds the rows to their entries, and gives those that count: all but retractions of rows that have expired. */
function countCopies({ length, kinds }: Batch, entries: readonly (Entry | undefined)[]): Int32Array {
  return rowRange(0, length).filter((row) => {
    const entry = entries[row];
    if (entry === undefined) return true;
    const copies = entry.copies + signOf(kinds?.[row] ?? RowKind.insert);
    entry.copies = Math.max(0, copies);
    return copies >= 0;
  });
}
