import type { Operator, OperatorContext, Output } from '../operator.js';
import { BuildFirst } from './build-first.js';
import { HashJoin } from './hash-join.js';
import { IntervalJoin } from './interval-join.js';
import type { JoinSpec } from './join-rules.js';
import { StoredJoin } from './stored-join.js';

/** The leanest operator for a join in this mode and on this storage. */
export function createJoin(output: Output, context: OperatorContext, spec: JoinSpec): Operator {
  const { build, dues, padsEarly } = spec;
  if (dues && context.streaming) return new IntervalJoin(output, context, spec, dues);
  if (build === undefined) return new StoredJoin(output, context, spec);
  const isStored = context.storage.hasBackend || padsEarly;
  const join = isStored ? new StoredJoin(output, context, spec) : new HashJoin(output, context, spec, build);
  return new BuildFirst(join, context, spec, build);
}
