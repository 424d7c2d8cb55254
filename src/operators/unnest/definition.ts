import { call } from '../../expr/call.js';
import { castTo } from '../../expr/coercion.js';
import { columnExpr, literal } from '../../expr/expression.js';
import { DOUBLE, INT } from '../../types/data-type.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { takesAsNext, timingAfter } from '../passes/later-runs.js';
import { pruneThrough } from '../passes/pruning.js';
import { listed } from '../passes/signature.js';
import { passed, project } from '../project/node.js';
import { unnest } from './unnest.js';
import type { UnnestNode } from './node.js';

/** The elements of a row's collection lie between its position and the next. */
const ELEMENT_STEP = 2 ** -16;

export const UNNEST: OperatorDefinition<UnnestNode> = {
  expressions: ({ collection }) => [collection],
  runsUserCode: () => false,
  distribution: () => IN_PLACE,
  numbered: () => undefined,
  goesRowByRow: true,
  updateMode: () => 'as-input',
  uniqueKey: () => undefined,
  derivations: ({ elements, collection }) =>
    elements.map((column, at) => ({
      kind: 'derived',
      column,
      from: [collection],
      origin: (spelling) => `UNNEST(${spelling.text(collection)})[${at + 1}]`,
    })),
  prune: (node, needed, pruning) => pruneThrough(node, [node.collection], needed, pruning),
  withHiddenColumn(node, threading) {
    if (!threading.isPosition) return carryHiddenColumn(node, threading);
    const ordinality = node.ordinality ?? threading.makeColumn('$ordinality', INT);
    const carried = carryHiddenColumn(
      { ...node, ordinality, output: [...new Set([...node.output, ordinality])] },
      threading,
    );
    const place = castTo(call('COALESCE', [columnExpr(ordinality), literal(0, INT)]), DOUBLE);
    const expr = call('+', [columnExpr(carried.column), call('*', [place, literal(ELEMENT_STEP, DOUBLE)])]);
    const column = threading.makeColumn(threading.name, DOUBLE);
    return { node: project(carried.node, [...node.output.map(passed), { column, expr }]), column };
  },
  timing: timingAfter,
  forLaterRuns: takesAsNext,
  explain: ({ collection, elements, ordinality, keepsEmpty }, words) => ({
    title: `Unnest${keepsEmpty ? ' (left)' : ''}: ${words.expr(collection)} AS ${words.columns(elements)}`,
    details: [ordinality && `ordinality: ${words.columns([ordinality])}`],
  }),
  effect: ({ collection, keepsEmpty }, spelling) => listed({ UNNEST: spelling.spell(collection), left: keepsEmpty }),
  state: null,
  handlesFailedRows: true,
  create: (node, { output, context }) => unnest(output, node, node.input.output, layoutOf(node.output), context),
};
