import { call } from '../../expr/call.js';
import { columnExpr, literal } from '../../expr/expression.js';
import { INT, STRING } from '../../types/data-type.js';
import { assert } from '../../types/errors.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { createCapture } from './capture.js';
import type { CaptureNode } from './node.js';

export const CAPTURE: OperatorDefinition<CaptureNode> = {
  expressions: () => [],
  runsUserCode: () => false,
  distribution({ keys, event }) {
    if (keys.length === 0) return IN_PLACE;
    assert(event.type.kind === 'row', 'a change event is a ROW');
    const op = call('.', [
      columnExpr(event),
      literal(
        event.type.fields.findIndex(({ name }) => name === 'op'),
        INT,
      ),
    ]);
    const everywhere = call('=', [op, literal('truncate', STRING)]);
    return { ...IN_PLACE, keys: [keys.map(columnExpr)], everywhere };
  },
  handlesFailedRows: false,
  create: (node, { output, context, name }) => createCapture(output, context, name, node, layoutOf(node.input.output)),
};
