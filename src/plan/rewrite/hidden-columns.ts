import { POSITION, SPLIT_RANK } from '../../connectors/connector.js';
import { call } from '../../expr/call.js';
import { castTo } from '../../expr/coercion.js';
import { columnExpr, type Expr, literal } from '../../expr/expression.js';
import { isPreserved, otherSide } from '../../operators/join/join-rules.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { computedOf, passed, project } from '../../operators/project/node.js';
import { type DataType, DOUBLE, INT } from '../../types/data-type.js';
import type { ColumnMaker } from '../columns.js';
import type { ScanNode } from '../nodes.js';
import { type ByKind, dispatch, type NodeOf } from '../tree.js';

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

/** A node whose last column is the hidden one. */
export interface Threaded {
  readonly node: PlanNode;
  readonly column: PlanColumn;
}

interface Threading {
  readonly hidden: HiddenColumn;
  readonly columns: ColumnMaker;
  branches: number;
}

export function withHiddenColumn(node: PlanNode, hidden: HiddenColumn, columns: ColumnMaker): Threaded {
  return thread(node, { hidden, columns, branches: 0 });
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

function thread(node: PlanNode, threading: Threading): Threaded {
  return dispatch(THREAD, node, threading);
}

function atSource(
  source: PlanNode,
  shown: readonly PlanColumn[],
  read: Expr | undefined,
  threading: Threading,
): Threaded {
  const { hidden, columns } = threading;
  const expr = hidden.valueOf(read, threading.branches++);
  const isRead = expr.kind === 'column' && !shown.some(({ id }) => id === expr.id);
  const column = isRead ? { id: expr.id, name: hidden.key, type: expr.type } : columns.make(hidden.key, hidden.type);
  return { node: project(source, [...shown.map(passed), { column, expr }]), column };
}

/** For a node that makes each of its rows from one row of its input. */
function carry(
  node: NodeOf<'exchange' | 'filter' | 'limit' | 'unnest' | 'window' | 'sort' | 'over' | 'top-n' | 'temporal-join'>,
  threading: Threading,
): Threaded {
  const { node: input, column } = thread(node.input, threading);
  return { node: { ...node, input, output: [...node.output, column] }, column };
}

/** For a node whose rows come from no one row of a source. */
function startAnew(node: PlanNode, threading: Threading): Threaded {
  return atSource(node, node.output, undefined, threading);
}

/** The elements of a row's collection lie between its position and the next. */
const ELEMENT_STEP = 2 ** -16;

const THREAD: ByKind<Threading, Threaded> = {
  scan(node, threading) {
    const { key, type } = threading.hidden;
    if (threading.hidden.isIn?.(node) === false) return atSource(node, node.output, undefined, threading);
    const index = node.metadata.indexOf(key);
    if (index >= 0) return atSource(node, node.output, columnExpr(node.output[node.wanted.length + index]), threading);
    const read = threading.columns.make(key, node.connector.metadata.get(key) ?? type);
    const scan = { ...node, metadata: [...node.metadata, key], output: [...node.output, read] };
    return atSource(scan, node.output, columnExpr(read), threading);
  },
  values(node, threading) {
    if (threading.hidden.key !== POSITION) return startAnew(node, threading);
    const column = threading.columns.make(POSITION, DOUBLE);
    const rows = node.rows.map((row, index) => [...row, literal(index, DOUBLE)]);
    return atSource({ ...node, rows, output: [...node.output, column] }, node.output, columnExpr(column), threading);
  },
  process: startAnew,
  project(node, threading) {
    const { node: input, column } = thread(node.input, threading);
    return { node: project(input, [...computedOf(node), passed(column)]), column };
  },
  union(node, threading) {
    const inputs = node.inputs.map((input) => thread(input, threading).node);
    const column = threading.columns.make(threading.hidden.key, threading.hidden.type);
    return { node: { ...node, inputs, output: [...node.output, column] }, column };
  },
  filter: carry,
  limit: carry,
  exchange: carry,
  unnest(node, threading) {
    if (threading.hidden.key !== POSITION) return carry(node, threading);
    const ordinality = node.ordinality ?? threading.columns.make('$ordinality', INT);
    const carried = carry({ ...node, ordinality, output: [...new Set([...node.output, ordinality])] }, threading);
    const place = castTo(call('COALESCE', [columnExpr(ordinality), literal(0, INT)]), DOUBLE);
    const expr = call('+', [columnExpr(carried.column), call('*', [place, literal(ELEMENT_STEP, DOUBLE)])]);
    const column = threading.columns.make(POSITION, DOUBLE);
    return { node: project(carried.node, [...node.output.map(passed), { column, expr }]), column };
  },
  window: carry,
  aggregate: startAnew,
  changes: startAnew,
  capture: startAnew,
  join(node, threading) {
    const side = node.build === 0 && node.dues === undefined ? 1 : 0;
    const { node: input, column: own } = thread(node.inputs[side], threading);
    const inputs = side === 0 ? ([input, node.inputs[1]] as const) : ([node.inputs[0], input] as const);
    const joined = { ...node, inputs, output: [...node.output, own] };
    if (own.type.kind !== 'double' || !isPreserved(node.type, otherSide(side))) return { node: joined, column: own };
    const column = threading.columns.make(threading.hidden.key, own.type);
    const expr = call('COALESCE', [columnExpr(own), literal(0, DOUBLE)]);
    return { node: project(joined, [...node.output.map(passed), { column, expr }]), column };
  },
  sort: carry,
  over: carry,
  'top-n': carry,
  'temporal-join': carry,
};
