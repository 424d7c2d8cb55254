import type { Connector } from '../../connectors/connector.js';
import type { Field } from '../../types/data-type.js';
import { Options } from '../../types/options.js';
import { refuseRepeats } from '../names.js';
import type { Table } from './definitions.js';
import type { TableTiming } from './table-timing.js';
import { readHistory } from './table.js';
import { timed } from './timing.js';

/** A table that a program declares, with its connector ready made. */
export interface RegisteredTable extends TableTiming {
  readonly name: string;
  readonly fields: readonly Field[];
  readonly connector: Connector;
  /** The `asof.*` options of a `WITH` clause. */
  readonly options?: Readonly<Record<string, string>>;
}

export function registeredTable({ name, fields, connector, options = {}, ...timing }: RegisteredTable): Table {
  refuseRepeats(fields.map((field) => ({ text: field.name })));
  const own = Options.from(options);
  const history = readHistory(own);
  own.refuseUnknown();
  const columns = fields.map(({ name, type, notNull = false }) => ({ kind: 'physical', name, type, notNull }) as const);
  const { memory } = connector;
  const append: Table['append'] = memory && ((batch) => memory.append(batch));
  return timed(
    { kind: 'table', name, columns, fields, connector, primaryKey: [], history, append, inserts: [] },
    timing,
  );
}
