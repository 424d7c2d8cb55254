import { POSITION, SPLIT_RANK } from '../../connectors/connector.js';
import { call } from '../../expr/call.js';
import { type Expr, literal } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import { startHiddenColumn, type Threaded, type Threading } from '../../operators/passes/hidden-column.js';
import { passed, project } from '../../operators/project/node.js';
import { type DataType, DOUBLE } from '../../types/data-type.js';
import type { ColumnMaker } from '../columns.js';
import type { ScanNode } from '../nodes.js';
import { definitionOf } from '../operators.js';

/** A column that no script names, which each row carries up from its source. */
export interface HiddenColumn {
  /** The metadata key to read. */
  readonly key: string;
  readonly type: DataType;
  /** Whether a source has the key. By default all do. */
  isIn?(scan: ScanNode): boolean;
  /** Its value in the `branch`th source from the left; `read` is absent where the source has no such metadata. */
  valueOf(read: Expr | undefined, branch: number): Expr;
}

export function withHiddenColumn(root: PlanNode, hidden: HiddenColumn, columns: ColumnMaker): Threaded {
  const { key: name, type } = hidden;
  let branches = 0;
  const threading: Threading = {
    name,
    type,
    isPosition: name === POSITION,
    makeColumn: (...column) => columns.make(...column),
    thread(node) {
      if (node.kind === 'scan' && hidden.isIn?.(node) === false) return startHiddenColumn(node, threading);
      return definitionOf(node).withHiddenColumn(node, threading);
    },
    start(source, shown, read) {
      const expr = hidden.valueOf(read, branches++);
      const isRead = expr.kind === 'column' && !shown.some(({ id }) => id === expr.id);
      const column = isRead ? { id: expr.id, name, type: expr.type } : columns.make(name, type);
      return { node: project(source, [...shown.map(passed), { column, expr }]), column };
    },
  };
  return threading.thread(root);
}

/** Orders the splits of all sources, with each branch of a `UNION ALL` after those to its left. */
export function withSplitRank(node: PlanNode, columns: ColumnMaker): Threaded {
  const valueOf = (read: Expr | undefined, branch: number): Expr => {
    const base = literal(branch * 2 ** 32, DOUBLE);
    return read === undefined ? base : branch === 0 ? read : call('+', [read, base]);
  };
  return withHiddenColumn(node, { key: SPLIT_RANK, type: DOUBLE, valueOf }, columns);
}

/** Orders the rows of a split. */
export function withPosition(node: PlanNode, columns: ColumnMaker): Threaded {
  return withHiddenColumn(
    node,
    { key: POSITION, type: DOUBLE, valueOf: (read) => read ?? literal(0, DOUBLE) },
    columns,
  );
}
