// Flink's older spelling of a window: `GROUP BY TUMBLE(ts, size)`, with `TUMBLE_START(ts, size)` and its like.

import { columnExpr, type Expr, sameExpression } from '../../expr/expression.js';
import { passed, project } from '../../operators/project/node.js';
import type { Call, Expression, Select } from '../../sql/ast.js';
import { scriptError } from '../../types/errors.js';
import { type Binder, computeAll, type From } from './binder.js';
import { walk } from './walk.js';
import { isWindowFunction, shapeOfGroupWindow, windowOf } from './window-function.js';

const PART = /^(TUMBLE|HOP|CUMULATE|SESSION)_(START|END|ROWTIME|PROCTIME)$/;
const COLUMN_OF_PART = new Map(Object.entries({ START: 0, END: 1, ROWTIME: 2, PROCTIME: 2 }));

/** Binds the keys of `GROUP BY`. If one is a window, the rows gain its columns, and these are keys in its place. */
export function bindGroupKeys(
  written: readonly Expression[],
  select: Select,
  from: From,
  binder: Binder,
): { from: From; keys: Expr[] } {
  const bind = (expression: Expression): Expr => from.scope.bind(expression, binder);
  const windows = written.filter((key): key is Call => key.kind === 'call' && isWindowFunction(key.name));
  const keys = written.filter((key) => !windows.some((window) => window === key)).map(bind);
  if (windows.length > 1) throw scriptError('GROUP BY takes one window; remove this one', windows[1].span);
  if (windows.length === 0) return { from, keys };

  const [window] = windows;
  const name = window.name.text.toUpperCase();
  const shape = shapeOfGroupWindow(window, binder);
  const args = window.args.map(bind);
  const items = [args[0], ...(shape.kind === 'session' ? keys : [])].map((expr) => ({
    name: expr.kind === 'column' ? expr.name : 'key',
    expr,
  }));
  const computed = computeAll(items, from.node.output, binder);
  const added = computed.filter(({ column }) => !from.node.output.some(({ id }) => id === column.id));
  const rows = added.length === 0 ? from.node : project(from.node, [...from.node.output.map(passed), ...added]);
  const [time, ...partitionBy] = computed.map(({ column }) => column);
  const node = windowOf(rows, { shape, time, partitionBy, span: window.span, timeSpan: window.args[0].span }, binder);

  const parts: [Expression, Expr][] = [];
  walk([select.items, select.having, select.qualify, select.windows], (part) => {
    const match = part.kind === 'call' && PART.exec(part.name.text.toUpperCase());
    if (part.kind !== 'call' || !match) return false;
    const isSame =
      part.args.length === args.length && part.args.every((arg, at) => sameExpression(bind(arg), args[at]));
    if (match[1] !== name || !isSame) {
      throw scriptError(
        `this is not the window of GROUP BY; write ${name}_${match[2]} with the arguments of ${name}`,
        part.span,
      );
    }
    return parts.push([part, columnExpr(node.made[COLUMN_OF_PART.get(match[2]) ?? 0])]) > 0;
  });
  return {
    from: { node, columns: from.columns, scope: from.scope.withBound(parts) },
    keys: [...keys, ...node.made.map(columnExpr)],
  };
}

/** Refuses a part of a group window, or the window itself, where `GROUP BY` has not made it. */
export function refuseStrayGroupWindow({ name, span }: Call): void {
  const window = isWindowFunction(name) ? name.text.toUpperCase() : PART.exec(name.text.toUpperCase())?.[1];
  if (window === undefined) return;
  throw scriptError(
    `${name.text.toUpperCase()} cannot stand here; write GROUP BY ${window}(ts, ...), and select ${window}_START(ts, ...) or ${window}_END(ts, ...)`,
    span,
  );
}
