import { call } from '../../expr/call.js';
import { columnExpr, columnIdsOf, type Expr } from '../../expr/expression.js';
import type { PlanColumn } from '../../operators/node.js';
import type { MatchRules } from '../../operators/temporal-join/rules.js';
import type { Expression, Join, Name } from '../../sql/ast.js';
import { scriptError, type Span } from '../../types/errors.js';
import { columnsNamed, findNamed } from '../names.js';
import type { Binder, From } from './binder.js';
import type { Scope } from './scope.js';

type Comparison = '=' | MatchRules['comparison'];

/** One of the terms that `ON` joins with AND. */
export interface Term {
  /** Binding it is put off, as a term that becomes a key or the time has type rules and messages of its own. */
  condition(): Expr;
  /** Set if it compares the left side, or a constant, with the right side; turned so that it reads in that order. */
  readonly across?: Across;
}

export interface Across {
  readonly left: Expr;
  readonly operator: Comparison;
  readonly right: Expr;
  /** Set for `IS NOT DISTINCT FROM`. */
  readonly matchesNull?: boolean;
  readonly span?: Span;
}

export interface JoinTerms {
  readonly terms: readonly Term[];
  /** What the rest of the query sees. */
  readonly scope: Scope;
}

const TURNED: Readonly<Record<Comparison, Comparison>> = { '=': '=', '<': '>', '<=': '>=', '>': '<', '>=': '<=' };

export function bindJoinTerms(join: Join, left: From, right: From, binder: Binder): JoinTerms {
  const shared = join.natural ? sharedNames(left, right) : join.using;
  if (shared !== undefined) return usingTerms(shared, join.asof === true, left, right);
  if (join.on) binder.conditions.add(join.on);
  const scope = left.scope.beside(right.scope);
  const rightIds = new Set(right.node.output.map(({ id }) => id));
  const terms = (join.on ? split(join.on) : []).map(
    (term): Term => ({
      condition: () => scope.bindCondition(term, 'ON', binder),
      across: acrossOf(term, (operand) => scope.bind(operand, binder), rightIds),
    }),
  );
  return { terms, scope };
}

/** Whether the term compares the two sides, and not the right side with a constant. */
export function joinsSides(term: Term): term is Required<Term> {
  return term.across !== undefined && columnIdsOf(term.across.left).size > 0;
}

export function joinTypeOf({ type, right }: Join, what: string): MatchRules['type'] {
  if (type === 'inner' || type === 'left') return type;
  throw scriptError(
    `${what} gives each event at most one row, so it cannot be a ${type.toUpperCase()} join; put the events on the left, and write JOIN or LEFT JOIN with ON`,
    right.span,
  );
}

function split(condition: Expression): Expression[] {
  if (condition.kind === 'logical' && condition.operator === 'AND') return condition.operands.flatMap(split);
  if (condition.kind !== 'between' || condition.negated || condition.symmetric) return [condition];
  const { operand, low, high, span } = condition;
  return [
    { kind: 'binary', operator: '>=', left: operand, right: low, span },
    { kind: 'binary', operator: '<=', left: operand, right: high, span },
  ];
}

function acrossOf(term: Expression, bind: (operand: Expression) => Expr, rightIds: Set<number>): Across | undefined {
  if (term.kind !== 'binary') return undefined;
  const matchesNull = term.operator === 'IS NOT DISTINCT FROM';
  const written = matchesNull ? '=' : term.operator;
  if (!Object.hasOwn(TURNED, written)) return undefined;
  const operator = written as Comparison;
  const operands = [bind(term.left), bind(term.right)];
  const [first, second] = operands.map((operand) => {
    const ids = [...columnIdsOf(operand)];
    if (!ids.some((id) => rightIds.has(id))) return 'left';
    return ids.every((id) => rightIds.has(id)) ? 'right' : 'both';
  });
  const { span } = term;
  if (first === 'left' && second === 'right')
    return { left: operands[0], operator, right: operands[1], matchesNull, span };
  if (first !== 'right' || second !== 'left') return undefined;
  return { left: operands[1], operator: TURNED[operator], right: operands[0], matchesNull, span };
}

export function sharedNames(left: From, right: From): Name[] {
  return left.columns.map(({ name }) => ({ text: name })).filter((name) => findNamed(name, right.columns));
}

function usingTerms(names: readonly Name[], isAsof: boolean, left: From, right: From): JoinTerms {
  const leftColumns: PlanColumn[] = names.map((name) => left.scope.column(name));
  const rightColumns = columnsNamed(names, right.columns, right.scope.describe());
  const terms = names.map(({ span }, index): Term => {
    const operator: Comparison = isAsof && index === names.length - 1 ? '>=' : '=';
    const across = { left: columnExpr(leftColumns[index]), operator, right: columnExpr(rightColumns[index]), span };
    return { across, condition: () => call(operator, [across.left, across.right], span) };
  });
  // DuckDB leaves the shared columns where the left side has them, and Flink puts them first.
  const leftScope = isAsof ? left.scope : left.scope.leadingWith(leftColumns);
  return { terms, scope: leftScope.beside(right.scope, rightColumns) };
}

/** So that joins which list the same equalities in another order share their state. */
export function inColumnOrder(terms: readonly Required<Term>[]): Required<Term>[] {
  const firstId = ({ across }: Required<Term>): number => Math.min(...columnIdsOf(across.right));
  return terms.toSorted((a, b) => firstId(a) - firstId(b));
}
