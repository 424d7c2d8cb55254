import { BATCH_ROWS_MAX } from '../connectors/program-rows.js';
import { Outlet } from '../connectors/outlet.js';
import type { PrintTo } from '../plan/assemble.js';
import type { Catalog } from '../plan/catalog.js';
import type { Query, Statement } from '../sql/ast.js';
import { type Batch, batchFromRows } from '../types/batch.js';
import type { Field } from '../types/data-type.js';
import { scriptError } from '../types/errors.js';
import type { Value } from '../types/value.js';
import type { Draft } from './builder/draft.js';
import { refuseUnknownOptions } from './known-options.js';
import { valuesOfRows } from './plain-rows.js';
import { LAUNCH, Result, RUN_OPTIONS, type RunOptions } from './result.js';

/** What a session and its tables share: the catalog, and the runs that are under way. */
export class Engine {
  readonly catalog: Catalog;
  readonly #defaults: RunOptions;
  readonly #running = new Set<{ stop(): Promise<void> }>();

  constructor(catalog: Catalog, defaults: RunOptions) {
    this.catalog = catalog;
    this.#defaults = checked(defaults);
  }

  /** Applies the statements, and plans their `INSERT`s and their last query as one run. */
  prepare<Row>(
    statements: readonly Statement[],
    overrides: RunOptions = {},
    amendments?: Draft['amendments'],
  ): Result<Row> {
    const options = { ...this.#defaults, ...checked(overrides) };
    const catalog = this.#amended(amendments);
    const outlet = new Outlet();
    let fields: readonly Field[] = [];
    const printTo: PrintTo = (_, printed) => {
      fields = printed;
      return outlet;
    };
    try {
      for (const statement of statements) catalog.apply(statement);
      const plan = catalog.plan({
        printTo: statements.some(({ kind }) => kind === 'query') ? printTo : undefined,
        durable: options.state !== undefined || options[LAUNCH] !== undefined,
        setsRowsAside: (options.rejects ?? options.onReject) !== undefined,
      });
      return new Result({ plan, catalog, outlet, fields, options, running: this.#running });
    } finally {
      catalog.discardPending();
    }
  }

  fieldsOf(query: Query, amendments: Draft['amendments']): Field[] {
    return this.#amended(amendments).fieldsOf(query);
  }

  insert(table: string, rows: Iterable<unknown>): void {
    const { name, fields, connector } = this.catalog.table(table);
    const { memory, capabilities } = connector;
    if (memory === undefined) {
      throw scriptError(`insert needs a table in memory, and ${name} is ${capabilities.description}; use insertInto`);
    }
    for (const batch of this.batchesOf(name, fields, rows)) memory.append(batch);
  }

  batchesOf(table: string, fields: readonly Field[], rows: Iterable<unknown>): Batch[] {
    if (typeof rows !== 'object' || rows === null || !(Symbol.iterator in rows)) {
      throw scriptError(`the rows of ${table} must be an array or another iterable; put a single row in [ ]`);
    }
    const types = fields.map(({ type }) => type);
    const batches: Batch[] = [];
    const pending: Value[][] = [];
    for (const values of valuesOfRows(table, fields, rows, this.catalog.settings.timeZone)) {
      pending.push(values);
      if (pending.length === BATCH_ROWS_MAX) batches.push(batchFromRows(types, pending.splice(0)));
    }
    return [...batches, batchFromRows(types, pending)];
  }

  async stopAll(): Promise<void> {
    await Promise.all(Array.from(this.#running, (result) => result.stop()));
  }

  #amended(amendments: Draft['amendments'] = new Map()): Catalog {
    return [...amendments].reduce((catalog, [table, amendment]) => catalog.amended(table, amendment), this.catalog);
  }
}

function checked(options: RunOptions): RunOptions {
  refuseUnknownOptions(options, RUN_OPTIONS);
  const { mode = 'batch' } = options;
  if (mode !== 'batch' && mode !== 'stream') throw scriptError("`mode` is 'batch' or 'stream'");
  return options;
}
