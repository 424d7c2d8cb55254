import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { isPreserved } from './join-rules.js';
import { createJoin } from './join.js';
import { type JoinNode, joinReadsOf } from './node.js';

export const JOIN: OperatorDefinition<JoinNode> = {
  expressions: joinReadsOf,
  runsUserCode: () => false,
  // A padded row has NULL for the missing side's keys, and is not where those would be.
  distribution: ({ keys, type }) => (isPreserved(type, 1) ? { keys } : { ...IN_PLACE, keys }),
  handlesFailedRows: false,
  create(node, { output, context, name }) {
    const columns = [node.inputs[0].output, node.inputs[1].output] as const;
    return createJoin(output, context, { ...node, name, columns, output: layoutOf(node.output) });
  },
};
