import { call } from '../../expr/call.js';
import { columnExpr, literal } from '../../expr/expression.js';
import { INT, STRING } from '../../types/data-type.js';
import { assert } from '../../types/errors.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { keepsOf } from '../passes/explain.js';
import { startHiddenColumn } from '../passes/hidden-column.js';
import { takesAdded, Timing } from '../passes/later-runs.js';
import { pruneThrough } from '../passes/pruning.js';
import { createCapture } from './capture.js';
import type { CaptureNode } from './node.js';
import { CAPTURE_STATE } from './state.js';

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
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: () => 'as-input',
  uniqueKey: () => undefined,
  derivations: () => [],
  prune: (node, needed, pruning) => pruneThrough(node, [...node.keys, node.event].map(columnExpr), needed, pruning),
  withHiddenColumn: startHiddenColumn,
  timing: () => Timing.anyTime,
  forLaterRuns: takesAdded,
  explain: ({ table, form, keys, output }, words) => ({
    title: `Captured changes of ${table}, as ${form}`,
    details: [`key: ${words.columns(keys)}`, keys.length > 0 && keepsOf(output, words)],
  }),
  effect: 'signature',
  state: CAPTURE_STATE,
  handlesFailedRows: false,
  create: (node, { output, context, name }) => createCapture(output, context, name, node, layoutOf(node.input.output)),
};
