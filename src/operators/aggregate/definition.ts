import { columnExpr, sameExpression } from '../../expr/expression.js';
import { unmarked } from '../../expr/key-marks.js';
import type { OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import type { Derivation } from '../passes/derivation.js';
import { startHiddenColumn } from '../passes/hidden-column.js';
import { takesAdded, Timing } from '../passes/later-runs.js';
import { among, idsOf, reading } from '../passes/pruning.js';
import { WINDOW_COLUMNS } from '../window/node.js';
import { exprsOf, formatAggregate } from './aggregates.js';
import { createAggregate } from './create-aggregate.js';
import { describeAggregate } from './explain.js';
import type { AggregateNode } from './node.js';
import { AGGREGATE_STATE, exprsKeptBy } from './state.js';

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
  numbered: (node, ordinal) =>
    node.window || node.retracts || !node.bounded ? undefined : { ...node, ordinal, output: [...node.output, ordinal] },
  goesRowByRow: false,
  updateMode({ window }) {
    if (window === undefined) return 'updates-if-durable';
    return window.amendMs > 0 ? 'updates' : 'inserts';
  },
  uniqueKey: ({ keys, window }) =>
    layoutOf([...keys.map(({ column }) => column), ...(window ? [window.start, window.end] : [])]),
  derivations: ({ keys, calls, window }) => [
    ...keys.map((key): Derivation => ({ kind: 'computed', ...key })),
    ...calls.map(
      ({ column, call }): Derivation => ({
        kind: 'derived',
        column,
        // A count says nothing of the values that it counts.
        from: call.function.name === 'COUNT' ? [] : exprsKeptBy(call),
        origin: ({ spell }) => formatAggregate(call, spell),
      }),
    ),
    ...[window?.start, window?.end, window?.time].flatMap((column, at): Derivation[] =>
      column ? [{ kind: 'derived', column, from: [], origin: () => WINDOW_COLUMNS[at] }] : [],
    ),
  ],
  prune(node, needed, pruning) {
    const { keys, window } = node;
    const publication = node.publication && pruning.publishes(node.publication.store) ? node.publication : undefined;
    const used = reading(needed, publication?.fields.map(({ expr }) => expr) ?? []);
    const calls = node.calls.filter(({ column }) => used.has(column.id));
    const bounds =
      window === undefined ? [] : [window.end, ...(window.mark.shape.kind === 'session' ? [window.start] : [])];
    const read = reading(window && pruning.kept.ofLateRows ? idsOf(node.input.output) : idsOf(bounds), [
      ...keys.map(({ expr }) => expr),
      ...calls.flatMap(({ call }) => exprsOf(call)),
      window?.rowTime,
      window?.sessions?.expr,
    ]);
    return { ...node, input: pruning.prune(node.input, read), calls, publication, output: among(node.output, needed) };
  },
  withHiddenColumn: startHiddenColumn,
  timing: () => Timing.anyTime,
  forLaterRuns: takesAdded,
  explain: describeAggregate,
  effect: 'signature',
  state: AGGREGATE_STATE,
  handlesFailedRows: false,
  create: (node, wiring) => createAggregate(wiring, node, node.input.output),
};
