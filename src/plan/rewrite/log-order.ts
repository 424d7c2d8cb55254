import { columnExpr, columnIdsOf, type Expr, replaceColumns } from '../../expr/expression.js';
import type { CaptureNode } from '../../operators/capture/node.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { computedOf } from '../../operators/project/node.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { CHANGE_TIME } from '../../types/change-event.js';
import { mapInputs } from '../tree.js';

/** A capture that a dimension takes row by row. */
interface Branch {
  readonly capture: CaptureNode;
  readonly isInUnion: boolean;
  /** An expression over the dimension's input, as one over the capture's columns. */
  overCapture(expr: Expr): Expr;
}

/** Makes a dimension keep the captured changes among its rows in the order of their log. */
export function followingLog(dimension: DimensionNode): DimensionNode {
  const { input, keys, time, end, splitRank } = dimension;
  const branches = branchesOf(input);
  if (branches.length === 0 || time === undefined || splitRank === undefined) return dimension;
  const joinedBy = (branch: Branch): PlanColumn[] => columnsRead(branch, keys);
  const [first] = branches;
  const [own, joined] = [first.capture.keys, joinedBy(first)];
  const isPrimaryKey = own.length === joined.length && own.every(({ id }) => joined.some((column) => column.id === id));
  const isByKey = !first.isInUnion && (isPrimaryKey || end !== undefined);
  // An interval says itself when it holds.
  if (!isByKey && end !== undefined) return dimension;

  const hasChangeTime = end === undefined && time.kind === 'call' && time.name === 'COALESCE' && time.args.length === 2;
  const ranked = (branch: Branch): CaptureNode => ({
    ...branch.capture,
    rank: columnsRead(branch, [splitRank]).at(0),
    start:
      hasChangeTime && columnOf(branch, time.args[0])?.name === CHANGE_TIME
        ? columnOf(branch, time.args[1])
        : undefined,
    ...(!isByKey && { joinedBy: joinedBy(branch) }),
  });
  const replaced = (node: PlanNode): PlanNode => {
    const branch = branches.find(({ capture }) => capture === node);
    return branch ? ranked(branch) : mapInputs(node, replaced);
  };
  return { ...dimension, input: replaced(input), followsLog: isByKey ? 'by-key' : 'by-row' };
}

function branchesOf(node: PlanNode): Branch[] {
  switch (node.kind) {
    case 'capture':
      return node.keys.length === 0 ? [] : [{ capture: node, isInUnion: false, overCapture: (expr) => expr }];
    case 'filter':
      return branchesOf(node.input);
    case 'project':
      return branchesUnder(node.input, new Map(computedOf(node).map(({ column, expr }) => [column.id, expr])));
    case 'union':
      return node.inputs
        .flatMap((input) =>
          branchesUnder(input, new Map(node.output.map(({ id }, at) => [id, columnExpr(input.output[at])]))),
        )
        .map((branch) => ({ ...branch, isInUnion: true }));
    default:
      return [];
  }
}

/** `values` has each column of the node above, by its id, as an expression over `input`. */
function branchesUnder(input: PlanNode, values: ReadonlyMap<number, Expr>): Branch[] {
  return branchesOf(input).map((branch) => ({
    ...branch,
    overCapture: (expr) => branch.overCapture(replaceColumns(expr, (column) => values.get(column.id) ?? column)),
  }));
}

function columnsRead(branch: Branch, exprs: readonly Expr[]): PlanColumn[] {
  const read = new Set(exprs.flatMap((expr) => [...columnIdsOf(branch.overCapture(expr))]));
  return branch.capture.output.filter(({ id }) => read.has(id));
}

/** The capture's column that the expression is, or is a cast of. */
function columnOf(branch: Branch, expr: Expr): PlanColumn | undefined {
  const own = withoutCasts(branch.overCapture(expr));
  return branch.capture.output.find(({ id }) => own.kind === 'column' && own.id === id);
}

function withoutCasts(expr: Expr): Expr {
  return expr.kind === 'call' && expr.name === 'CAST' ? withoutCasts(expr.args[0]) : expr;
}
