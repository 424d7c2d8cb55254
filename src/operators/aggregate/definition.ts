import { columnExpr, sameExpression } from '../../expr/expression.js';
import { unmarked } from '../../expr/key-marks.js';
import type { OperatorDefinition } from '../definition.js';
import { createAggregate } from '../window/create-window.js';
import { exprsOf } from './aggregates.js';
import type { AggregateNode } from './node.js';

export const AGGREGATE: OperatorDefinition<AggregateNode> = {
  expressions: ({ keys, calls, window, publication }) => [
    ...keys.map(({ expr }) => expr),
    ...calls.flatMap(({ call }) => exprsOf(call)),
    window?.rowTime,
    window?.sessions?.expr,
    ...(publication?.fields ?? []).map(({ expr }) => expr),
  ],
  runsUserCode: ({ calls }) => calls.some(({ call }) => call.function.external),
  distribution: ({ keys }) => ({
    keys: [keys.map(({ expr }) => expr)],
    carry(key) {
      const column = keys.find(({ expr }) => sameExpression(unmarked(expr), key))?.column;
      return column && columnExpr(column);
    },
  }),
  handlesFailedRows: false,
  create: (node, wiring) => createAggregate(wiring, node, node.input.output),
};
