import { columnExpr, type Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import type { Computed } from '../../operators/project/node.js';
import type { Alias, CommonTable, Name, Query, Relation } from '../../sql/ast.js';
import { type AsofError, type Span, scriptError } from '../../types/errors.js';
import type { Definitions } from '../catalog/definitions.js';
import { columnWithId, eventTimeOf, isProcessingTime } from '../columns.js';
import { counted, refuseRepeats } from '../names.js';
import type { Planning } from './planning.js';
import { Scope } from './scope.js';

/** The place in a script where something is bound. Each construct has a file, and reaches the others through this. */
export interface Binder extends Planning {
  readonly definitions: Definitions;
  query(query: Query): Bound;
  relation(relation: Relation): From;
  /** With one more table of a `WITH` clause in sight. */
  with(table: CommonTable): Binder;
  /** At another statement of the script. */
  at(definitions: Definitions): Binder;
}

/** A query or a table, bound. */
export interface Bound {
  readonly node: PlanNode;
  /** The columns of `node` that the script sees, under the names that it gives them. */
  readonly columns: readonly PlanColumn[];
  readonly versions?: Versions;
}

/** A `FROM` clause or a part of one. Its `columns` are what `*` gives. */
export interface From extends Bound {
  readonly scope: Scope;
}

/** A relation as the versioned side of a join sees it: every version, whatever a plain `SELECT` would give. */
export interface Versions {
  /** Has the relation's columns, under the same ids, and all that the expressions here read. */
  readonly rows: PlanNode;
  /** A table's declaration, or `DISTINCT ON` and `ROW_NUMBER`. */
  readonly origin: 'table' | 'latest';
  /** Empty on a validity table with no primary key, and where one timeline serves all rows. */
  readonly keys: readonly Expr[];
  readonly time?: Expr;
  readonly end?: Expr;
  /** The filters of the views above the versioned table. A version that fails them still hides the one before it. */
  readonly visible?: Expr;
  /** The id of a `ROW_NUMBER` column that no filter has yet compared with 1. */
  readonly rank?: number;
  /** Set if the ordering does not make versions. */
  readonly problem?: () => AsofError;
}

export function unsupported(what: string, cure: string, span: Span | undefined): AsofError {
  return scriptError(`${what} is not supported; ${cure}`, span);
}

/** A new column for `expr`, which is an event time or a processing time if `expr` is. */
export function compute(name: string, expr: Expr, input: readonly PlanColumn[], planning: Planning): Computed {
  const column: PlanColumn = {
    ...planning.columns.make(name, expr.type),
    eventTime: eventTimeOf(expr, input, planning.settings.timeZone),
    processingTime: isProcessingTime(expr, input) || undefined,
  };
  return { column, expr };
}

/** The columns of a projection. One that is only passed on keeps its id, so that a key is known under any name. */
export function computeAll(
  items: readonly { readonly name: string; readonly expr: Expr }[],
  input: readonly PlanColumn[],
  planning: Planning,
): Computed[] {
  const taken = new Set<number>();
  return items.map(({ name, expr }) => {
    const source = expr.kind === 'column' && !taken.has(expr.id) ? columnWithId(input, expr.id) : undefined;
    if (source === undefined) return compute(name, expr, input, planning);
    taken.add(source.id);
    return { column: { ...source, name }, expr: columnExpr(source) };
  });
}

/** Applies a list such as the one in `AS t (a, b)`. */
export function renamed(columns: readonly PlanColumn[], names: readonly Name[] | undefined): readonly PlanColumn[] {
  if (names === undefined) return columns;
  if (names.length !== columns.length) {
    throw scriptError(
      `${counted(names.length, 'name')} for ${counted(columns.length, 'column')}; give one for each of ${columns.map(({ name }) => name).join(', ')}`,
      names[0]?.span,
    );
  }
  refuseRepeats(names);
  return columns.map((column, index) => ({ ...column, name: names[index].text }));
}

export function aliased(bound: Bound, table: string | undefined, alias: Alias | undefined): From {
  const columns = renamed(bound.columns, alias?.columns);
  const name = alias?.name ?? (table === undefined ? undefined : { text: table });
  return { ...bound, columns, scope: Scope.of(columns, table, name) };
}
