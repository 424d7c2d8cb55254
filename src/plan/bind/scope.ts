import { bindExpression } from '../../expr/bind.js';
import { castTo } from '../../expr/coercion.js';
import { columnExpr, type Expr, replaceColumns } from '../../expr/expression.js';
import type { PlanColumn } from '../../operators/node.js';
import { MATCH_FACTS } from '../../operators/temporal-join/match-facts.js';
import type { TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { Call, Expression, Name, StarItem } from '../../sql/ast.js';
import { BOOLEAN, formatType } from '../../types/data-type.js';
import { type AsofError, scriptError } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import { findNamed, matching, namesOf, noColumn } from '../names.js';
import type { Planning } from './planning.js';

/** One table, view or subquery of a `FROM` clause. */
interface Range {
  /** What the query calls it. */
  readonly alias: Name | undefined;
  /** The table or view that it reads. */
  readonly table: string | undefined;
  readonly columns: readonly PlanColumn[];
  /** Of the versioned side of a temporal join. */
  readonly facts?: TemporalJoinNode['facts'];
}

/** A column, and the names after it, which are fields. */
interface Resolved {
  readonly column: PlanColumn;
  readonly fields: readonly Name[];
}

type Intercept = (node: Expression) => Expr | undefined;

/** What names mean after `GROUP BY`. */
export interface Grouping {
  /** Binds the aggregates. */
  readonly intercept: Intercept;
  /** Puts the groups' keys in place of what computes them, and refuses any other column. */
  finish(expr: Expr, source: Expression | undefined): Expr;
}

/** The names that an expression can use. */
export class Scope {
  static readonly EMPTY = new Scope([], []);

  /** Those that need no qualifier, in the order of `*`. */
  readonly columns: readonly PlanColumn[];
  readonly #ranges: readonly Range[];
  readonly #grouping: Grouping | undefined;
  /** Pieces of syntax that steps of the plan have computed. */
  readonly #bound: ReadonlyMap<Expression, Expr>;

  private constructor(
    ranges: readonly Range[],
    columns: readonly PlanColumn[],
    grouping?: Grouping,
    bound: ReadonlyMap<Expression, Expr> = new Map(),
  ) {
    this.#bound = bound;
    this.#ranges = ranges;
    this.#grouping = grouping;
    this.columns = columns;
  }

  static of(columns: readonly PlanColumn[], table?: string, alias?: Name): Scope {
    return new Scope([{ alias, table, columns }], columns);
  }

  /** Of a scope with one range. */
  get alias(): string | undefined {
    return this.#ranges.length === 1 ? this.#ranges[0].alias?.text : undefined;
  }

  get table(): string | undefined {
    return this.#ranges.length === 1 ? this.#ranges[0].table : undefined;
  }

  /** For messages. */
  describe(): string {
    return [...new Set(this.#ranges.map(describeRange))].join(' or ');
  }

  /** Both sides of a join. The columns that `USING` has `merged` into the left side's need a qualifier. */
  beside(right: Scope, merged: readonly PlanColumn[] = []): Scope {
    for (const { alias } of right.#ranges) {
      if (alias === undefined || !this.#ranges.some((range) => range.alias?.text === alias.text)) continue;
      throw scriptError(`\`${alias.text}\` names two tables in this FROM; give one of them another alias`, alias.span);
    }
    const columns = [...this.columns, ...right.columns.filter((column) => !merged.includes(column))];
    return new Scope([...this.#ranges, ...right.#ranges], columns);
  }

  /** The same names, with these columns first in `*`. */
  leadingWith(first: readonly PlanColumn[]): Scope {
    return new Scope(this.#ranges, [...first, ...this.columns.filter((column) => !first.includes(column))]);
  }

  /** The same names for other columns. */
  mapColumns(change: (column: PlanColumn) => PlanColumn): Scope {
    const map = (columns: readonly PlanColumn[]): PlanColumn[] =>
      columns.map((column) => ({ ...change(column), name: column.name }));
    return new Scope(
      this.#ranges.map((range) => ({
        ...range,
        columns: map(range.columns),
        facts: range.facts?.map(({ fact, column }) => ({ fact, column: change(column) })),
      })),
      map(this.columns),
    );
  }

  /** The last range is the versioned side of a join, of which these can be asked. */
  withFacts(facts: TemporalJoinNode['facts']): Scope {
    const last = this.#ranges.length - 1;
    return new Scope(this.#ranges.with(last, { ...this.#ranges[last], facts }), this.columns);
  }

  grouped(grouping: Grouping): Scope {
    return new Scope(this.#ranges, this.columns, grouping, this.#bound);
  }

  withBound(bound: Iterable<readonly [Expression, Expr]>): Scope {
    return new Scope(this.#ranges, this.columns, this.#grouping, new Map([...this.#bound, ...bound]));
  }

  hasBound(node: Expression): boolean {
    return this.#bound.has(node);
  }

  /** Whether a path starts with one of these tables or columns. */
  knows([first, ...rest]: readonly Name[]): boolean {
    const columns = matching(first, this.columns);
    return rest.length === 0
      ? columns.length > 0
      : !!this.#range(first) || columns.some(({ type }) => type.kind === 'row');
  }

  /** `intercept` is offered every node first, and may bind it. */
  bind(expression: Expression, planning: Planning, intercept?: Intercept): Expr {
    const resolve = (path: readonly Name[]): { expr: Expr; rest: readonly Name[] } => {
      const { column, fields } = this.#resolve(path);
      return { expr: columnExpr(column), rest: fields };
    };
    const bind = (node: Expression): Expr => bindExpression(node, { resolve, intercept: offer });
    const offer = (node: Expression): Expr | undefined =>
      intercept?.(node) ??
      this.#bound.get(node) ??
      this.#grouping?.intercept(node) ??
      (node.kind === 'call' ? (this.#fact(node) ?? planning.call(node, bind)) : undefined);
    return this.#finish(bind(expression), expression);
  }

  /** With further names, each of which stands for an expression, unless a column has that name. */
  bindWith(
    expression: Expression,
    named: Iterable<readonly [string, Expr]>,
    planning: Planning,
    intercept?: Intercept,
  ): Expr {
    const extra = [...named].filter(([name]) => !this.columns.some((column) => column.name === name));
    // No column of a plan has a negative id.
    const standIns = extra.map(([name, { type }], index) => ({ id: ~index, name, type }));
    const bound = new Scope(this.#ranges, [...this.columns, ...standIns], this.#grouping, this.#bound).bind(
      expression,
      planning,
      intercept,
    );
    return replaceColumns(bound, (column) => (column.id < 0 ? extra[~column.id][1] : column));
  }

  bindCondition(expression: Expression, clause: string, planning: Planning): Expr {
    return asCondition(this.bind(expression, planning), clause, expression);
  }

  column(name: Name): PlanColumn {
    return this.#resolve([name]).column;
  }

  /** What `*`, `t.*` or `t.address.*` stands for. */
  expand({ qualifier, span }: StarItem, planning: Planning): { name: string; expr: Expr }[] {
    if (this.#ranges.length === 0) throw scriptError('`*` stands for the columns of a table; add FROM', span);
    const columns =
      qualifier.length === 0 ? this.columns : qualifier.length === 1 && this.#range(qualifier[0])?.columns;
    if (columns) return columns.map((column) => ({ name: column.name, expr: this.#finish(columnExpr(column)) }));
    if (qualifier.length === 1 && matching(qualifier[0], this.columns).length === 0) throw this.#noRange(qualifier[0]);
    const { type } = this.bind({ kind: 'reference', path: qualifier, span }, planning);
    if (type.kind !== 'row') throw scriptError(`this is ${formatType(type)}, which has no fields; remove \`.*\``, span);
    return type.fields.map(({ name }) => ({
      name,
      expr: this.bind({ kind: 'reference', path: [...qualifier, { text: name, quoted: true }], span }, planning),
    }));
  }

  /** `MATCH_REASON(alias)` and its like. */
  #fact({ name, args, span }: Call): Expr | undefined {
    const fact = MATCH_FACTS.find((each) => each === name.text.toUpperCase());
    if (fact === undefined) return undefined;
    const [argument] = args;
    const alias =
      args.length === 1 && argument.kind === 'reference' && argument.path.length === 1 ? argument.path[0] : undefined;
    const facts = alias && this.#range(alias)?.facts;
    if (facts === undefined) {
      const joined = this.#ranges.find((range) => range.facts !== undefined)?.alias;
      const cure = joined ? `write ${fact}(${joined.text})` : 'use it in the SELECT that has the join';
      throw scriptError(`${fact} takes the alias of the versioned side of a temporal or ASOF join; ${cure}`, span);
    }
    const column = facts.find((each) => each.fact === fact)?.column;
    if (column !== undefined) return columnExpr(column);
    throw scriptError(`${fact} needs versions with times, and this table has none; add a WATERMARK to it`, span);
  }

  #finish(expr: Expr, source?: Expression): Expr {
    return this.#grouping?.finish(expr, source) ?? expr;
  }

  #range(name: Name): Range | undefined {
    const named = this.#ranges.flatMap((range) => (range.alias ? [{ name: range.alias.text, range }] : []));
    return findNamed(name, named)?.range;
  }

  #resolve(path: readonly Name[]): Resolved {
    const [first, second] = path;
    const range = path.length > 1 ? this.#range(first) : undefined;
    const qualified = range && findNamed(second, range.columns);
    if (qualified) return { column: qualified, fields: path.slice(2) };

    const found = matching(first, this.columns);
    if (range && !found.some(({ type }) => type.kind === 'row'))
      throw noColumn(second, describeRange(range), range.columns);
    if (found.length === 1) return { column: found[0], fields: path.slice(1) };
    if (found.length > 1) {
      const choices = found.map((column) => `\`${this.#qualified(column)}\``).join(' or ');
      throw scriptError(`\`${first.text}\` is ambiguous; write ${choices}`, first.span);
    }
    if (this.#ranges.length === 0) {
      throw scriptError(
        `no column \`${first.text}\`, as no table is read here; text goes in single quotes`,
        first.span,
      );
    }
    throw path.length > 1 ? this.#noRange(first) : noColumn(first, this.describe(), this.columns);
  }

  #qualified({ id, name }: PlanColumn): string {
    const alias = this.#ranges.find(({ columns }) => columns.some((column) => column.id === id))?.alias;
    return alias ? `${alias.text}.${name}` : name;
  }

  #noRange({ text, span }: Name): AsofError {
    const alias = this.#ranges.find(({ table }) => table?.toLowerCase() === text.toLowerCase())?.alias;
    if (alias) return scriptError(`${text} goes by its alias here; write \`${alias.text}\``, span);
    const rows = namesOf(this.columns.filter(({ type }) => type.kind === 'row'));
    const names = [...this.#ranges.flatMap((range) => range.alias?.text ?? []), ...rows];
    return scriptError(`no table or alias \`${text}\` here${didYouMean(text, names)}`, span);
  }
}

export function asCondition(expr: Expr, clause: string, { span }: Expression): Expr {
  if (expr.type.kind === 'boolean' || expr.type.kind === 'null') return castTo(expr, BOOLEAN);
  throw scriptError(
    `${clause} takes a condition, and this is ${formatType(expr.type)}; compare it with something`,
    span,
  );
}

function describeRange({ table, alias }: Range): string {
  return table ?? alias?.text ?? 'the subquery';
}
