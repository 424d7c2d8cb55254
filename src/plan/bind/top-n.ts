import { conjunctsOf, type Expr } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import type { OverNode } from '../../operators/over/node.js';
import { computedOf } from '../../operators/project/node.js';
import type { TopNNode } from '../../operators/top-n/node.js';
import { scriptError } from '../../types/errors.js';
import { allNodes, mapInputs, tableOf } from '../tree.js';
import { allOf } from './conditions.js';
import { where } from './join-plan.js';
import type { Planning } from './planning.js';

/** A filter, which tells each `ROW_NUMBER` under it how many rows it can want. */
export function filterRows(input: PlanNode, condition: Expr, planning: Planning): PlanNode {
  let node = input;
  const rest = conjunctsOf(condition).filter((term) => {
    const limit = limitOf(term);
    const numbered = limit && numberingOf(node, limit.id);
    if (limit === undefined || numbered === undefined) return true;
    const step = limited(numbered, Math.max(1, limit.count));
    node = replaced(node, numbered, step);
    // With no filter to read it, the rank may go unused, and a row that only moves down is then no change.
    return !(step.kind === 'top-n' && limit.takesAll && limit.count >= 1);
  });
  return where(node, allOf(rest), planning);
}

/** The greatest value of a column that passes the term, and whether all from 1 up to it do. */
function limitOf(term: Expr): { id: number; count: number; takesAll: boolean } | undefined {
  if (term.kind !== 'call' || term.args.length < 2) return undefined;
  const isTurned = term.args[0].kind === 'literal' && term.name !== 'IN';
  const [column, ...others] = isTurned ? term.args.toReversed() : term.args;
  const values = others.map((arg) => (arg.kind === 'literal' && typeof arg.value === 'number' ? arg.value : Infinity));
  const greatest = values.reduce((a, b) => Math.max(a, b));
  const [below, upTo] = isTurned ? ['>', '>='] : ['<', '<='];
  if (column.kind !== 'column' || greatest === Infinity || ![below, upTo, '=', 'IN'].includes(term.name))
    return undefined;
  if (others.some(({ type }) => type.kind !== column.type.kind)) return undefined;
  return {
    id: column.id,
    count: term.name === below ? greatest - 1 : greatest,
    takesAll: greatest === 1 || term.name === below || term.name === upTo,
  };
}

/** The step that makes the column, if that is a `ROW_NUMBER` and only filters and projections lie between. */
function numberingOf(node: PlanNode, id: number): OverNode | TopNNode | undefined {
  if (node.kind === 'filter') return numberingOf(node.input, id);
  if (node.kind === 'top-n') return node.rank.id === id ? node : undefined;
  if (node.kind === 'project') {
    const source = computedOf(node).find(({ column }) => column.id === id)?.expr;
    return source?.kind === 'column' ? numberingOf(node.input, source.id) : undefined;
  }
  if (node.kind !== 'over') return undefined;
  const [call] = node.calls;
  return call.kind === 'number' && call.name === 'ROW_NUMBER' && call.column.id === id ? node : undefined;
}

function replaced(node: PlanNode, old: PlanNode, replacement: PlanNode): PlanNode {
  return node === old ? replacement : mapInputs(node, (input) => replaced(input, old, replacement));
}

/** Where no watermark makes the first rows final, they are an updating result, which a later run can put right. */
function limited(node: OverNode | TopNNode, count: number): PlanNode {
  if (node.kind === 'top-n') return { ...node, count: Math.min(node.count, count) };
  if (node.release !== undefined) return { ...node, best: Math.min(node.best ?? Infinity, count) };
  const { input, partitionBy, orderBy, ties, calls, output } = node;
  const rank = calls[0].column;
  return { kind: 'top-n', input, partitionBy, orderBy, ties, count, rank, retracts: false, bounded: true, output };
}

/** Each row of endless input could renumber all others. It shows only in the whole plan, as the filter may be far. */
export function refuseEndlessRanks(roots: readonly PlanNode[]): void {
  for (const node of allNodes(roots)) {
    if (node.kind !== 'top-n' || node.count < Infinity) continue;
    throw scriptError(
      `${tableOf(node)} has no end, so each new row could renumber all others; keep only the first rows, as with QUALIFY ROW_NUMBER() OVER (...) <= 10, or order by the event time, ascending`,
      node.span,
    );
  }
}
