import { columnExpr } from '../../expr/expression.js';
import { exprsOf } from '../aggregate/aggregates.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { takesAdded, Timing } from '../passes/later-runs.js';
import { among, idsOf, reading } from '../passes/pruning.js';
import { createWindow } from './create-window.js';
import { describeWindow } from './explain.js';
import { WINDOW_COLUMNS, type WindowNode } from './node.js';
import { spellWindow, WINDOW_STATE } from './state.js';

export const WINDOW: OperatorDefinition<WindowNode> = {
  expressions: ({ time, combining }) => [
    time.expr,
    ...(combining ? [...combining.keys, ...combining.calls.flatMap(exprsOf)] : []),
  ],
  runsUserCode: ({ combining }) => combining?.calls.some((call) => call.function.external) ?? false,
  distribution: ({ mark, partitionBy }) =>
    mark.shape.kind === 'session' ? { ...IN_PLACE, keys: [partitionBy.map(columnExpr)] } : IN_PLACE,
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: () => 'as-input',
  uniqueKey: () => undefined,
  derivations: ({ made, time }) =>
    made.map((column, at) => ({
      kind: 'derived',
      column,
      from: [],
      origin: (spelling) => `${WINDOW_COLUMNS[at]}(${spelling.text(time.expr)})`,
    })),
  prune(node, needed, pruning) {
    const read = reading(needed, [node.time.expr, ...node.partitionBy.map(columnExpr)]);
    const input = pruning.prune(node.input, pruning.kept.ofLateRows ? idsOf(node.input.output) : read);
    return { ...node, input, output: among(node.output, needed) };
  },
  withHiddenColumn: carryHiddenColumn,
  timing: () => Timing.anyTime,
  forLaterRuns: takesAdded,
  explain: describeWindow,
  effect: ({ mark }) => spellWindow(mark),
  state: WINDOW_STATE,
  handlesFailedRows: false,
  create: (node, wiring) => createWindow(wiring, node, node.input.output),
};
