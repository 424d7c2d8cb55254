import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, QueryOptions } from 'cassandra-driver';
import { AsofError, scriptError } from '../../types/errors.js';
import { CONSISTENCY_CODES, createClient } from './client.js';
import { CassandraDown, explainFault, placeOf } from './faults.js';
import { type Tables, tablesOf } from './schema.js';
import type { CassandraSettings } from './settings.js';

export interface Statement {
  readonly query: string;
  readonly params: unknown[];
}

export interface SessionRole {
  /** `work` waits for as long as Cassandra is down. The others fail at once. */
  readonly role: 'work' | 'queries' | 'command';
  readonly warn?: (message: string) => void;
}

const RETRY_MS = { first: 50, most: 1000 };
const REMINDER_MS = 30_000;
const FETCH_ROWS = 5000;

/** One process's line to Cassandra: every statement is prepared, and only so many are under way. */
export class CassandraSession {
  readonly settings: CassandraSettings;
  readonly tables: Tables;
  readonly #role: SessionRole;
  readonly #options: QueryOptions;
  readonly #queue: (() => void)[] = [];
  #queueStart = 0;
  #underWay = 0;
  #connecting: Promise<Client> | undefined;
  #client: Client | undefined;
  #warnedAt: number | undefined;
  #givesUpAt = Infinity;
  #isClosed = false;

  constructor(settings: CassandraSettings, role: SessionRole) {
    if (settings.contactPoints.length === 0) {
      throw scriptError("state in Cassandra needs its address; add SET 'asof.cassandra.contact-points' = 'HOST:PORT';");
    }
    this.settings = settings;
    this.tables = tablesOf(settings);
    this.#role = role;
    const level = role.role === 'queries' ? settings.queryConsistency : settings.consistency;
    this.#options = {
      prepare: true,
      consistency: CONSISTENCY_CODES[level],
      serialConsistency: CONSISTENCY_CODES[level.startsWith('local') ? 'local_serial' : 'serial'],
      fetchSize: FETCH_ROWS,
    };
  }

  /** Known once a request has been answered. */
  get localNodeCount(): number {
    const hosts = this.#client?.hosts.values() ?? [];
    return hosts.filter(({ datacenter }) => datacenter === this.settings.localDatacenter).length;
  }

  /** All rows, fetched page by page. */
  async read<Row>(query: string, params: unknown[]): Promise<Row[]> {
    let rows: unknown[] = [];
    let pageState: string | undefined;
    do {
      const options = { ...this.#options, pageState };
      const page = await this.#request((client) => client.execute(query, params, options));
      rows = rows.length === 0 ? page.rows : rows.concat(page.rows);
      pageState = page.pageState ?? undefined;
    } while (pageState !== undefined);
    return rows as Row[];
  }

  /** Statements on one partition, which Cassandra applies as one. The timestamp is not the clock's. */
  async write(statements: Statement[], timestamp: number): Promise<void> {
    await this.#send(statements, { ...this.#options, timestamp });
  }

  /** Statements on one partition with an `IF`. Says whether they were applied. */
  async writeIf(...statements: Statement[]): Promise<boolean> {
    return (await this.#send(statements, this.#options)).wasApplied();
  }

  /** The driver waits until all nodes agree on the schema. */
  async define(statement: string): Promise<void> {
    await this.#request((client) => client.execute(statement, [], { readTimeout: 60_000 }));
  }

  /** From `ms` on, work that is waiting for Cassandra fails. */
  giveUpAfter(ms: number): void {
    this.#givesUpAt = Math.min(this.#givesUpAt, performance.now() + ms);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const client = await this.#connecting?.catch(() => undefined);
    await client?.shutdown();
  }

  #send(statements: Statement[], options: QueryOptions): Promise<{ wasApplied(): boolean }> {
    const [{ query, params }] = statements;
    return this.#request((client) =>
      statements.length === 1
        ? client.execute(query, params, options)
        : client.batch(statements, { ...options, logged: false }),
    );
  }

  async #request<T>(send: (client: Client) => Promise<T>): Promise<T> {
    if (this.#underWay < this.settings.requestsMax) this.#underWay++;
    else await new Promise<void>((resolve) => this.#queue.push(resolve));
    try {
      for (let pauseMs = RETRY_MS.first; ; pauseMs = Math.min(2 * pauseMs, RETRY_MS.most)) {
        try {
          if (this.#isClosed) throw new AsofError('state', `the connection to ${placeOf(this.settings)} is closed`);
          const result = await send(this.#client ?? (await (this.#connecting ??= this.#connect())));
          if (this.#warnedAt !== undefined) this.#role.warn?.(`${placeOf(this.settings)} answers again`);
          this.#warnedAt = undefined;
          return result;
        } catch (error) {
          this.#bearWith(explainFault(error, this.settings, this.#client !== undefined));
        }
        await sleep(pauseMs);
      }
    } finally {
      this.#passTurnOn();
    }
  }

  /** A client that has once failed to connect keeps what it learnt, so each attempt has its own. */
  async #connect(): Promise<Client> {
    let client: Client | undefined;
    try {
      client = await createClient(this.settings);
      await client.connect();
      return (this.#client = client);
    } catch (error) {
      await client?.shutdown();
      this.#connecting = undefined;
      throw error;
    }
  }

  #bearWith(fault: Error): void {
    if (!(fault instanceof CassandraDown) || this.#role.role !== 'work') throw fault;
    const now = performance.now();
    if (now >= this.#givesUpAt) {
      throw new CassandraDown(`stopped while ${fault.message}; the next run goes on from the last commit`, fault);
    }
    if (now - (this.#warnedAt ?? -Infinity) < REMINDER_MS) return;
    this.#warnedAt = now;
    this.#role.warn?.(`${fault.message}; waiting for it, and nothing is lost`);
  }

  #passTurnOn(): void {
    if (this.#queueStart === this.#queue.length) {
      this.#underWay--;
      return;
    }
    this.#queue[this.#queueStart++]();
    // `shift` takes time in proportion to a long queue.
    if (2 * this.#queueStart >= this.#queue.length) {
      this.#queue.splice(0, this.#queueStart);
      this.#queueStart = 0;
    }
  }
}
