import type { Connector, TableDeclaration } from '../../connectors/connector.js';
import { connectorForFile, memoryConnector } from '../../connectors/registry.js';
import type { ColumnDefinition, CreateTable, Expression, Watermark } from '../../sql/ast.js';
import type { Field } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { type OptionEntry, Options } from '../../types/options.js';
import { didYouMean } from '../../types/suggest.js';
import { columnNamed, columnsNamed, matching, namesOf, refuseRepeats } from '../names.js';
import { readRetentionMs } from '../settings.js';
import type { HistoryOptions, Table, TableColumn } from './definitions.js';
import type { SessionConnectors } from './session-connectors.js';
import type { EventTime } from './table-timing.js';
import type { Variables } from './variables.js';

export interface TableContext {
  readonly baseDir: string;
  readonly connectors: SessionConnectors;
  readonly variables: Variables;
  /** The file that `--input` binds the table to. */
  readonly input: string | undefined;
  readonly kafkaToken?: TableDeclaration['kafkaToken'];
  readonly substitute?: (declaration: TableDeclaration, connector: Connector) => Connector | undefined;
}

/** Checks a `CREATE TABLE` as far as no expression must be bound, and makes its connector. */
export function declareTable(statement: CreateTable, context: TableContext): Table {
  const { columns, options = [] } = statement;
  refuseRepeats(columns.map((column) => column.name));
  refuseRepeats(options.map(({ name, nameSpan }) => ({ text: name, span: nameSpan })));
  const table = tableOf(statement, context, () => true);
  const { metadata } = table.connector.capabilities;
  const unknown = columns.filter((column) => column.kind === 'metadata').find(({ key }) => !metadata.has(key.text));
  if (unknown === undefined) return table;
  // A file that stands in for a topic, or a table in memory, holds such columns like any other.
  if (context.input !== undefined || table.append) return tableOf(statement, context, (key) => metadata.has(key));
  const cure = didYouMean(unknown.key.text, metadata.keys()) || '; remove METADATA';
  throw scriptError(`${table.name} has no metadata '${unknown.key.text}'${cure}`, unknown.key.span);
}

function tableOf(statement: CreateTable, context: TableContext, isMetadata: (key: string) => boolean): Table {
  const name = statement.name.text;
  const declared = statement.columns.map((column) => tableColumn(column, isMetadata));
  const keyColumns = columnsNamed(statement.primaryKey?.columns ?? [], declared, name);
  const derived = keyColumns.find((column) => column.kind !== 'physical');
  if (derived !== undefined) {
    throw scriptError(
      `the ${derived.kind} column \`${derived.name}\` cannot be in a primary key; version the table by it with \`versions := DISTINCT ${name} ON ${derived.name} ORDER BY ... DESC\``,
      statement.primaryKey?.span,
    );
  }
  const columns = declared.map((column) => (keyColumns.includes(column) ? { ...column, notNull: true } : column));
  const fields = columns.flatMap((column): Field[] =>
    column.kind === 'physical' ? [{ name: column.name, type: column.type, notNull: column.notNull }] : [],
  );
  const [start, end] = statement.period
    ? namesOf(columnsNamed([statement.period.start, statement.period.end], columns, name))
    : [];

  // `--input` replaces the connector, so the variables of its address and its secrets need no value.
  const entries = (statement.options ?? []).map((entry) =>
    context.variables.expand(entry, context.input === undefined || entry.name.startsWith('asof.')),
  );
  const options = new Options(entries, statement.name.span);
  const declaration: TableDeclaration = {
    name,
    fields,
    primaryKey: namesOf(keyColumns),
    partitionedBy: namesOf(columnsNamed(statement.partitionedBy ?? [], fields, name)),
    options,
    baseDir: context.baseDir,
    kafkaToken: context.kafkaToken,
    span: statement.name.span,
  };
  const own = context.variables.hidingSecrets(() => connect(declaration, context));
  const substitute = context.substitute?.(declaration, own.connector);
  const storage = substitute ? { ...own, connector: substitute, append: undefined } : own;
  return {
    kind: 'table',
    name,
    columns,
    fields,
    primaryKey: declaration.primaryKey,
    eventTime: statement.watermark && readWatermark(statement.watermark, columns, name),
    period: statement.period && { start, end },
    inserts: [],
    statement,
    ...storage,
    withOptions: storage.append
      ? undefined
      : (more) => declareTable({ ...statement, options: overlaid(statement.options ?? [], more) }, context),
  };
}

function overlaid(entries: readonly OptionEntry[], more: readonly OptionEntry[]): OptionEntry[] {
  return [...entries.filter((entry) => !more.some(({ name }) => name === entry.name)), ...more];
}

function connect(
  declaration: TableDeclaration,
  { input, connectors }: TableContext,
): Pick<Table, 'connector' | 'append' | 'history'> {
  const { options } = declaration;
  const history = readHistory(options);
  const isExternal = options.names().some((name) => !name.startsWith('asof.'));
  if (input === undefined && !isExternal) {
    options.refuseUnknown();
    const connector = memoryConnector();
    return { connector, history, append: (batch) => connector.memory?.append(batch) };
  }
  const connector = input === undefined ? connectors.create(declaration) : connectorForFile(declaration, input);
  options.refuseUnknown();
  return { connector, history };
}

export function readHistory(options: Options): HistoryOptions {
  return {
    retentionMs: readRetentionMs(options),
    versionsMax: options.integer('asof.history.max-versions', 1),
    waitsForWatermark: options.choice('asof.wait', ['auto', 'watermark']) === 'watermark',
  };
}

function tableColumn(column: ColumnDefinition, isMetadata: (key: string) => boolean): TableColumn {
  const name = column.name.text;
  if (column.kind === 'computed') return { kind: 'computed', name, expression: column.expression };
  const { type, notNull } = column;
  return column.kind === 'metadata' && isMetadata(column.key.text)
    ? { kind: 'metadata', name, type, notNull, key: column.key.text, virtual: column.virtual }
    : { kind: 'physical', name, type, notNull };
}

function readWatermark(watermark: Watermark, columns: readonly TableColumn[], table: string): EventTime {
  const column = columnNamed(watermark.column, columns, table);
  const isColumn = (operand: Expression): boolean =>
    operand.kind === 'reference' && operand.path.length === 1 && matching(operand.path[0], columns).includes(column);
  const { expression } = watermark;
  if (isColumn(expression)) return { column: column.name, delayMs: 0 };
  if (expression.kind === 'binary' && expression.operator === '-' && isColumn(expression.left)) {
    const delay = expression.right;
    if (delay.kind === 'interval' && delay.type === 'interval-day-time' && delay.value >= 0) {
      // Watermarks count whole milliseconds, and a longer delay makes no row late.
      return { column: column.name, delayMs: delay.value + (delay.nanos ? 1 : 0) };
    }
  }
  throw scriptError(
    `a watermark is its column less a fixed delay; write \`${column.name}\` or \`${column.name} - INTERVAL '5' SECOND\``,
    expression.span,
  );
}
