import { call } from '../../expr/call.js';
import { columnExpr, type Expr, literal } from '../../expr/expression.js';
import { BOOLEAN } from '../../types/data-type.js';
import { type AggregateCall, referenceTo } from '../aggregate/accumulator.js';
import { ARRAY_AGG } from '../aggregate/functions/table.js';
import { GroupAggregate } from '../aggregate/group-aggregate.js';
import type { GroupLimits } from '../aggregate/group-table.js';
import type { Aggregation } from '../aggregate/spec.js';
import { layoutOf, type NamedColumn } from '../layout.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { unnest } from '../unnest/unnest.js';
import { assignWindows, type Windowing } from './assign-windows.js';
import { SessionAggregate } from './session-aggregate.js';
import { WindowAggregate } from './window-aggregate.js';

interface Place {
  readonly output: Output;
  readonly context: OperatorContext;
  readonly name: string;
}

export interface WindowFunction extends Windowing {
  /** The keys of a `SESSION`. */
  readonly partitionBy: readonly NamedColumn[];
  readonly limits: GroupLimits;
}

export function createAggregate(
  { output, context, name }: Place,
  spec: Aggregation,
  input: readonly NamedColumn[],
): Operator {
  const { window } = spec;
  if (window === undefined) return new GroupAggregate(output, context, name, spec, layoutOf(input));
  const { sessions, mark } = window;
  if (sessions === undefined || mark.shape.kind !== 'session') {
    return new WindowAggregate(output, context, name, spec, window, input);
  }
  return new SessionAggregate(output, context, name, spec, { ...window, sessions, gapMs: mark.shape.gapMs }, input);
}

export function createWindow(place: Place, spec: WindowFunction, input: readonly NamedColumn[]): Operator {
  const { shape } = spec.mark;
  return shape.kind === 'session'
    ? sessionRows(place, spec, input)
    : assignWindows(place.output, place.context, spec, shape, input);
}

/** `SESSION` with no aggregation: each session gathers its rows in an array, which is spread when it closes. */
function sessionRows({ output, context, name }: Place, spec: WindowFunction, input: readonly NamedColumn[]): Operator {
  const { mark, made, table, limits } = spec;
  const carried = input.filter(({ id }) => spec.output.some((column) => column.id === id));
  const row: Expr = call('ROW', [...carried.map(columnExpr), literal(true, BOOLEAN)]);
  const gather: AggregateCall = {
    function: referenceTo(ARRAY_AGG),
    args: [row],
    type: { kind: 'array', element: row.type },
    distinct: false,
    order: [{ expr: spec.time.expr, descending: false, nullsFirst: true }],
    keepsNulls: true,
  };
  // No column of a plan has a negative id.
  const rows = { id: -1, name: 'rows', type: gather.type };
  const gathered = [...made, rows];
  const spreading = { collection: columnExpr(rows), elements: carried, spreads: true, keepsEmpty: false };
  const spread = unnest(output, spreading, gathered, layoutOf(spec.output), context);
  const toSpread: Output = { push: (batch) => spread.push(0, batch), advance: (progress) => output.advance(progress) };
  const aggregation: Aggregation = {
    keys: spec.partitionBy.map((column) => ({ column, expr: columnExpr(column) })),
    calls: [{ call: gather, column: rows }],
    window: { mark, start: made[0], end: made[1], time: made[2], sessions: spec.time, table, amendMs: 0 },
    retracts: false,
    bounded: false,
    limits,
    output: gathered,
  };
  return createAggregate({ output: toSpread, context, name }, aggregation, input);
}
