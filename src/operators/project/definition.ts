import { isVolatile } from '../../expr/call.js';
import { compileExpression } from '../../expr/compile.js';
import { columnExpr, sameExpression } from '../../expr/expression.js';
import { formatExpression } from '../../expr/print.js';
import { withColumns } from '../../types/batch.js';
import type { OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { takesAsNext, timingAfter } from '../passes/later-runs.js';
import { reading } from '../passes/pruning.js';
import { passedIdOf } from '../passes/unique-key.js';
import { mapRows } from '../stateless.js';
import { computedOf, isPassed, passed, project, type ProjectNode } from './node.js';

export const PROJECT: OperatorDefinition<ProjectNode> = {
  expressions: ({ exprs }) => exprs,
  runsUserCode: () => false,
  distribution: ({ exprs, output }) => ({
    carry(key) {
      const index = exprs.findIndex((expr) => sameExpression(expr, key));
      return index < 0 ? key : columnExpr(output[index]);
    },
  }),
  numbered: () => undefined,
  goesRowByRow: true,
  updateMode: () => 'as-input',
  uniqueKey(node, uniqueKeyOf) {
    const computed = computedOf(node);
    const ids = uniqueKeyOf(node.input)?.map((id) => computed.find(({ expr }) => passedIdOf(expr) === id)?.column.id);
    return ids?.every((id) => id !== undefined) ? ids : undefined;
  },
  derivations: (node) => computedOf(node).map((computed) => ({ kind: 'computed', ...computed })),
  prune(node, needed, pruning) {
    const kept = computedOf(node).filter(({ column }) => needed.has(column.id));
    const exprs = kept.map(({ expr }) => expr);
    return project(pruning.prune(node.input, reading(new Set(), exprs)), kept);
  },
  withHiddenColumn(node, threading) {
    const { node: input, column } = threading.thread(node.input);
    return { node: project(input, [...computedOf(node), passed(column)]), column };
  },
  timing: (node, timingOf) => (node.exprs.some(isVolatile) ? timingAfter(node, timingOf) : timingOf(node.input)),
  forLaterRuns: takesAsNext,
  explain(node, words) {
    const items = computedOf(node).map((computed) => {
      const { column, expr } = computed;
      const text = words.expr(expr);
      const name = formatExpression(columnExpr(column));
      return text === name || (isPassed(computed) && text.endsWith(`.${name}`)) ? text : `${text} AS ${name}`;
    });
    return { title: `Project: ${items.join(', ')}` };
  },
  effect: () => [],
  state: null,
  handlesFailedRows: true,
  create({ exprs, input }, wiring) {
    const compiled = exprs.map((expr) => compileExpression(expr, layoutOf(input.output), wiring.context.env));
    return mapRows(wiring, input.output, (batch) =>
      withColumns(
        batch,
        compiled.map((evaluate) => evaluate(batch)),
      ),
    );
  },
};
