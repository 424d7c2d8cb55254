import type { Operator, OperatorContext, Output } from '../operator.js';
import { BuildFirst } from './build-first.js';
import { HashJoin } from './hash-join.js';
import type { JoinSpec } from './join-rules.js';
import { StoredJoin } from './stored-join.js';
import { TimedJoin } from './timed-join.js';

/** The leanest operator for a join in this mode and on this storage. */
export function createJoin(output: Output, context: OperatorContext, spec: JoinSpec): Operator {
  const { build, dues, padsEarly } = spec;
  if (dues && context.streaming && !context.storage.hasBackend) return new TimedJoin(output, context, spec, dues);
  if (build === undefined || (dues && context.streaming)) {
    return new StoredJoin(output, context, { ...spec, build: undefined });
  }
  const join =
    context.storage.hasBackend || padsEarly
      ? new StoredJoin(output, context, { ...spec, dues: undefined })
      : new HashJoin(output, context, spec, build);
  return new BuildFirst(join, context, spec, build);
}
