import { call } from '../../expr/call.js';
import { type Expr, literal } from '../../expr/expression.js';
import { type AggregateCall, type AggregateFunction, referenceTo } from '../../operators/aggregate/accumulator.js';
import { AGGREGATES } from '../../operators/aggregate/functions/table.js';
import type { Call, Expression } from '../../sql/ast.js';
import { formatType } from '../../types/data-type.js';
import { assert, scriptError, type Span } from '../../types/errors.js';
import { aggregateFunctionOf } from '../catalog/user-aggregate.js';
import type { Binder } from './binder.js';
import { orderKeyOf } from './ordering.js';
import { asCondition } from './scope.js';
import { walk } from './walk.js';

/** The aggregate function that a call names, if it names one. */
export function aggregateNamed({ name }: Call, { functions, settings }: Binder): AggregateFunction | undefined {
  const own = functions.get(name.text.toUpperCase());
  return own ? aggregateFunctionOf(own, settings.timeZone) : AGGREGATES.get(name.text.toUpperCase());
}

/** Binds all of a call but its `OVER`. Its `order` is what it spells out: add to that if the function is `ordered`. */
export function bindAggregateCall(
  node: Call,
  definition: AggregateFunction,
  bind: (expression: Expression) => Expr,
): AggregateCall {
  const { span, distinct = false } = node;
  const { name, signature } = definition;
  if (node.star ? name !== 'COUNT' || distinct : node.args.length === 0) {
    throw scriptError(`${name} needs a value to aggregate; write ${signature}`, span);
  }
  if (node.nulls === 'respect' && definition.nulls === undefined) {
    throw scriptError(`${name} always skips NULL; remove RESPECT NULLS, or fill it in with COALESCE`, span);
  }
  const given = node.args.map(bind);
  const bound = definition.bind(given, span);
  if (bound === undefined) {
    const types = given.map(({ type }) => formatType(type)).join(', ');
    throw scriptError(`${name} cannot take (${types}); write ${signature}, with CAST where a type differs`, span);
  }
  const filter = node.filter && asCondition(bind(node.filter), 'FILTER', node.filter);
  // A row that the filter leaves out must not fail in an argument, as in SUM(a / b) FILTER (WHERE b <> 0).
  const guarded = (arg: Expr): Expr =>
    filter && arg.kind === 'call' ? call('CASE', [filter, arg, literal(null, arg.type)], span) : arg;
  const order = (node.orderBy ?? []).map((item) => orderKeyOf(item, guarded(bind(item.expression))));
  return {
    function: referenceTo(definition),
    args: bound.args.map(guarded),
    type: bound.type,
    distinct,
    filter,
    order: definition.ordered ? order : [],
    keepsNulls: (node.nulls ?? definition.nulls) === 'respect',
    span,
  };
}

/** A call that the planner makes itself. */
export function builtInAggregate(name: string, args: readonly Expr[], span?: Span): AggregateCall {
  const definition = AGGREGATES.get(name);
  const bound = definition?.bind(args, span);
  assert(definition !== undefined && bound !== undefined, `${name} does not take these arguments`);
  return { function: referenceTo(definition), ...bound, distinct: false, order: [], keepsNulls: false, span };
}

type Found = readonly [Call, (bind: (expression: Expression) => Expr) => AggregateCall];

export function aggregatesIn(syntax: unknown, binder: Binder): Found[] {
  const found: Found[] = [];
  walk(syntax, (node) => {
    const definition = node.kind === 'call' && node.over === undefined ? aggregateNamed(node, binder) : undefined;
    if (node.kind === 'call' && definition) found.push([node, (bind) => bindAggregateCall(node, definition, bind)]);
    return definition !== undefined;
  });
  return found;
}
