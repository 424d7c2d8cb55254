import type { ConnectorFactory } from '../../connectors/custom/types.js';
import type { MaybePromise } from '../../types/value.js';
import type { Schema } from '../schema.js';

/** What `checkConnector` needs to try a connector. */
export interface ConnectorFixture {
  readonly connector: ConnectorFactory;
  readonly schema: Schema;
  /** Needed if the connector has `changes`. */
  readonly primaryKey?: readonly string[];
  /** At least four rows that all differ. */
  readonly rows: readonly object[];
  /** Makes a new, empty table. It is called for each rule. */
  setUp(): MaybePromise<FixtureTable>;
  /** How long one rule may take. 10,000 by default. */
  readonly timeoutMs?: number;
}

export interface FixtureTable {
  /** The `WITH` clause, less `connector`. */
  readonly options: Readonly<Record<string, string>>;
  /** For a source: adds rows to the table, as whatever feeds it would. */
  add?(rows: Record<string, unknown>[]): MaybePromise<unknown>;
  /** For a sink: the rows that a reader of the table would see now, in any order. */
  stored?(): MaybePromise<readonly object[]>;
  tearDown?(): MaybePromise<unknown>;
}
