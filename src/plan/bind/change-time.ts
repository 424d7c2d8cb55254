import { call } from '../../expr/call.js';
import { castTo } from '../../expr/coercion.js';
import { columnExpr, type Expr, literal } from '../../expr/expression.js';
import type { PlanNode } from '../../operators/node.js';
import { CHANGE_TIME } from '../../types/change-event.js';
import { isMoment, timestampType } from '../../types/data-type.js';
import type { ColumnMaker } from '../columns.js';
import type { ScanNode } from '../nodes.js';
import { withHiddenColumn } from '../rewrite/hidden-columns.js';
import { sourcesOf } from '../tree.js';

const INSTANT = timestampType(3, 'timestamp-ltz');

/**
 * A delete ends its key at the time of the change. On a validity table it takes back the interval that it names, and
 * the time of the change serves only if it names none.
 */
export function withChangeTime(
  rows: PlanNode,
  time: Expr | undefined,
  columns: ColumnMaker,
  isValidity: boolean,
): { rows: PlanNode; time: Expr | undefined } {
  const isIn = ({ connector }: ScanNode): boolean => connector.metadata.has(CHANGE_TIME);
  if (time === undefined || !isMoment(time.type) || !sourcesOf(rows).some(isIn)) return { rows, time };
  const valueOf = (read: Expr | undefined): Expr => read ?? literal(null, INSTANT);
  const { node, column } = withHiddenColumn(rows, { key: CHANGE_TIME, type: INSTANT, isIn, valueOf }, columns);
  const changed = castTo(columnExpr(column), time.type);
  return { rows: node, time: call('COALESCE', isValidity ? [time, changed] : [changed, time]) };
}
