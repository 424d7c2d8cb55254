import { call } from '../../expr/call.js';
import { columnExpr, literal } from '../../expr/expression.js';
import { DOUBLE } from '../../types/data-type.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import type { PlanNode } from '../node.js';
import { Timing } from '../passes/later-runs.js';
import { among, idsOf, reading } from '../passes/pruning.js';
import { passed, project } from '../project/node.js';
import { describeRegularJoin } from './explain.js';
import { isPreserved, otherSide, type Side } from './join-rules.js';
import { createJoin } from './join.js';
import { type JoinNode, joinReadsOf } from './node.js';
import { JOIN_STATE } from './state.js';

export const JOIN: OperatorDefinition<JoinNode> = {
  expressions: joinReadsOf,
  runsUserCode: () => false,
  // A padded row has NULL for the missing side's keys, and is not where those would be.
  distribution: ({ keys, type }) => (isPreserved(type, 1) ? { keys } : { ...IN_PLACE, keys }),
  numbered: () => undefined,
  goesRowByRow: false,
  updateMode: ({ padsEarly }) => (padsEarly ? 'updates' : 'as-input'),
  uniqueKey: () => undefined,
  derivations: () => [],
  prune(node, needed, pruning) {
    const read = reading(needed, joinReadsOf(node));
    const [left, right] = node.inputs.map((input) =>
      pruning.prune(input, node.dues && pruning.kept.ofLateRows ? idsOf(input.output) : read),
    );
    return { ...node, inputs: [left, right], output: among(node.output, needed) };
  },
  withHiddenColumn(node, threading) {
    const side = node.build === 0 && node.dues === undefined ? 1 : 0;
    const { node: input, column: own } = threading.thread(node.inputs[side]);
    const inputs = side === 0 ? ([input, node.inputs[1]] as const) : ([node.inputs[0], input] as const);
    const joined = { ...node, inputs, output: [...node.output, own] };
    if (own.type.kind !== 'double' || !isPreserved(node.type, otherSide(side))) return { node: joined, column: own };
    const column = threading.makeColumn(threading.name, own.type);
    const expr = call('COALESCE', [columnExpr(own), literal(0, DOUBLE)]);
    return { node: project(joined, [...node.output.map(passed), { column, expr }]), column };
  },
  // If the rows that pass through the join are those of a final table, its result is one too.
  timing: ({ bounded, build, inputs }, timingOf) =>
    bounded && build !== undefined && timingOf(inputs[otherSide(build)]) === Timing.finalTable
      ? Timing.finalTable
      : Timing.anyTime,
  forLaterRuns(node, takes, pass) {
    const isFinalTable = (step: PlanNode): boolean => pass.timingOf(step) === Timing.finalTable;
    const updates = isFinalTable(node);
    const inputOn = (side: Side): PlanNode => {
      // Beside an endless side, a change only affects the events that come after it.
      const takesChanges = updates || (!node.bounded && !isPreserved(node.type, side));
      const input = node.inputs[side];
      return pass.rewrite(input, takesChanges && isFinalTable(input) ? 'changed' : 'added');
    };
    const join: JoinNode = { ...node, inputs: [inputOn(0), inputOn(1)] };
    if (!updates) return join;
    const updating = { ...join, build: undefined, padsEarly: node.type !== 'inner' };
    return { ...pass.finalTableOf(updating), later: { rows: takes, table: pass.tableOf(node) } };
  },
  explain: describeRegularJoin,
  effect: 'signature',
  state: JOIN_STATE,
  handlesFailedRows: false,
  create(node, { output, context, name }) {
    const columns = [node.inputs[0].output, node.inputs[1].output] as const;
    return createJoin(output, context, { ...node, name, columns, output: layoutOf(node.output) });
  },
};
