import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { filtering, mapRows } from '../stateless.js';
import type { FilterNode } from './node.js';

export const FILTER: OperatorDefinition<FilterNode> = {
  expressions: ({ condition }) => [condition],
  runsUserCode: () => false,
  distribution: () => IN_PLACE,
  handlesFailedRows: true,
  create: ({ condition, input, output }, wiring) =>
    mapRows(wiring, input.output, filtering(condition, layoutOf(input.output), layoutOf(output), wiring.context.env)),
};
