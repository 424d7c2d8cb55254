import { type Batch, batchOf } from '../../types/batch.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { NO_PROGRESS, type Progress } from '../progress.js';
import type { RowBytes } from '../rows/byte-strings.js';
import { type Due, DueGate } from '../rows/due.js';
import { StepMaps } from '../rows/step-maps.js';
import { IntervalSide } from './interval-side.js';
import { JoinProgress } from './join-progress.js';
import { type Both, isPreserved, type JoinSpec, lingerMsOf, SIDES } from './join-rules.js';
import { Mark } from './live-rows.js';
import { NONE, Pairing } from './pairing.js';
import { storedSideOf } from './stored-side.js';

interface Input {
  readonly pairing: Pairing;
  readonly gate: DueGate;
  readonly rows: IntervalSide;
  readonly isPreserved: boolean;
  readonly lingerMs: number;
  progress: Progress;
}

/**
 * An interval or window join in stream mode. Each row meets the kept rows of the other side as it comes, and is then kept
 * itself until the watermark rules out a partner. If it has had none by then, or by the other side's end, it is padded.
 */
export class IntervalJoin implements Operator {
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #maps: StepMaps;
  readonly #inputs: readonly Input[];
  readonly #progress: JoinProgress;

  constructor(output: Output, context: OperatorContext, spec: JoinSpec, dues: Both<Due>) {
    this.#output = output;
    this.#context = context;
    this.#maps = new StepMaps(context, spec.name, 'a join');
    this.#progress = new JoinProgress(context, spec.name);
    this.#inputs = SIDES.map((side) => {
      const shape = { hasTimes: spec.band !== undefined, isPreserved: isPreserved(spec.type, side) };
      return {
        pairing: new Pairing(spec, side, context),
        gate: new DueGate(dues[side], spec.columns[side], context),
        rows: new IntervalSide(storedSideOf(this.#maps, side), context.memory.reserve(), shape),
        isPreserved: shape.isPreserved,
        lingerMs: lingerMsOf(spec, side),
        progress: NO_PROGRESS,
      };
    });
  }

  async restore(): Promise<void> {
    await this.#progress.restore();
    for (const { rows } of this.#inputs) await rows.load();
  }

  async push(index: number, given: Batch): Promise<void> {
    const [own, other] = [this.#inputs[index], this.#inputs[1 - index]];
    const { batch, dues } = own.gate.admit(given, this.#progress.current.watermark, true);
    const keyed = own.pairing.read(batchOf(batch.length, batch.columns));
    const partners = await other.rows.partnersOf(keyed, own.pairing.reach);
    const marks = new Uint8Array(batch.length);
    for (const { rows, positions } of own.pairing.pairs(keyed, partners.keyIds, partners)) {
      let count = 0;
      for (let pair = 0; pair < rows.length; pair++) {
        const row = rows[pair];
        const position = positions[pair];
        if (position === NONE && !other.progress.ended && keyed.keys.nulls[row] === 0) continue;
        marks[row] = position === NONE ? Mark.padded : Mark.matched;
        if (position !== NONE && other.isPreserved && partners.meet(position)) this.#context.pause?.noteLate();
        rows[count] = row;
        positions[count++] = position;
      }
      const shown = { rows: rows.subarray(0, count), positions: positions.subarray(0, count) };
      await this.#output.push(own.pairing.join(keyed.batch, partners, shown));
    }
    if (this.#mayMeetMore(other))
      await own.rows.add(
        keyed,
        dues.map((due) => due + own.lingerMs),
        marks,
      );
    await this.#expire();
  }

  async advance(index: number, progress: Progress): Promise<void> {
    const [own, other] = [this.#inputs[index], this.#inputs[1 - index]];
    own.progress = progress;
    if (progress.ended && other.isPreserved && this.#mayMeetMore(own)) await other.rows.padAll(this.#padder(own));
    this.#progress.advance([own.progress, other.progress]);
    await this.#expire();
    const watermark = this.#progress.current.watermark - Math.max(0, own.lingerMs, other.lingerMs);
    await this.#output.advance({ ...this.#progress.current, watermark });
  }

  snapshot(): void {
    this.#progress.snapshot();
    for (const { rows } of this.#inputs) rows.save();
  }

  async close(): Promise<void> {
    for (const { rows } of this.#inputs) rows.close();
    this.#maps.close();
  }

  /** A side that has ended may still have more rows in a later run. */
  #mayMeetMore({ progress }: Input): boolean {
    return !progress.ended || this.#context.storage.resumable;
  }

  #padder(missing: Input): (rows: RowBytes) => Promise<void> {
    return (rows) => this.#output.push(missing.pairing.pad(rows));
  }

  async #expire(): Promise<void> {
    for (const [index, own] of this.#inputs.entries()) {
      const other = this.#inputs[1 - index];
      await own.rows.expire(
        this.#mayMeetMore(other) ? this.#progress.current.watermark : Infinity,
        this.#padder(other),
      );
    }
  }
}
