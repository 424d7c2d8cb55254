import type { Connector } from '../connectors/connector.js';
import type { AddColumn, CreateTable, Drop, Insert, Name, Query, Statement } from '../sql/ast.js';
import type { Field } from '../types/data-type.js';
import { scriptError } from '../types/errors.js';
import { assemblePlan, fieldsOf, type PrintTo, type Work } from './assemble.js';
import { createBinder } from './bind/bind.js';
import type { Binder } from './bind/binder.js';
import { bindInsert } from './bind/insert.js';
import { bindTable } from './bind/scan.js';
import { evaluateRows } from './bind/values.js';
import { EMPTY_AGENDA, printedOf } from './catalog/agenda.js';
import { CreatedFunctions } from './catalog/created-functions.js';
import {
  definitionNamed,
  type Definitions,
  definitionToDrop,
  isToCreate,
  type Table,
  tableNamed,
  type View,
  withDefinition,
} from './catalog/definitions.js';
import { ScriptModules } from './catalog/modules.js';
import { checkHints } from './catalog/hints.js';
import { inputFor, type Inputs, refuseUnusedInputs } from './catalog/inputs.js';
import { inherit } from './catalog/like.js';
import type { ProcessorDefinition } from './catalog/processor.js';
import { type RegisteredTable, registeredTable } from './catalog/registered-table.js';
import { SessionConnectors } from './catalog/session-connectors.js';
import { SessionSettings } from './catalog/session-settings.js';
import { selectAllOf, withColumn, withQueryColumns } from './catalog/statements.js';
import type { TableTiming } from './catalog/table-timing.js';
import { declareTable, type TableContext } from './catalog/table.js';
import { checkTimes, timed } from './catalog/timing.js';
import { Variables } from './catalog/variables.js';
import { namesOf, refuseRepeats } from './names.js';
import type { Plan } from './plan.js';
import type { BackendType, Settings } from './settings.js';

export interface CatalogOptions {
  /** What the paths in a script are relative to. */
  readonly baseDir: string;
  /** Those that a script may choose for its state. */
  readonly backends?: readonly BackendType[];
  /** For `${NAME}`. */
  readonly variables?: ReadonlyMap<string, string>;
  readonly inputs?: Inputs;
  /** Whether only one plan is made, so that nothing reads the tables in memory after it. */
  readonly singleRun?: boolean;
  /** Gives what stands in for the connector of a declared table, as in a test. */
  readonly substitute?: TableContext['substitute'];
  readonly kafkaToken?: TableContext['kafkaToken'];
}

export interface PlanOptions {
  /** A table, a view or a query. {@link printedOf} has the default. */
  readonly print?: string | Query;
  /** Without it nothing is printed. */
  readonly printTo?: PrintTo;
  /** Whether dimensions store all their columns, for those who query the state. */
  readonly keepsDimensionColumns?: boolean;
  /** Whether state outlasts the run. Dimensions and waiting events then keep all columns, for the script's next edit. */
  readonly durable?: boolean;
  /** Whether rows are set aside. Those that a window may find late then keep all their columns. */
  readonly setsRowsAside?: boolean;
}

/**
 * The tables, views and settings of a script or a session. Each statement is checked as it is applied; `INSERT`s and
 * the last `SELECT` then wait for {@link Catalog.plan}.
 */
export class Catalog {
  readonly modules: ScriptModules;
  readonly connectors: SessionConnectors;
  readonly variables: Variables;
  readonly #options: CatalogOptions;
  readonly #settings: SessionSettings;
  #functions = new CreatedFunctions();
  #definitions: Definitions = [];
  #agenda = EMPTY_AGENDA;

  constructor(options: CatalogOptions) {
    this.#options = options;
    this.modules = new ScriptModules(options.baseDir);
    this.connectors = new SessionConnectors(this.modules);
    this.variables = new Variables(options.variables);
    this.#settings = new SessionSettings(this.variables, options.baseDir, options.backends ?? []);
  }

  get settings(): Settings {
    return this.#settings.values;
  }

  /** A statement that is refused changes nothing. */
  apply(statement: Statement): void {
    const [definitions, agenda] = [this.#definitions, this.#agenda];
    try {
      this.#apply(statement);
    } catch (error) {
      [this.#definitions, this.#agenda] = [definitions, agenda];
      throw error;
    }
  }

  createFunction(name: Name, definition: unknown, replaces = false): void {
    this.#functions.create(name, definition, replaces);
  }

  register(table: RegisteredTable): void {
    isToCreate({ name: { text: table.name } }, this.#definitions);
    this.#defineTable(registeredTable(table));
  }

  /** Gives a table another connector. As with `--input`, its metadata columns are then read like any others. */
  bind(name: string, connect: (table: Pick<Table, 'name' | 'fields'>) => Connector): void {
    const declared = tableNamed({ text: name }, this.#definitions);
    const { statement, history } = declared;
    const context = {
      baseDir: this.#options.baseDir,
      connectors: this.connectors,
      variables: this.variables,
      input: undefined,
    };
    const table = statement ? declareTable({ ...statement, options: undefined }, context) : declared;
    this.#defineTable({ ...table, history, connector: connect(table), append: undefined });
  }

  /** Adds a view whose rows come from a user's processor. */
  defineProcessor(body: ProcessorDefinition): void {
    const name = { text: body.program.name, quoted: true };
    isToCreate({ name }, this.#definitions);
    refuseRepeats(body.fields.map((field) => ({ text: field.name })));
    this.#createView({ kind: 'view', name: name.text, body }, name);
  }

  table(name: string): Pick<Table, 'name' | 'columns' | 'fields' | 'connector' | 'primaryKey' | 'eventTime'> {
    return tableNamed({ text: name }, this.#definitions);
  }

  /** The tables in memory that have no rows, and no `INSERT` that waits to give them any. */
  unboundTables(): string[] {
    const isUnbound = ({ connector, inserts }: Table): boolean =>
      connector.memory?.isEmpty === true && inserts.length === 0;
    return namesOf(this.#definitions.filter((each) => each.kind === 'table' && isUnbound(each)));
  }

  /** The columns of a table, a view or a query. */
  fieldsOf(source: string | Query): Field[] {
    return fieldsOf(this.#binder().query(queryOf(source)));
  }

  /** The event time of a table or a view, if it has one. */
  eventTimeOf(name: string): TableTiming['eventTime'] {
    const column = this.#binder()
      .query(queryOf(name))
      .columns.find(({ eventTime }) => eventTime !== undefined);
    return column?.eventTime && { column: column.name, delayMs: column.eventTime.delayMs };
  }

  /** A copy for one query, in which a table has another event time or key. */
  amended(name: string, timing: TableTiming): Catalog {
    const copy = new Catalog(this.#options);
    copy.#definitions = this.#definitions;
    copy.#functions = this.#functions;
    copy.#settings.copyFrom(this.#settings);
    copy.#defineTable(timed(tableNamed({ text: name }, this.#definitions), timing));
    return copy;
  }

  /** Plans the statements that wait, and forgets them. */
  plan({ print, printTo, keepsDimensionColumns = false, durable = false, setsRowsAside }: PlanOptions = {}): Plan {
    try {
      refuseUnusedInputs(this.#options.inputs, this.#definitions);
      const printed = printTo && printedOf(this.#agenda, print, this.#definitions);
      const work: Work = {
        inserts: this.#agenda.inserts,
        printed: printTo && printed && { ...printed, to: printTo },
        settings: this.settings,
        functions: this.#functions.byName,
        variables: this.variables,
        kept: {
          ofDimensions: keepsDimensionColumns || durable || this.settings.backend.isShared,
          ofEvents: durable,
          ofLateRows: setsRowsAside,
        },
        durable,
        keepsMemoryTables: !this.#options.singleRun,
      };
      return {
        ...assemblePlan(work),
        forQueries: () => assemblePlan({ ...work, kept: { ...work.kept, ofDimensions: true } }),
      };
    } finally {
      this.discardPending();
    }
  }

  discardPending(): void {
    this.#agenda = EMPTY_AGENDA;
    this.#definitions = this.#definitions.map((each) => (each.kind === 'table' ? { ...each, inserts: [] } : each));
  }

  #apply(statement: Statement): void {
    checkHints(statement.hints);
    switch (statement.kind) {
      case 'create-table':
        if (isToCreate(statement, this.#definitions)) this.#createTable(statement);
        return;
      case 'create-view': {
        const { name, columns, query: body } = statement;
        if (isToCreate(statement, this.#definitions))
          this.#createView({ kind: 'view', name: name.text, columns, body }, name);
        return;
      }
      case 'distinct':
        isToCreate(statement, this.#definitions);
        return this.#createView({ kind: 'view', name: statement.name.text, body: statement }, statement.name);
      case 'add-column':
        return this.#addColumn(statement);
      case 'drop':
        return statement.what === 'function' ? this.#functions.drop(statement) : this.#drop(statement);
      case 'set':
        return this.#settings.set(statement.entry);
      case 'reset':
        return this.#settings.reset(statement.key);
      case 'insert':
        return this.#insert(statement);
      case 'statement-set':
        // Checked first, as rows that are added to a table in memory cannot be taken back.
        for (const insert of statement.inserts)
          bindInsert(insert, tableNamed(insert.table, this.#definitions), this.#binder());
        for (const insert of statement.inserts) this.#insert(insert);
        return;
      case 'query':
        this.#binder().query(statement.query);
        this.#agenda = { ...this.#agenda, lastQuery: { statement: statement.query, definitions: this.#definitions } };
        return;
      case 'create-function':
        if (statement.ifNotExists && this.#functions.has(statement.name)) return;
        return this.createFunction(statement.name, this.modules.definitionOf(statement), statement.orReplace);
    }
  }

  #binder(definitions = this.#definitions): Binder {
    return createBinder(definitions, this.settings, this.#functions.byName);
  }

  #createTable(written: CreateTable): void {
    const { name, like, query } = written;
    let statement = query ? withQueryColumns(written, this.fieldsOf(query)) : written;
    if (like !== undefined) {
      const base = tableNamed(like.table, this.#definitions).statement;
      if (base === undefined)
        throw scriptError('LIKE copies a CREATE TABLE, and this table has none; list the columns', like.span);
      statement = inherit(statement, like, base);
    }
    const input = inputFor(name, this.#options.inputs);
    const { baseDir, substitute, kafkaToken } = this.#options;
    this.#defineTable(
      declareTable(statement, {
        baseDir,
        connectors: this.connectors,
        variables: this.variables,
        input,
        substitute,
        kafkaToken,
      }),
    );
    this.#agenda = { ...this.#agenda, lastDefined: name };
    if (query)
      this.#insert({
        kind: 'insert',
        table: name,
        query,
        columns: this.fieldsOf(query).map((field) => ({ text: field.name })),
      });
  }

  #defineTable(table: Table): void {
    checkTimes(table, bindTable(table, this.#binder()).columns);
    this.#definitions = withDefinition(this.#definitions, table);
  }

  #createView(view: View, name: Name): void {
    const definitions = withDefinition(this.#definitions, view);
    this.#binder(definitions).query(selectAllOf(name));
    this.#definitions = definitions;
    this.#agenda = { ...this.#agenda, lastDefined: name };
  }

  #addColumn(statement: AddColumn): void {
    const view = definitionNamed(statement.table, this.#definitions);
    if (view.kind === 'table') {
      throw scriptError(
        `${view.name} is a table; add \`${statement.column.text} AS ...\` to its columns`,
        statement.table.span,
      );
    }
    refuseRepeats([...this.fieldsOf(view.name).map(({ name }) => ({ text: name })), statement.column]);
    this.#createView(withColumn(view, statement), statement.table);
  }

  #drop(statement: Drop): void {
    const dropped = definitionToDrop(statement, this.#definitions);
    this.#definitions = this.#definitions.filter((each) => each !== dropped);
    if (dropped && this.#agenda.lastDefined?.text === dropped.name)
      this.#agenda = { ...this.#agenda, lastDefined: undefined };
  }

  #insert(statement: Insert): void {
    const table = tableNamed(statement.table, this.#definitions);
    if (statement.overwrite && (table.append || !table.connector.capabilities.bounded)) {
      throw scriptError(`rows can only be added to ${table.name}; write INSERT INTO`, statement.table.span);
    }
    const rows = bindInsert(statement, table, this.#binder());
    if (table.append && rows.kind === 'values' && table.inserts.length === 0) {
      return table.append(evaluateRows(rows, this.#binder()));
    }
    const pending = { statement, definitions: this.#definitions };
    this.#agenda = { ...this.#agenda, inserts: [...this.#agenda.inserts, pending] };
    if (table.append)
      this.#definitions = withDefinition(this.#definitions, { ...table, inserts: [...table.inserts, pending] });
  }
}

function queryOf(source: string | Query): Query {
  return typeof source === 'string' ? selectAllOf({ text: source }) : source;
}
