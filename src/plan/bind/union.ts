import { call } from '../../expr/call.js';
import { castTo, commonType } from '../../expr/coercion.js';
import { columnExpr, literal } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { passed, project } from '../../operators/project/node.js';
import type { SetOperation } from '../../sql/ast.js';
import { type DataType, formatType, INT } from '../../types/data-type.js';
import { scriptError, type Span } from '../../types/errors.js';
import { counted } from '../names.js';
import { sourcesOf } from '../tree.js';
import { aggregateOf, distinctRows } from './aggregate.js';
import { builtInAggregate } from './aggregate-call.js';
import { type Binder, type Bound, computeAll, unsupported } from './binder.js';
import { filter } from './conditions.js';
import type { Planning } from './planning.js';

export function bindSetOperation(operation: SetOperation, binder: Binder): Bound {
  const spans = operation.inputs.map((input) => input.span);
  const { operator, all } = operation;
  if (operator !== 'UNION' && all) {
    throw unsupported(`${operator} ALL`, 'remove ALL, and to keep repeats number them with ROW_NUMBER', spans[1]);
  }
  const inputs = operation.inputs.map((input) => binder.query(input));
  const first = inputs[0].columns;
  for (const [at, { columns }] of inputs.entries()) {
    if (columns.length === first.length) continue;
    throw scriptError(
      `this side of ${operator}${all ? ' ALL' : ''} has ${counted(columns.length, 'column')} and the first has ${first.length}; select the same columns on each`,
      spans[at],
    );
  }
  const types = first.map(({ name, type }, index) =>
    inputs.reduce((sofar, { columns }, at) => widen(sofar, columns[index].type, name, spans[at]), type),
  );
  const branches = inputs.map((input) => {
    const items = input.columns.map((column, index) => ({
      name: first[index].name,
      expr: castTo(columnExpr(column), types[index]),
    }));
    return project(input.node, computeAll(items, input.columns, binder));
  });
  if (operator !== 'UNION') return compared(operator, branches, binder);
  const node = unionOf(branches, binder);
  const bound = { node, columns: node.output };
  return all ? bound : distinctRows(bound, binder);
}

/** Groups the rows of all sides, and keeps a group by the sides that it has rows of. */
function compared(operator: 'INTERSECT' | 'EXCEPT', branches: readonly PlanNode[], planning: Planning): Bound {
  const numbered = branches.map((branch, index) =>
    project(branch, [
      ...branch.output.map(passed),
      { column: planning.columns.make('side', INT), expr: literal(index, INT) },
    ]),
  );
  const rows = unionOf(numbered, planning);
  const keys = rows.output.map(columnExpr);
  const side = keys.splice(-1);
  const [sides, wanted] =
    operator === 'INTERSECT'
      ? [{ ...builtInAggregate('COUNT', side), distinct: true }, branches.length]
      : [builtInAggregate('MAX', side), 0];
  const groups = aggregateOf(rows, keys, [sides], planning);
  const kept = filter(groups, call('=', [columnExpr(groups.calls[0].column), literal(wanted, INT)]));
  const node = project(
    kept,
    groups.keys.map(({ column }) => passed(column)),
  );
  return { node, columns: node.output };
}

export function widen(a: DataType, b: DataType, column: string, span: Span | undefined): DataType {
  const type = commonType(a, b);
  if (type !== undefined) return type;
  throw scriptError(`\`${column}\` is ${formatType(b)} here and ${formatType(a)} before; CAST one to the other`, span);
}

/** The inputs have the same types in the same order. */
export function unionOf(inputs: readonly PlanNode[], planning: Planning): PlanNode {
  if (inputs.length === 1) return inputs[0];
  const output = inputs[0].output.map(
    ({ name, type }, index): PlanColumn => ({
      ...planning.columns.make(name, type),
      eventTime: sharedEventTime(inputs, index),
      processingTime: inputs.every((input) => input.output[index].processingTime) || undefined,
    }),
  );
  return { kind: 'union', inputs, output };
}

function hasOwnWatermark(input: PlanNode): boolean {
  return sourcesOf(input).some((scan) => scan.watermark !== undefined || !scan.connector.bounded);
}

/**
 * A bounded input with no watermark, such as a file of history beside a topic, holds the union's watermark back until
 * it ends, and so agrees with any event time.
 */
function sharedEventTime(inputs: readonly PlanNode[], index: number): PlanColumn['eventTime'] {
  const delays = inputs.flatMap((input) => input.output[index].eventTime?.delayMs ?? []);
  if (delays.length === 0) return undefined;
  const disagrees = inputs.some((input) => input.output[index].eventTime === undefined && hasOwnWatermark(input));
  return disagrees ? undefined : { delayMs: Math.max(...delays) };
}
