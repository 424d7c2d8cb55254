import { columnExpr, literal } from '../../expr/expression.js';
import { DOUBLE } from '../../types/data-type.js';
import type { SourceDefinition } from '../definition.js';
import { startHiddenColumn } from '../passes/hidden-column.js';
import { Timing } from '../passes/later-runs.js';
import { among } from '../passes/pruning.js';
import { stayInFirstTask } from '../passes/rescale.js';
import type { ValuesNode } from './node.js';

export const VALUES: SourceDefinition<ValuesNode> = {
  expressions: ({ rows }) => rows.flat(),
  runsUserCode: () => false,
  distribution: () => ({}),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: () => 'inserts',
  uniqueKey: () => undefined,
  derivations: ({ output }) =>
    output.map((column, at) => ({ kind: 'derived', column, from: [], origin: () => `VALUES[${at + 1}]` })),
  prune: (node, needed) => ({
    ...node,
    rows: node.rows.map((row) => row.filter((_, index) => needed.has(node.output[index].id))),
    output: among(node.output, needed),
  }),
  withHiddenColumn(node, threading) {
    if (!threading.isPosition) return startHiddenColumn(node, threading);
    const column = threading.makeColumn(threading.name, DOUBLE);
    const rows = node.rows.map((row, index) => [...row, literal(index, DOUBLE)]);
    return threading.start({ ...node, rows, output: [...node.output, column] }, node.output, columnExpr(column));
  },
  timing: () => Timing.anyTime,
  forLaterRuns: (node) => node,
  explain: ({ rows }) => ({ title: `Values: ${rows.length} ${rows.length === 1 ? 'row' : 'rows'}` }),
  effect: () => [],
  state: {
    noun: 'values',
    combinesRows: false,
    growth: () => undefined,
    signature: () => ({}),
    whyImmovable: () => undefined,
    rescale: stayInFirstTask,
    holdings: () => [],
  },
};
