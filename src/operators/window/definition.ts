import { columnExpr } from '../../expr/expression.js';
import { exprsOf } from '../aggregate/aggregates.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { createWindow } from './create-window.js';
import type { WindowNode } from './node.js';

export const WINDOW: OperatorDefinition<WindowNode> = {
  expressions: ({ time, combining }) => [
    time.expr,
    ...(combining ? [...combining.keys, ...combining.calls.flatMap(exprsOf)] : []),
  ],
  runsUserCode: ({ combining }) => combining?.calls.some((call) => call.function.external) ?? false,
  distribution: ({ mark, partitionBy }) =>
    mark.shape.kind === 'session' ? { ...IN_PLACE, keys: [partitionBy.map(columnExpr)] } : IN_PLACE,
  handlesFailedRows: false,
  create: (node, wiring) => createWindow(wiring, node, node.input.output),
};
