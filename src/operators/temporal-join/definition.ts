import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import type { TemporalJoinNode } from './node.js';
import { TemporalJoin } from './temporal-join.js';

export const TEMPORAL_JOIN: OperatorDefinition<TemporalJoinNode> = {
  expressions: ({ keys, time, condition }) => [...keys, time, condition],
  runsUserCode: () => false,
  // The deployment places its dimension by the same key, or gives every task all of it.
  distribution: ({ keys }) => ({ ...IN_PLACE, keys: [keys] }),
  handlesFailedRows: true,
  create(node, wiring) {
    const { output, context, name } = wiring;
    return new TemporalJoin(
      output,
      context,
      { ...node, name, input: node.input.output },
      wiring.versionsOf(node.dimension),
    );
  },
};
