import { isDeepStrictEqual } from 'node:util';
import { declareCustom } from '../../connectors/custom/connector.js';
import { Guard, shown } from '../../connectors/custom/guard.js';
import type { CustomConnector } from '../../connectors/custom/types.js';
import { objectsOf, type PlainRow } from '../../formats/objects.js';
import { batchFromRows } from '../../types/batch.js';
import type { Field } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { Options } from '../../types/options.js';
import type { MaybePromise } from '../../types/value.js';
import { fieldsOf, withKeyNotNull } from '../declaration.js';
import { valuesOfRows } from '../plain-rows.js';
import type { ConnectorFixture, FixtureTable } from './fixture.js';

/** One thing that the engine relies on. */
export interface Rule {
  readonly name: string;
  appliesTo(connector: CustomConnector): boolean;
  /** Throws if the connector breaks it. */
  test(trial: Trial): Promise<void>;
}

interface Closable {
  close?(): MaybePromise<unknown>;
}

const NAME = 'under-test';
const TABLE = 't';
const ROWS_MIN = 4;

/** A new table on which one rule is tried. */
export class Trial {
  readonly fields: readonly Field[];
  readonly primaryKey: readonly string[];
  /** The fixture's, with the values that a sink is given. */
  readonly rows: PlainRow[];
  readonly guard: Guard;
  readonly #fixture: ConnectorFixture;
  readonly #table: FixtureTable;
  readonly #stop = new AbortController();
  readonly #opened = new Set<Closable>();

  constructor(fixture: ConnectorFixture, table: FixtureTable) {
    this.#fixture = fixture;
    this.#table = table;
    this.guard = new Guard(NAME, { name: TABLE, options: Options.from(table.options) }, 'script');
    this.primaryKey = fixture.primaryKey ?? [];
    this.fields = withKeyNotNull(TABLE, fieldsOf(TABLE, fixture.schema), this.primaryKey);
    const rows = (this.rows = this.normalized(fixture.rows));
    const hasRepeats = rows.some((row, at) => rows.findIndex((other) => isDeepStrictEqual(other, row)) < at);
    if (rows.length < ROWS_MIN || hasRepeats)
      throw scriptError(`the fixture needs at least ${ROWS_MIN} rows, which all differ`);
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** Declares the table anew, as another process would. */
  connect(): CustomConnector {
    const { fields, primaryKey } = this;
    const options = Options.from(this.#table.options);
    const declaration = { name: TABLE, fields, primaryKey, partitionedBy: [], options, baseDir: process.cwd() };
    const custom = declareCustom(NAME, this.#fixture.connector, declaration);
    options.refuseUnknown();
    if (custom.source && !this.#table.add) throw scriptError('the connector has a source, so setUp must give `add`');
    if (custom.sink && !this.#table.stored) throw scriptError('the connector has a sink, so setUp must give `stored`');
    if (custom.changes && primaryKey.length === 0)
      throw scriptError('the connector has changes, so the fixture needs a `primaryKey`');
    return custom;
  }

  /** Opens a reader or a writer, which is closed at the end unless `close` has done that. */
  async open<T extends Closable>(open: (guard: Guard) => Promise<T>): Promise<T> {
    const opened = await open(this.guard);
    this.#opened.add(opened);
    return opened;
  }

  async close(opened: Closable): Promise<void> {
    if (this.#opened.delete(opened)) await opened.close?.();
  }

  async add(rows: readonly PlainRow[]): Promise<void> {
    await this.#table.add?.(rows.map((row) => ({ ...row })));
  }

  /** The rows as the engine would read them, with only these columns. */
  normalized(rows: readonly object[], columns: readonly string[] = this.fields.map(({ name }) => name)): PlainRow[] {
    const { fields } = this;
    const types = fields.map(({ type }) => type);
    const batch = batchFromRows(types, [...valuesOfRows(TABLE, fields, rows, 'UTC')]);
    return objectsOf(batch, fields).map((row) => Object.fromEntries(columns.map((name) => [name, row[name]])));
  }

  async expectStored(when: string, expected: readonly PlainRow[]): Promise<void> {
    expectRows(`${when} the table`, this.normalized((await this.#table.stored?.()) ?? []), expected);
  }

  async end(): Promise<void> {
    this.#stop.abort();
    for (const opened of this.#opened) await this.close(opened);
  }
}

/** The rows of `expected` that `actual` lacks, with repeats counted. */
export function missingFrom(actual: readonly PlainRow[], expected: readonly PlainRow[]): PlainRow[] {
  const unmatched = [...actual];
  return expected.filter((row) => {
    const at = unmatched.findIndex((other) => isDeepStrictEqual(other, row));
    if (at >= 0) unmatched.splice(at, 1);
    return at < 0;
  });
}

/** In any order. `subject` begins the sentence that says how they differ. */
export function expectRows(subject: string, actual: readonly PlainRow[], expected: readonly PlainRow[]): void {
  const [missing, extra] = [missingFrom(actual, expected), missingFrom(expected, actual)];
  if (missing.length > 0) throw new Error(`${subject} lacks ${shown(missing)}`);
  if (extra.length > 0) throw new Error(`${subject} has too many rows: ${shown(extra)}`);
}
