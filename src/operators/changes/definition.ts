import { columnExpr } from '../../expr/expression.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { createChanges } from './changes.js';
import type { ChangesNode } from './node.js';

export const CHANGES: OperatorDefinition<ChangesNode> = {
  expressions: () => [],
  runsUserCode: () => false,
  distribution({ form, keys, isPlain, output }) {
    if (form === 'final') return { ...IN_PLACE, keys: [output.map(columnExpr)] };
    // A source has all the changes of a key in one partition, or they would have no order.
    return form === 'upsert' && !isPlain ? { ...IN_PLACE, keys: [keys.map(columnExpr)] } : IN_PLACE;
  },
  handlesFailedRows: false,
  create: (node, { output, context, name }) => createChanges(output, context, name, node, layoutOf(node.input.output)),
};
