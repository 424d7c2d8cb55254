// A subquery inside an expression is summed up in one row for each value of what ties it to the outer query, and that
// is left-joined to the outer rows. So none is lost or repeated, and they keep their order and their event time.

import { call } from '../../expr/call.js';
import { columnExpr, type Expr, literal } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import { passed, project } from '../../operators/project/node.js';
import type { Expression, InExpression, Query, Subquery } from '../../sql/ast.js';
import { BIGINT, BOOLEAN } from '../../types/data-type.js';
import { type AsofError, scriptError, type Span } from '../../types/errors.js';
import { untimed } from '../columns.js';
import { counted } from '../names.js';
import { isBounded, tableOf } from '../tree.js';
import { aggregateOf } from './aggregate.js';
import { builtInAggregate } from './aggregate-call.js';
import { type Binder, type From, unsupported } from './binder.js';
import { type Correlation, correlationOf, writtenTerms } from './correlation.js';
import { joinOf } from './join-plan.js';
import { finalRows } from './updating.js';
import { walk } from './walk.js';

const [TRUE, FALSE, UNKNOWN] = [true, false, null].map((value) => literal(value, BOOLEAN));
const ZERO = literal(0, BIGINT);

/** Joins each subquery in `syntax` to the rows; the scope then binds them. `filter` is the `WHERE` among the syntax. */
export function withSubqueries(given: From, syntax: unknown, binder: Binder, filter?: Expression): From {
  let from = given;
  walk(syntax, (node) => {
    if (from.scope.hasBound(node)) return true;
    const subquery = node.kind === 'in' && node.list.length === 1 ? node.list[0] : node;
    if (subquery.kind !== 'subquery' || (node !== subquery && subquery.exists)) return false;
    if (node.kind === 'in') from = withSubqueries(from, node.operand, binder);
    const joined = new JoinedSubquery(from, subquery, binder);
    const onlyTrueCounts = writtenTerms(filter).includes(node);
    const expr =
      node.kind === 'in' ? joined.holds(node, onlyTrueCounts) : subquery.exists ? joined.exists() : joined.value();
    const problem = (): AsofError =>
      scriptError(
        'a view with a subquery inside an expression is not versioned; apply DISTINCT ... ON after it',
        subquery.span,
      );
    from = {
      ...from,
      node: joined.node,
      scope: from.scope.withBound([[node, expr]]),
      versions: from.versions && { ...from.versions, problem },
    };
    return true;
  });
  return from;
}

/** One reading of a subquery. */
interface Reading {
  readonly node: PlanNode;
  readonly values: readonly Expr[];
  /** Each is an expression of the outer row, and one of these rows that must equal it. */
  readonly ties: readonly (readonly [Expr, Expr])[];
}

type Summary = (reading: Reading) => readonly (readonly [name: string, ...args: Expr[]])[];

/** Counts no further than 1, so that the further rows of a later run change nothing. */
const ANY_ROW: Summary = () => [['MAX', literal(1, BIGINT)]];

class JoinedSubquery {
  /** The outer rows, with all that has been joined to them. */
  node: PlanNode;
  readonly #outer: From;
  readonly #span: Span | undefined;
  readonly #binder: Binder;
  readonly #correlation: Correlation;

  constructor(outer: From, { query, span }: Subquery, binder: Binder) {
    this.node = outer.node;
    this.#outer = outer;
    this.#span = span;
    this.#binder = binder;
    this.#correlation = correlationOf(query, outer.scope, binder);
  }

  exists(): Expr {
    const reading = this.#read();
    if (this.#correlation.overNoRows) return TRUE;
    return call('>', [this.#join(reading, ANY_ROW).count, ZERO]);
  }

  value(): Expr {
    const summary: Summary = ({ values }) => [['COUNT'], ['FIRST_VALUE', ...this.#expectWidth(values, 1)]];
    const { count, results } = this.#join(this.#read(), summary);
    const value = call('$ONLY_ROW', [count, results[0]], this.#span);
    const { overNoRows } = this.#correlation;
    if (overNoRows === undefined) return value;
    const otherwise = this.#join(this.#read(overNoRows, []), summary).results[0];
    return call('CASE', [call('>', [count, ZERO]), value, otherwise]);
  }

  holds({ operand, negated }: InExpression, onlyTrueCounts: boolean): Expr {
    const isRow = operand.kind === 'call' && operand.name.text === 'ROW';
    const sought = (isRow ? operand.args : [operand]).map((part) => this.#outer.scope.bind(part, this.#binder));
    const tellsNull = negated || !onlyTrueCounts;
    if (sought.length > 1 && (tellsNull || this.#correlation.overNoRows)) {
      throw unsupported(
        'IN with several columns, other than as a term of WHERE,',
        'write EXISTS or NOT EXISTS',
        this.#span,
      );
    }
    const holds = this.#correlation.overNoRows
      ? call('=', [sought[0], this.value()], this.#span)
      : this.#isAmong(sought, tellsNull);
    return negated ? call('NOT', [holds]) : holds;
  }

  #isAmong(sought: readonly Expr[], tellsNull: boolean): Expr {
    const reading = this.#read();
    const values = this.#expectWidth(reading.values, sought.length);
    const ties = [...reading.ties, ...sought.map((part, index) => [part, values[index]] as const)];
    const isFound = call('>', [this.#join({ ...reading, ties }, ANY_ROW).count, ZERO]);
    if (!tellsNull) return isFound;
    const { count, results } = this.#join(this.#read(), (all) => [['COUNT'], ['COUNT', all.values[0]]]);
    const meetsNull = call('OR', [call('IS NULL', [sought[0]]), call('<', [results[0], count])]);
    return call('CASE', [isFound, TRUE, call('AND', [call('>', [count, ZERO]), meetsNull]), UNKNOWN, FALSE]);
  }

  #expectWidth(values: readonly Expr[], width: number): readonly Expr[] {
    if (values.length === width) return values;
    throw scriptError(
      `this subquery gives ${counted(values.length, 'column')}; select ${counted(width, 'column')} here`,
      this.#span,
    );
  }

  #read(query: Query = this.#correlation.query, outer = this.#correlation.outer): Reading {
    const bound = this.#binder.query(query);
    if (!isBounded(bound.node)) {
      throw scriptError(
        `a subquery inside an expression must come to an end, and ${tableOf(bound.node)} has none; put it in FROM and join it`,
        this.#span,
      );
    }
    const rows = finalRows(bound.node, this.#binder, 'a subquery', this.#span);
    const columns = bound.columns.map(columnExpr);
    const width = columns.length - outer.length;
    return {
      node: project(rows, rows.output.map(untimed).map(passed)),
      values: columns.slice(0, width),
      ties: outer.map((part, index) => [this.#outer.scope.bind(part, this.#binder), columns[width + index]]),
    };
  }

  /** Joins the aggregates of the rows that are tied to each outer row. The first counts them. */
  #join(reading: Reading, summary: Summary): { count: Expr; results: Expr[] } {
    // Grouped as they are compared, so that no two groups equal one value.
    const ties = reading.ties.map((sides) => {
      const equality = call('=', sides, this.#span);
      return equality.kind === 'call' && equality.name === '=' ? equality.args : sides;
    });
    const keys = ties.map(([, inner]) => ({ column: this.#binder.columns.make('key', inner.type), expr: inner }));
    const keyed = project(reading.node, [...reading.node.output.map(passed), ...keys]);
    const keyExprs = keys.map(({ column }) => columnExpr(column));
    const calls = summary(reading).map(([name, ...args]) => builtInAggregate(name, args, this.#span));
    const aggregate = aggregateOf(keyed, keyExprs, calls, this.#binder);
    const terms = ties.map(([outer], index) => call('=', [outer, keyExprs[index]], this.#span));
    this.node = joinOf('left', [this.node, aggregate], terms, this.#binder);
    const [count, ...results] = aggregate.calls.map(({ column }) => columnExpr(column));
    return { count: call('COALESCE', [count, ZERO]), results };
  }
}
