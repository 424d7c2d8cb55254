import { columnExpr } from '../../expr/expression.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { type Description, expiryOf, keepsOf, type Words } from '../passes/explain.js';
import { startHiddenColumn } from '../passes/hidden-column.js';
import { restartsIfWhole, takesAdded, Timing } from '../passes/later-runs.js';
import { pruneThrough } from '../passes/pruning.js';
import { createChanges } from './changes.js';
import type { ChangesNode } from './node.js';
import { CHANGES_STATE } from './state.js';

export const CHANGES: OperatorDefinition<ChangesNode> = {
  expressions: () => [],
  runsUserCode: () => false,
  distribution({ form, keys, isPlain, output }) {
    if (form === 'final') return { ...IN_PLACE, keys: [output.map(columnExpr)] };
    // A source has all the changes of a key in one partition, or they would have no order.
    return form === 'upsert' && !isPlain ? { ...IN_PLACE, keys: [keys.map(columnExpr)] } : IN_PLACE;
  },
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: ({ form }) => (form === 'normalize' || form === 'upsert' ? 'updates' : 'inserts'),
  uniqueKey: () => undefined,
  derivations: () => [],
  prune: (node, needed, pruning) => pruneThrough(node, node.keys.map(columnExpr), needed, pruning),
  withHiddenColumn: startHiddenColumn,
  timing: ({ form }) => (form === 'final' ? Timing.finalTable : Timing.anyTime),
  forLaterRuns(node, takes, pass) {
    if (node.form !== 'final') return takesAdded(node, takes, pass);
    const step = restartsIfWhole(node, takes, pass);
    return step.startsAfresh ? step : { ...step, later: { rows: takes, table: pass.tableOf(step) } };
  },
  explain: describeChanges,
  effect: 'signature',
  state: CHANGES_STATE,
  handlesFailedRows: false,
  create: (node, { output, context, name }) => createChanges(output, context, name, node, layoutOf(node.input.output)),
};

function describeChanges({ form, keys, isPlain, limits, output }: ChangesNode, words: Words): Description {
  if (form === 'final') return { title: 'Final table', details: [keepsOf(output, words)] };
  if (form === 'label') return { title: 'Changes, each with its kind', details: [] };
  return {
    title: `${form === 'upsert' ? 'Upserts' : 'Current rows'} by key: ${words.exprs(keys.map(columnExpr))}`,
    details: isPlain
      ? []
      : [form === 'upsert' && 'keeps the rows of each key', keepsOf(output, words), expiryOf(limits, 'key', words)],
  };
}
