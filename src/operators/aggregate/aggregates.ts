import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import { Fault } from '../../expr/fault.js';
import { formatExpression } from '../../expr/print.js';
import type { SpillMaps } from '../../state/memory/spill-maps.js';
import type { Usage } from '../../state/memory/usage.js';
import { type Batch, takesBack } from '../../types/batch.js';
import type { NumberColumn } from '../../types/column.js';
import { AsofError, assert, atSpan } from '../../types/errors.js';
import type { Value } from '../../types/value.js';
import type { OperatorEnvironment } from '../environment.js';
import type { Layout } from '../layout.js';
import {
  parked,
  type Accumulator,
  type AggregateCall,
  type CallRows,
  type OrderKey,
  type Sign,
  type SlotStates,
} from './accumulator.js';
import { DistinctSets } from './functions/distinct.js';
import { AGGREGATES } from './functions/table.js';

/** A batch as each of the calls sees it. */
export type AggregateInput = readonly CallRows[];

/** The accumulators of a list of calls, side by side. */
export class Aggregates implements SlotStates {
  readonly #calls: readonly AggregateCall[];
  readonly #readers: readonly ((batch: Batch) => CallRows)[];
  readonly #accumulators: readonly Accumulator[];

  /** Only with `retracts` may a row be taken back. Call `grow` before using a slot. */
  constructor(calls: readonly AggregateCall[], input: Layout, env: OperatorEnvironment, retracts: boolean) {
    this.#calls = calls;
    this.#readers = calls.map((call) => readerOf(call, input, env));
    this.#accumulators = calls.map((call) => {
      const definition = (call.function.external ? env.aggregates : AGGREGATES)?.get(call.function.name);
      assert(definition !== undefined, 'an aggregate is created away from the thread that has its code');
      const accumulator = definition.accumulator(call, retracts);
      return call.distinct && !definition.handlesDistinct ? new DistinctSets(call, accumulator) : accumulator;
    });
  }

  /** The accumulators of the calls with `DISTINCT`. */
  get distinctSets(): DistinctSets[] {
    return this.#accumulators.filter((accumulator) => accumulator instanceof DistinctSets);
  }

  read(batch: Batch): AggregateInput {
    return this.#readers.map((read) => read(batch));
  }

  /** Adds each row from `from` up to `to` to `slots[row]`, or retracts it. A negative slot leaves the row out. */
  update(input: AggregateInput, slots: Int32Array, from: number, to: number, sign: Sign): void {
    let index = 0;
    try {
      for (; index < input.length; index++) this.#accumulators[index].update(input[index], slots, from, to, sign);
    } catch (error) {
      throw this.#placed(error, index);
    }
  }

  /** Adds or retracts each row of a batch, as its kind says. */
  apply(batch: Batch, slots: Int32Array): void {
    const { length, kinds } = batch;
    const input = this.read(batch);
    if (kinds === null) return this.update(input, slots, 0, length, 1);
    for (let from = 0, to = 0; from < length; from = to) {
      const sign = signOf(kinds[from]);
      while (to < length && signOf(kinds[to]) === sign) to++;
      this.update(input, slots, from, to, sign);
    }
  }

  /** One value for each call. */
  results(slot: number): Value[] {
    return this.#each((accumulator) => accumulator.result(slot));
  }

  grow(capacity: number): void {
    for (const accumulator of this.#accumulators) accumulator.grow(capacity);
  }

  save(slot: number): Value {
    return this.#each((accumulator) => accumulator.save(slot));
  }

  merge(slot: number, saved: Value): void {
    this.#each((accumulator, index) => accumulator.merge(slot, (saved as Value[])[index]));
  }

  clear(slot: number): void {
    for (const accumulator of this.#accumulators) accumulator.clear(slot);
  }

  measure(usage: Usage, slotCount: number): void {
    for (const accumulator of this.#accumulators) accumulator.measure(usage, slotCount);
  }

  park(slot: number, maps: SpillMaps): Value {
    return this.#each((accumulator) => parked(accumulator, slot, maps));
  }

  #each<T>(act: (accumulator: Accumulator, index: number) => T): T[] {
    return this.#accumulators.map((accumulator, index) => {
      try {
        return act(accumulator, index);
      } catch (error) {
        throw this.#placed(error, index);
      }
    });
  }

  #placed(error: unknown, index: number): unknown {
    if (!(error instanceof Fault)) return error;
    const call = this.#calls[index];
    return new AsofError('evaluation', atSpan(`cannot evaluate ${formatAggregate(call)}: ${error.problem}`, call.span));
  }
}

/** Whether a row of this kind adds to a result or takes from it. */
export function signOf(kind: number): Sign {
  return takesBack(kind) ? -1 : 1;
}

/** All that a call reads. */
export function exprsOf({ args, filter, order }: AggregateCall): Expr[] {
  return [...args, ...order.map(({ expr }) => expr), ...(filter ? [filter] : [])];
}

export function formatAggregate(call: AggregateCall, format: (expr: Expr) => string = formatExpression): string {
  const args = `${call.distinct ? 'DISTINCT ' : ''}${call.args.map((arg) => format(arg)).join(', ') || '*'}`;
  const keys = call.order.map((key) => formatOrderKey(key, format));
  const order = keys.length > 0 ? ` ORDER BY ${keys.join(', ')}` : '';
  const isUsual = call.keepsNulls === (call.function.nulls === 'respect');
  const nulls = isUsual ? '' : ` ${call.keepsNulls ? 'RESPECT' : 'IGNORE'} NULLS`;
  return `${call.function.name}(${args}${nulls}${order})${call.filter ? ` FILTER (WHERE ${format(call.filter)})` : ''}`;
}

export function formatOrderKey({ expr, descending, nullsFirst }: OrderKey, format: (expr: Expr) => string): string {
  const nulls = nullsFirst === descending ? ` NULLS ${nullsFirst ? 'FIRST' : 'LAST'}` : '';
  return `${format(expr)}${descending ? ' DESC' : ''}${nulls}`;
}

function readerOf(call: AggregateCall, input: Layout, env: Environment): (batch: Batch) => CallRows {
  const compiled = exprsOf(call).map((expr) => compileExpression(expr, input, env));
  const checked = call.keepsNulls ? 0 : call.args.length;
  return (batch) => {
    const columns = compiled.map((evaluate) => evaluate(batch));
    const filter = call.filter && (columns.pop() as NumberColumn);
    if (checked === 1 && filter === undefined) return { length: batch.length, columns, skips: columns[0].nulls };
    const skips = new Uint8Array(batch.length);
    for (const { nulls } of columns.slice(0, checked))
      for (let row = 0; row < skips.length; row++) skips[row] |= nulls[row];
    if (filter)
      for (let row = 0; row < skips.length; row++) skips[row] |= filter.nulls[row] | Number(filter.values[row] !== 1);
    return { length: batch.length, columns, skips };
  };
}
