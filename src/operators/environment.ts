import type { Environment } from '../expr/expression.js';
import type { AggregateFunction } from './aggregate/accumulator.js';
import type { Program } from './process/program.js';

/** With the user's code that nodes name. Only the main thread has that. */
export interface OperatorEnvironment extends Environment {
  readonly aggregates?: ReadonlyMap<string, AggregateFunction>;
  readonly processors?: readonly Program[];
}
