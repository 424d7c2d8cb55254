import { call } from '../../expr/call.js';
import { canAssign, castTo } from '../../expr/coercion.js';
import { columnExpr, type Expr, literal } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import { project } from '../../operators/project/node.js';
import type { Insert } from '../../sql/ast.js';
import { rowAt } from '../../types/batch.js';
import { formatType, STRING } from '../../types/data-type.js';
import { scriptError, type Span } from '../../types/errors.js';
import type { Value } from '../../types/value.js';
import type { Table, TableColumn } from '../catalog/definitions.js';
import { columnsNamed, counted, namesOf } from '../names.js';
import { publishedAs } from './aggregate.js';
import { type Binder, computeAll } from './binder.js';
import { Scope } from './scope.js';
import { bindCells, evaluateRows } from './values.js';

type Writable = Exclude<TableColumn, { kind: 'computed' }>;

function writableOf(table: Table): Writable[] {
  return table.columns.filter(
    (column): column is Writable => column.kind === 'physical' || (column.kind === 'metadata' && !column.virtual),
  );
}

export function writtenMetadataOf(table: Table): string[] {
  return writableOf(table).flatMap((column) => (column.kind === 'metadata' ? [column.key] : []));
}

/** The rows to write: the table's physical fields, and then {@link writtenMetadataOf}. */
export function bindInsert(insert: Insert, table: Table, binder: Binder): PlanNode {
  const { query } = insert;
  const fixed = partitionValuesOf(insert, table, binder);
  const targets = targetsOf(insert, table, fixed);
  const writable = writableOf(table);
  const written = [
    ...writable.filter(({ kind }) => kind === 'physical'),
    ...writable.filter(({ kind }) => kind !== 'physical'),
  ];

  const assign = (values: readonly Expr[], spanOf: (index: number) => Span | undefined): Expr[] => {
    if (values.length !== targets.length) {
      throw scriptError(
        `${table.name} takes ${counted(targets.length, 'column')} here (${namesOf(targets).join(', ')}) and the query gives ${values.length}; give one for each, or list those to fill: INSERT INTO ${table.name} (...)`,
        insert.table.span,
      );
    }
    return written.map((column) => {
      const index = targets.indexOf(column);
      const value =
        index < 0
          ? literal(fixed.get(column.name) ?? null, column.type)
          : assigned(values[index], column, table, spanOf(index));
      return column.kind === 'metadata'
        ? castTo(value, table.connector.capabilities.metadata.get(column.key) ?? column.type)
        : value;
    });
  };

  if (query.kind === 'values') {
    // Each cell goes straight to its column's type, and not through one that it shares with the other rows.
    const rows = bindCells(query, binder).map((row, at) => assign(row, (index) => query.rows[at].values[index].span));
    return {
      kind: 'values',
      rows,
      output: written.map(({ name }, index) => binder.columns.make(name, rows[0][index].type)),
    };
  }
  const bound = binder.query(query);
  const items = query.kind === 'select' && query.items.every(({ kind }) => kind !== 'star') ? query.items : [];
  const constants = bound.node.kind === 'project' ? bound.node : undefined;
  const values = bound.columns.map((column) => {
    const expr = constants?.exprs[constants.output.findIndex(({ id }) => id === column.id)];
    return expr?.kind === 'literal' ? expr : columnExpr(column);
  });
  const exprs = assign(values, (index) => items[index]?.span ?? insert.table.span);
  const columns = written.map(({ name }, index) => ({ name, expr: exprs[index] }));
  const named = bound.columns.map((column, index) => ({ ...column, name: targets[index].name }));
  return project(publishedAs(table.name, bound.node, named, binder), computeAll(columns, bound.columns, binder));
}

/** What the `PARTITION` clause gives to columns, by their names. */
export function partitionValuesOf({ partition = [] }: Insert, table: Table, binder: Binder): Map<string, Value> {
  const keys = partitionKeysOf(table);
  const columns = columnsNamed(
    partition.map(({ column }) => column),
    table.columns,
    table.name,
  );
  const values = new Map<string, Value>();
  for (const [index, { column: name, value }] of partition.entries()) {
    const column = columns[index];
    if (column.kind !== 'physical' || !keys.includes(column.name)) {
      const cure = keys.length > 0 ? `name ${keys.join(' or ')}` : `add PARTITIONED BY (${column.name}) to it`;
      throw scriptError(`${table.name} is not partitioned by \`${column.name}\`; ${cure}`, name.span);
    }
    if (value === undefined) continue;
    const rows = [[assigned(Scope.EMPTY.bind(value, binder), column, table, value.span)]];
    const output = [binder.columns.make(column.name, column.type)];
    values.set(column.name, rowAt(evaluateRows({ kind: 'values', rows, output }, binder), [column.type], 0)[0]);
  }
  return values;
}

export function partitionKeysOf({ statement, fields, name }: Table): string[] {
  return namesOf(columnsNamed(statement?.partitionedBy ?? [], fields, name));
}

function targetsOf(
  { columns: names, table: tableName }: Insert,
  table: Table,
  fixed: ReadonlyMap<string, Value>,
): Writable[] {
  const writable = writableOf(table).filter(({ name }) => !fixed.has(name));
  if (names === undefined) return writable;
  const targets = columnsNamed(names, table.columns, table.name).map((column, index) => {
    const target = writable.find((each) => each === column);
    if (target !== undefined) return target;
    if (fixed.has(column.name))
      throw scriptError(`\`${column.name}\` has its value from PARTITION; leave it out here`, names[index].span);
    const reason = column.kind === 'computed' ? 'computed' : 'VIRTUAL';
    throw scriptError(`\`${column.name}\` is ${reason} and takes no values; leave it out`, names[index].span);
  });
  const missing = writable.find((column) => column.notNull && !targets.includes(column));
  if (missing === undefined) return targets;
  throw scriptError(`\`${missing.name}\` of ${table.name} is NOT NULL; add it to the columns`, tableName.span);
}

function assigned(value: Expr, column: Writable, table: Table, span: Span | undefined): Expr {
  const place = `\`${column.name}\` of ${table.name}`;
  const isText = value.kind === 'literal' && value.type.kind === 'string';
  if (!isText && !canAssign(value.type, column.type)) {
    const type = formatType(column.type);
    throw scriptError(
      `${place} is ${type} and this is ${formatType(value.type)}; check the order of the columns, or write CAST(... AS ${type})`,
      span,
    );
  }
  const cast = castTo(value, column.type, span);
  if (!column.notNull || (cast.kind === 'literal' && cast.value !== null)) return cast;
  const problem = `${place} is NOT NULL and was given NULL; filter such rows out, or fill them in with COALESCE`;
  if (value.kind === 'literal' && value.value === null) throw scriptError(problem, span);
  return call('$NOT_NULL', [cast, literal(problem, STRING)], span);
}
