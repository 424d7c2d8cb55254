import { resolve } from 'node:path';
import { BACKENDS } from '../backends/registry.js';
import type { ConnectorFactory } from '../connectors/custom/types.js';
import type { KafkaTokenFunction } from '../connectors/kafka-token.js';
import type { Rows } from '../connectors/program-rows.js';
import { iterableConnector, memoryConnector } from '../connectors/registry.js';
import { Catalog } from '../plan/catalog.js';
import { parseScript } from '../sql/parse.js';
import { scriptError } from '../types/errors.js';
import { tableDraft } from './builder/draft.js';
import {
  checkSchema,
  type CreateTableOptions,
  createTableOf,
  entriesOf,
  fieldsOf,
  type TableOptions,
  timingOf,
  withKeyNotNull,
} from './declaration.js';
import { Engine } from './engine.js';
import {
  KAFKA_SINK_OPTIONS,
  KAFKA_SOURCE_OPTIONS,
  type KafkaSinkOptions,
  type KafkaSourceOptions,
  kafkaTableOptions,
} from './kafka.js';
import { refuseUnknownOptions } from './known-options.js';
import { declareProcessor, type UntypedProcessor } from './processor/declare.js';
import type { MultiProcessor } from './processor/types.js';
import { type Result, RUN_OPTIONS, type RunOptions } from './result.js';
import type { AnyRow, InputRow, RowOf, Schema } from './schema.js';
import { Table } from './table.js';
import type { AggregateFunction, ScalarFunction } from './functions.js';

/** The options of a run apply to every run of the session, unless it gives its own. */
export interface SessionOptions extends RunOptions {
  /** What the paths in SQL are relative to. By default the working folder. */
  readonly baseDir?: string;
  /** For `${NAME}` in string literals and option values. Only options fall back on the environment. */
  readonly variables?: Readonly<Record<string, string>>;
  /** `SET` keys. */
  readonly settings?: Readonly<Record<string, string>>;
  /** For each Kafka table whose `properties.sasl.mechanism` is OAUTHBEARER, and which names no source of tokens. */
  readonly kafkaToken?: KafkaTokenFunction;
}

export interface RowsOptions<Column extends string = string> extends TableOptions<Column> {
  /**
   * Whether the rows come to an end. By default an async iterable is taken to be endless, and any other is not. One
   * that a join looks up must say.
   */
  readonly bounded?: boolean;
}

const TABLE_OPTIONS = ['primaryKey', 'eventTime', 'delay', 'with'] as const;

/** Tables, views and settings, and the queries over them. */
export class Session {
  readonly #engine: Engine;

  private constructor(engine: Engine) {
    this.#engine = engine;
  }

  /** A session that runs in this process. */
  static embedded(options: SessionOptions = {}): Session {
    refuseUnknownOptions(options, ['baseDir', 'variables', 'settings', 'kafkaToken', ...RUN_OPTIONS]);
    const { baseDir = '.', variables = {}, settings = {}, kafkaToken, ...run } = options;
    if (kafkaToken !== undefined && typeof kafkaToken !== 'function')
      throw scriptError('`kafkaToken` must be a function that gives a token');
    const catalog = new Catalog({
      backends: BACKENDS,
      baseDir: resolve(baseDir),
      variables: new Map(Object.entries(variables)),
      kafkaToken,
    });
    for (const entry of entriesOf(settings)) catalog.apply({ kind: 'set', entry });
    return new Session(new Engine(catalog, run));
  }

  /**
   * Takes one statement or a whole script. Definitions hold at once, and a mistake throws at once. The `INSERT`s and
   * the last `SELECT` run when the result is awaited or iterated.
   */
  sql<Row = AnyRow>(text: string, options?: RunOptions): Result<Row> {
    if (typeof text !== 'string') throw scriptError('sql takes its statements as one string');
    return this.#engine.prepare(parseScript({ name: 'sql', text }, this.#engine.catalog.variables.fill), options);
  }

  /** A table or view of the session. A schema types the columns that it lists, and is checked against them. */
  table<Row = AnyRow>(name: string): Table<Row>;
  table<const S extends Schema>(name: string, schema: S): Table<RowOf<S>>;
  table(name: string, schema?: Schema): unknown {
    const { catalog } = this.#engine;
    const fields = catalog.fieldsOf(name);
    if (schema !== undefined) checkSchema(name, schema, fields);
    const names = fields.map((field) => field.name);
    return new Table(this.#engine, tableDraft(name, names, catalog.eventTimeOf(name)?.column));
  }

  /**
   * `CREATE TABLE`. With no connector among its options, the table lives in memory.
   *
   * @example
   * session.createTable('users', { id: 'BIGINT NOT NULL', tier: 'STRING', ts: 'TIMESTAMP(3)' }, {
   *   primaryKey: 'id',
   *   eventTime: 'ts',
   *   with: { connector: 'filesystem', path: 'users.csv', format: 'csv' },
   * });
   */
  createTable<const S extends Schema>(
    name: string,
    schema: S,
    options: CreateTableOptions<keyof S & string> = {},
  ): Table<RowOf<S>> {
    refuseUnknownOptions(options, [...TABLE_OPTIONS, 'partitionedBy']);
    this.#engine.prepare([createTableOf(name, schema, options)]);
    return this.table(name);
  }

  /**
   * A table of the program's own rows. An array is copied at once, into a table in memory. Any other iterable is read
   * as a run asks for rows; give a function that makes it, and the table can be read more than once.
   */
  fromRows<const S extends Schema>(
    name: string,
    schema: S,
    rows: Rows<NoInfer<InputRow<RowOf<S>>>> | (() => Rows<NoInfer<InputRow<RowOf<S>>>>),
    options: RowsOptions<keyof S & string> = {},
  ): Table<RowOf<S>> {
    refuseUnknownOptions(options, [...TABLE_OPTIONS, 'bounded']);
    const timing = timingOf(options);
    const fields = withKeyNotNull(name, fieldsOf(name, schema), timing.primaryKey);
    const connector =
      typeof rows === 'function' || isLazy(rows)
        ? iterableConnector({ name, fields, rows, bounded: options.bounded })
        : memoryConnector(this.#engine.batchesOf(name, fields, rows as Iterable<unknown>));
    this.#engine.catalog.register({ name, fields, connector, options: options.with, ...timing });
    return this.table(name);
  }

  /**
   * Has a table of `CREATE TABLE` read these rows from now on, in place of its connector. They are read as a run asks
   * for them, as in `fromRows`.
   */
  bind<Row = AnyRow>(
    name: string,
    rows: Rows<NoInfer<InputRow<Row>>> | (() => Rows<NoInfer<InputRow<Row>>>),
    options: Pick<RowsOptions, 'bounded'> = {},
  ): Table<Row> {
    refuseUnknownOptions(options, ['bounded']);
    if (typeof rows !== 'function' && !Array.isArray(rows) && !isLazy(rows)) {
      throw scriptError(`the rows of ${name} must be an array, another iterable, or a function that makes one`);
    }
    const { bounded } = options;
    this.#engine.catalog.bind(name, (table) =>
      iterableConnector({ name: table.name, fields: table.fields, rows, bounded }),
    );
    return this.table(name);
  }

  /**
   * A table that reads a Kafka topic.
   *
   * @example
   * session.registerKafkaSource('clicks', schema, { brokers: 'localhost:9092', topic: 'clicks', eventTime: 'ts' });
   */
  registerKafkaSource<const S extends Schema>(
    name: string,
    schema: S,
    options: KafkaSourceOptions<keyof S & string>,
  ): Table<RowOf<S>>;
  registerKafkaSource<const S extends Schema>(
    name: string,
    schema: S,
    brokers: string,
    topic: string,
    groupId?: string,
  ): Table<RowOf<S>>;
  registerKafkaSource(
    name: string,
    schema: Schema,
    brokers: string | KafkaSourceOptions,
    topic = '',
    groupId?: string,
  ): unknown {
    const options: KafkaSourceOptions = typeof brokers === 'string' ? { brokers, topic, groupId } : brokers;
    refuseUnknownOptions(options, [...TABLE_OPTIONS, ...KAFKA_SOURCE_OPTIONS]);
    return this.createTable(name, schema, kafkaTableOptions(name, options));
  }

  /** A table that `insertInto` writes to a Kafka topic. */
  registerKafkaSink<const S extends Schema>(
    name: string,
    schema: S,
    options: KafkaSinkOptions<keyof S & string>,
  ): Table<RowOf<S>> {
    refuseUnknownOptions(options, [...TABLE_OPTIONS, ...KAFKA_SINK_OPTIONS]);
    return this.createTable<S>(name, schema, kafkaTableOptions(name, options));
  }

  /**
   * Passes several tables through code of your own, merged by their event times. Its output is a table, which SQL knows
   * by `name`. For one input there is `table.process`.
   */
  process<Inputs extends Record<string, unknown>, const S extends Schema>(
    name: string,
    processor: { readonly inputs: { readonly [Name in keyof Inputs]: Table<Inputs[Name]> } } & MultiProcessor<
      NoInfer<Inputs>,
      S
    >,
  ): Table<RowOf<S>> {
    const inputs = Object.entries<unknown>(processor?.inputs ?? {});
    const drafts = new Map(inputs.map(([input, table]) => [input, Table.draftOf(this.#engine, table)]));
    return new Table(this.#engine, declareProcessor(this.#engine, name, drafts, processor as UntypedProcessor));
  }

  /** `CREATE FUNCTION`, for SQL and for the `sql` tag of the builder. */
  createFunction<const Parameters extends readonly string[], const Returns extends string>(
    name: string,
    definition: ScalarFunction<Parameters, Returns>,
  ): void {
    this.#engine.catalog.createFunction({ text: name }, definition);
  }

  /** The same for an aggregate function. */
  createAggregate<const Parameters extends readonly string[], const Returns extends string, State>(
    name: string,
    definition: AggregateFunction<Parameters, Returns, State>,
  ): void {
    this.#engine.catalog.createFunction({ text: name }, definition);
  }

  /**
   * Adds a connector of your own, which the tables that are created afterwards can name.
   *
   * @example
   * session.registerConnector('count', ({ options }) => {
   *   const last = options.integer('last') ?? 10;
   *   function* read(_: string, done = 0) {
   *     for (let n = done + 1; n <= last; n++) yield { rows: [{ n }], position: n };
   *   }
   *   return { location: 'numbers', source: { bounded: true, open: () => ({ read }) } };
   * });
   * session.sql(`CREATE TABLE t (n INT) WITH ('connector' = 'count', 'last' = '3')`);
   */
  registerConnector<Position = unknown, Transaction = unknown>(
    name: string,
    factory: ConnectorFactory<Position, Transaction>,
  ): void {
    this.#engine.catalog.connectors.register(name, factory);
  }

  /** Stops every run that is under way, and resolves when they have ended. */
  close(): Promise<void> {
    return this.#engine.stopAll();
  }
}

function isLazy(rows: unknown): boolean {
  if (typeof rows !== 'object' || rows === null || Array.isArray(rows)) return false;
  return Symbol.asyncIterator in rows || Symbol.iterator in rows;
}
