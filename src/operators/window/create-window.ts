import { call } from '../../expr/call.js';
import { columnExpr, type Expr, literal } from '../../expr/expression.js';
import { BOOLEAN } from '../../types/data-type.js';
import { type AggregateCall, referenceTo } from '../aggregate/accumulator.js';
import { createAggregate } from '../aggregate/create-aggregate.js';
import { ARRAY_AGG } from '../aggregate/functions/table.js';
import type { GroupLimits } from '../aggregate/group-table.js';
import type { Aggregation } from '../aggregate/spec.js';
import type { Wiring } from '../definition.js';
import { layoutOf, type NamedColumn } from '../layout.js';
import type { Operator, Output } from '../operator.js';
import { unnest } from '../unnest/unnest.js';
import { assignWindows, type Windowing } from './assign-windows.js';

export interface WindowFunction extends Windowing {
  /** The keys of a `SESSION`. */
  readonly partitionBy: readonly NamedColumn[];
  readonly limits: GroupLimits;
}

export function createWindow(wiring: Wiring, spec: WindowFunction, input: readonly NamedColumn[]): Operator {
  const { shape } = spec.mark;
  return shape.kind === 'session'
    ? sessionRows(wiring, spec, input)
    : assignWindows(wiring.output, wiring.context, spec, shape, input);
}

/** `SESSION` with no aggregation: each session gathers its rows in an array, which is spread when it closes. */
function sessionRows({ output, context, name }: Wiring, spec: WindowFunction, input: readonly NamedColumn[]): Operator {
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
