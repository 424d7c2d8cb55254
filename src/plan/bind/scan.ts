import { castTo } from '../../expr/coercion.js';
import { columnExpr, type Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { type Computed, project } from '../../operators/project/node.js';
import { assert, scriptError } from '../../types/errors.js';
import type { Table } from '../catalog/definitions.js';
import { findNamed } from '../names.js';
import type { ScanNode } from '../nodes.js';
import { type Binder, type Bound, computeAll, type Versions } from './binder.js';
import { bindInsert } from './insert.js';
import { Scope } from './scope.js';
import { unionOf } from './union.js';

const COMPUTED_SIZE_MAX = 10_000;

export function bindTable(table: Table, binder: Binder): Bound {
  const scan = scanOf(table, binder);
  binder.tables.set(scan.connector, table);
  const inserted = table.inserts.map(({ statement, definitions }) =>
    bindInsert(statement, table, binder.at(definitions)),
  );
  const rows = unionOf([scan, ...inserted], binder);
  const columns = declaredColumns(table, rows.output, binder).map(({ column, expr }) => {
    // Rows that are yet to be inserted pass no scan, so only the union knows whether its watermark speaks of them.
    const isEventTime = rows === scan && column.name === table.eventTime?.column;
    return { column: isEventTime ? { ...column, eventTime: { delayMs: table.eventTime.delayMs } } : column, expr };
  });
  const node = project(rows, columns);
  return { node, columns: node.output, versions: versionsOf(table, node) };
}

function metadataKeysOf(table: Table): string[] {
  return [...new Set(table.columns.flatMap((column) => (column.kind === 'metadata' ? [column.key] : [])))];
}

function scanOf(table: Table, binder: Binder): ScanNode {
  const { name, fields, eventTime } = table;
  const connector = binder.connectors.refOf(table.connector);
  const metadata = metadataKeysOf(table);
  const output = [
    ...fields.map((field) => binder.columns.make(field.name, field.type)),
    ...metadata.map((key) => {
      const type = connector.metadata.get(key);
      assert(type !== undefined, 'metadata keys are checked when a table is declared');
      return binder.columns.make(key, type);
    }),
  ];
  const scan: ScanNode = { kind: 'scan', table: name, connector, wanted: [...fields.keys()], metadata, output };
  if (eventTime === undefined) return scan;
  const { delayMs } = eventTime;
  const index = table.columns.findIndex((column) => column.name === eventTime.column);
  const time = declaredColumns(table, output, binder)[index].expr;
  return {
    ...scan,
    watermark: { time, delayMs },
    output: output.map((column) =>
      time.kind === 'column' && time.id === column.id ? { ...column, eventTime: { delayMs } } : column,
    ),
  };
}

/** The table's columns in their declared order, over its physical fields and then its metadata. */
function declaredColumns(table: Table, read: readonly PlanColumn[], binder: Binder): Computed[] {
  const keys = metadataKeysOf(table);
  const stored = new Map<string, Expr>(table.fields.map(({ name }, index) => [name, columnExpr(read[index])]));
  for (const column of table.columns) {
    if (column.kind !== 'metadata') continue;
    const source = read[table.fields.length + keys.indexOf(column.key)];
    const cast = castTo(columnExpr(source), column.type);
    const isLocalized =
      cast.kind === 'call' && source.type.kind === 'timestamp-ltz' && column.type.kind === 'timestamp';
    stored.set(column.name, isLocalized ? { ...cast, keepsOrder: true } : cast);
  }
  const items = table.columns.map((column) => {
    if (column.kind === 'computed') {
      const expr = Scope.of([], table.name).bindWith(column.expression, stored, binder);
      if (sizeOf(expr) > COMPUTED_SIZE_MAX) {
        throw scriptError(
          `\`${column.name}\` is too large once the computed columns in it are written out; compute it in a view`,
          column.expression.span,
        );
      }
      stored.set(column.name, expr);
    }
    const expr = stored.get(column.name);
    assert(expr !== undefined, 'every column is stored or computed');
    return { name: column.name, expr };
  });
  return computeAll(items, read, binder);
}

function sizeOf(expr: Expr): number {
  return expr.kind === 'call' ? expr.args.reduce((size, arg) => size + sizeOf(arg), 1) : 1;
}

/** The columns `validity_start` and `validity_end`, if there are both. */
export function validityColumns(columns: readonly PlanColumn[]): { time: Expr; end: Expr } | undefined {
  const [start, end] = ['validity_start', 'validity_end'].map((text) => findNamed({ text }, columns));
  return start && end && { time: columnExpr(start), end: columnExpr(end) };
}

export function versionsOf(
  { primaryKey, period, eventTime }: Pick<Table, 'primaryKey' | 'period' | 'eventTime'>,
  rows: PlanNode,
): Versions | undefined {
  const named = (name: string): Expr => columnExpr(rows.output.filter((column) => column.name === name)[0]);
  const validity = period ? { time: named(period.start), end: named(period.end) } : validityColumns(rows.output);
  const keys = primaryKey.map(named);
  if (validity !== undefined) return { rows, origin: 'table', keys, ...validity };
  return keys.length > 0 ? { rows, origin: 'table', keys, time: eventTime && named(eventTime.column) } : undefined;
}
