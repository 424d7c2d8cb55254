import { columnExpr } from '../../expr/expression.js';
import { assert } from '../../types/errors.js';
import type { OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { startHiddenColumn } from '../passes/hidden-column.js';
import { Timing } from '../passes/later-runs.js';
import { idsOf } from '../passes/pruning.js';
import { stayInFirstTask } from '../passes/rescale.js';
import { spelled } from '../passes/signature.js';
import type { ProcessNode } from './node.js';
import { Process } from './process.js';

export const PROCESS: OperatorDefinition<ProcessNode> = {
  expressions: ({ keys }) => keys.flat(),
  runsUserCode: () => true,
  distribution: ({ keys }) => ({ keys }),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: () => 'inserts',
  uniqueKey: () => undefined,
  derivations({ ports, output }) {
    const from = ports.flatMap(({ columns }) => columns.map(columnExpr));
    return output.map((column) => ({ kind: 'mixed', column, from, partitionBy: [], origin: () => column.name }));
  },
  prune: (node, _, pruning) => ({
    ...node,
    inputs: node.inputs.map((input, at) => pruning.prune(input, idsOf(node.ports[at].columns))),
  }),
  withHiddenColumn: startHiddenColumn,
  timing: () => Timing.anyTime,
  forLaterRuns: (node, _, pass) => ({ ...node, inputs: node.inputs.map((input) => pass.rewrite(input, 'added')) }),
  explain: ({ program, ports, keys, order, output }, words) => ({
    title: `Process ${program.name}: ${words.columns(output)}`,
    details: [
      `takes, in order of ${order}: ${ports.map(({ name }) => name).join(', ')}`,
      keys[0].length > 0 && `key: ${keys.map((key) => words.exprs(key)).join(' = ')}`,
    ],
  }),
  effect: ({ program, keys }, spelling) => [`${program.name} (${spelled(spelling, ...keys[0]).join(', ')})`],
  state: {
    noun: 'processor',
    combinesRows: false,
    growth: () => undefined,
    // Its stores check their own codecs, and its code and output are free to change.
    signature: ({ keys }, spelling) => ({ key: spelled(spelling, ...keys[0]) }),
    whyImmovable: ({ program, keys }) =>
      keys[0].length > 0 ? `the processor ${program.name} keeps state under keys of its own choice` : undefined,
    rescale: stayInFirstTask,
    // Only its own code knows what a processor keeps.
    holdings: () => [],
  },
  handlesFailedRows: false,
  create(node, { output, context, name, joinedStores }) {
    const program = context.env.processors?.[node.program.index];
    assert(program !== undefined, 'a processor is created away from the thread that has its code');
    const inputs = node.inputs.map((input) => layoutOf(input.output));
    return new Process(output, context, name, { ...node, program, joinedStores }, inputs);
  },
};
