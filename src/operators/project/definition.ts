import { columnExpr, sameExpression } from '../../expr/expression.js';
import type { OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { mapRows, projection } from '../stateless.js';
import type { ProjectNode } from './node.js';

export const PROJECT: OperatorDefinition<ProjectNode> = {
  expressions: ({ exprs }) => exprs,
  runsUserCode: () => false,
  distribution: ({ exprs, output }) => ({
    carry(key) {
      const index = exprs.findIndex((expr) => sameExpression(expr, key));
      return index < 0 ? key : columnExpr(output[index]);
    },
  }),
  handlesFailedRows: true,
  create: ({ exprs, input }, wiring) =>
    mapRows(wiring, input.output, projection(exprs, layoutOf(input.output), wiring.context.env)),
};
