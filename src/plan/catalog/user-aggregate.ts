import { deserialize, serialize } from 'node:v8';
import { call } from '../../expr/call.js';
import { Fault } from '../../expr/fault.js';
import type { AggregateCall, AggregateFunction } from '../../operators/aggregate/accumulator.js';
import { byValue } from '../../operators/aggregate/functions/by-value.js';
import { collected } from '../../operators/aggregate/functions/ordered.js';
import { overBag } from '../../operators/aggregate/functions/sorted-bag.js';
import { messageOf } from '../../types/errors.js';
import { timeZoneNamed, UTC } from '../../types/time-zone.js';
import type { Value } from '../../types/value.js';
import {
  argumentsOf,
  atOnce,
  castArguments,
  type Method,
  resultOf,
  signatureOf,
  type UserFunction,
  type UserFunctions,
} from './functions.js';

/** The aggregate functions, as operators look them up. */
export function aggregatesOf(functions: UserFunctions, timeZone: string): Map<string, AggregateFunction> {
  const aggregates = [...functions.values()].flatMap((own) => aggregateFunctionOf(own, timeZone) ?? []);
  return new Map(aggregates.map((each) => [each.name, each]));
}

/**
 * One with `merge` says that order does not matter to it, and keeps only its state. For any other, and for one that
 * cannot retract where it must, the rows are kept and added in order when a result is wanted.
 */
export function aggregateFunctionOf(own: UserFunction, timeZone: string): AggregateFunction | undefined {
  const zone = timeZoneNamed(timeZone) ?? UTC;
  const { create, add, result, merge, retract } = own.methods;
  if (create === undefined || add === undefined || result === undefined) return undefined;
  // A method may change the state in place, and return nothing.
  const step = (method: Method, state: unknown, args: readonly unknown[]): unknown =>
    faulting(() => atOnce(method(state, ...args)) ?? state);
  const start = (): unknown => faulting(create);
  const finish = (state: unknown): Value => faulting(() => resultOf(own, result(state), zone));
  const fold = (rows: Iterable<readonly Value[]>): Value => {
    let state = start();
    for (const row of rows) if (!row.includes(null)) state = step(add, state, argumentsOf(own, row));
    return finish(state);
  };
  const accumulator = (call: AggregateCall, retracts: boolean): ReturnType<AggregateFunction['accumulator']> => {
    if (merge === undefined) return collected(call, retracts, (rows) => fold(rows as Value[][]));
    if (retracts && retract === undefined)
      return byValue(
        call,
        overBag(call, (bag) => fold(bag.rows())),
      );
    return byValue(call, {
      create: start,
      update: (state, row, sign) => step(sign === 1 ? add : (retract ?? add), state, argumentsOf(own, row)),
      save: (state) => faulting(() => serialize(state)),
      merge: (state, saved) => step(merge, state, [deserialize(saved as Uint8Array)]),
      result: finish,
    });
  };
  return {
    name: own.name,
    external: true,
    signature: signatureOf(own),
    ordered: merge === undefined,
    handlesDistinct: merge === undefined,
    bind(given, span) {
      const args = castArguments(own, given, span);
      return args && { args: merge === undefined ? [call('ROW', args, span)] : args, type: own.returns };
    },
    accumulator,
  };
}

function faulting<T>(run: () => T): T {
  try {
    return run();
  } catch (error) {
    throw new Fault(messageOf(error));
  }
}
