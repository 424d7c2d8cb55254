import type { PlanColumn } from '../../operators/node.js';
import { formatType, isMoment } from '../../types/data-type.js';
import { type Span, scriptError } from '../../types/errors.js';
import { columnNamed, columnsNamed, namesOf } from '../names.js';
import type { Table } from './definitions.js';
import type { TableTiming } from './table-timing.js';

export function timed(table: Table, { eventTime, primaryKey }: TableTiming): Table {
  const { columns, name } = table;
  if (eventTime && !(Number.isSafeInteger(eventTime.delayMs) && eventTime.delayMs >= 0)) {
    throw scriptError(`the watermark delay of ${name} is ${eventTime.delayMs}; give whole milliseconds, 0 or more`);
  }
  const time = eventTime && { ...eventTime, column: columnNamed({ text: eventTime.column }, columns, name).name };
  const keyNames = primaryKey?.map((text) => ({ text }));
  return {
    ...table,
    eventTime: time ?? table.eventTime,
    primaryKey: keyNames ? namesOf(columnsNamed(keyNames, columns, name)) : table.primaryKey,
  };
}

/** The columns that a table names as times must be times, which shows only once its computed columns are bound. */
export function checkTimes(
  { eventTime, period, statement }: Pick<Table, 'eventTime' | 'period' | 'statement'>,
  columns: readonly PlanColumn[],
): void {
  const check = (name: string | undefined, span: Span | undefined): void => {
    const column = columns.find((each) => each.name === name);
    if (column?.processingTime) {
      throw scriptError(`\`${name}\` is PROCTIME(), the time of reading; name a time that the rows carry`, span);
    }
    if (column === undefined || isMoment(column.type)) return;
    throw scriptError(
      `\`${name}\` is ${formatType(column.type)}, and a time is a DATE or a timestamp; declare it so, or compute one, as in \`event_time AS TO_TIMESTAMP_LTZ(${name}, 3)\``,
      span,
    );
  };
  check(eventTime?.column, statement?.watermark?.column.span);
  check(period?.start, statement?.period?.start.span);
  check(period?.end, statement?.period?.end.span);
}
