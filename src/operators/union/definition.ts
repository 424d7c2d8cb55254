import type { OperatorDefinition } from '../definition.js';
import type { PlanColumn } from '../node.js';
import { Timing } from '../passes/later-runs.js';
import { pruneTo } from '../passes/pruning.js';
import { Union } from './union.js';
import type { UnionNode } from './node.js';

export const UNION: OperatorDefinition<UnionNode> = {
  expressions: () => [],
  runsUserCode: () => false,
  distribution: () => ({}),
  numbered: () => undefined,
  goesRowByRow: true,
  updateMode: () => 'as-input',
  uniqueKey: () => undefined,
  derivations: ({ inputs, output }) =>
    output.map((column, at) => ({ kind: 'merged', column, sources: inputs.map((input) => input.output[at]) })),
  prune(node, needed, pruning) {
    const isKept = (_: PlanColumn, index: number): boolean => needed.has(node.output[index].id);
    const inputs = node.inputs.map((input) => pruneTo(input, input.output.filter(isKept), pruning));
    return { ...node, inputs, output: node.output.filter(isKept) };
  },
  withHiddenColumn(node, threading) {
    const inputs = node.inputs.map((input) => threading.thread(input).node);
    const column = threading.makeColumn(threading.name, threading.type);
    return { node: { ...node, inputs, output: [...node.output, column] }, column };
  },
  timing: () => Timing.anyTime,
  // The whole table of one branch, with only the new rows of another, would be neither.
  forLaterRuns: (node, _, pass) => ({ ...node, inputs: node.inputs.map((input) => pass.rewrite(input, 'added')) }),
  explain: ({ output }, words) => ({ title: `Union all: ${words.columns(output)}` }),
  effect: () => [],
  state: null,
  handlesFailedRows: false,
  create: ({ inputs, readFirst }, { output }) => new Union(output, inputs.length, readFirst),
};
