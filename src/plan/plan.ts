import type { OperatorEnvironment } from '../operators/environment.js';
import type { SinkNode } from './nodes.js';
import type { Settings } from './settings.js';

/** All that one run does. Its nodes name the user's code, which is kept beside them. */
export interface Plan extends Pick<OperatorEnvironment, 'functions' | 'aggregates' | 'processors'> {
  readonly sinks: readonly SinkNode[];
  readonly settings: Settings;
  /** The values of the variables that decide, in a `WHERE` or `ON`, which rows count. */
  readonly conditionVariables?: ReadonlyMap<string, string>;
  /** Things that will run but may surprise, for `explain` and the start of a run. */
  readonly warnings: readonly string[];
  /** The same work, keeping all that queries on its state can ask for. */
  forQueries?(): Plan;
}
