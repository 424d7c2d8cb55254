import { partitionOfKey } from '../../../src/operators/exchange/partition.js';
import { Catalog } from '../../../src/plan/catalog.js';
import type { Plan } from '../../../src/plan/plan.js';
import { parseScript } from '../../../src/sql/parse.js';
import { groupBy } from '../../../src/types/group-by.js';
import type { Random } from '../../support/random.js';
import { HOST } from './brokers.js';
import { EPOCH_MS } from './scheduler.js';

/** An event of the topic `e`, or a version of `d`. Its `s` is another key. */
export interface Row {
  readonly id: number;
  readonly k: string;
  readonly s: string;
  readonly t: number;
}

export interface Write {
  readonly atMs: number;
  readonly topic: 'e' | 'd';
  readonly partition: number;
  readonly row: Row;
}

/** A row of the topic `o`. */
type Output = [a: string | null, b: number | null];

interface Query {
  readonly name: string;
  readonly sql: string;
  /** Whether both topics are partitioned by their key. */
  readonly isInPlace?: boolean;
  /** Whether it updates its rows, by their first column. */
  readonly updates?: boolean;
  /** Whether a partition that is taken for idle could make rows late, and so change the answer. */
  readonly dropsLateRows?: boolean;
  model(events: readonly Row[], versions: readonly Row[]): Output[];
}

/** How long the traffic lasts, and the faults. */
export const TRAFFIC_MS = 180;
const DELAY_MS = 20;
const WINDOW_MS = 50;
/** The time of the last row of each partition, which moves the watermarks past all the others. */
const CLOSING_MS = { e: 1000, d: 2000 };

function versionAt(versions: readonly Row[], key: string | undefined, time: number): Row | undefined {
  return versions.filter(({ k, t }) => k === key && t <= time).sort((a, b) => b.t - a.t)[0];
}

function joined(events: readonly Row[], versions: readonly Row[]): Output[] {
  return events.map(({ id, k, t }) => [String(id), versionAt(versions, k, t)?.id ?? null]);
}

function sumsBy(events: readonly Row[], keyOf: (event: Row) => string | undefined): Output[] {
  return [...groupBy(events, keyOf)].flatMap(([key, rows]): Output[] =>
    key === undefined ? [] : [[key, rows.reduce((sum, { id }) => sum + id, 0)]],
  );
}

const JOIN = 'JOIN d FOR SYSTEM_TIME AS OF e.t ON e.k = d.k';
const JOINED = `CAST(e.id AS STRING), d.id FROM e LEFT ${JOIN}`;

const QUERIES: readonly Query[] = [
  { name: 'a copy', sql: 'SELECT k, id FROM e', model: (events) => events.map(({ k, id }) => [k, id]) },
  { name: 'a join in place', sql: `SELECT ${JOINED}`, isInPlace: true, model: joined },
  { name: 'a repartitioned join', sql: `SELECT ${JOINED}`, model: joined },
  { name: 'a broadcast join', sql: `SELECT /*+ BROADCAST(d) */ ${JOINED}`, model: joined },
  {
    name: 'a chain of joins',
    sql: `SELECT CAST(e.id AS STRING), b.id FROM e LEFT ${JOIN} LEFT JOIN d FOR SYSTEM_TIME AS OF e.t AS b ON b.k = d.s`,
    isInPlace: true,
    model: (events, versions) =>
      events.map(({ id, k, t }) => [String(id), versionAt(versions, versionAt(versions, k, t)?.s, t)?.id ?? null]),
  },
  {
    name: 'an aggregate',
    sql: 'SELECT s, SUM(id) FROM e GROUP BY s',
    updates: true,
    model: (events) => sumsBy(events, ({ s }) => s),
  },
  {
    name: 'an aggregate after a join',
    sql: `SELECT d.s, SUM(e.id) FROM e ${JOIN} GROUP BY d.s`,
    updates: true,
    model: (events, versions) => sumsBy(events, ({ k, t }) => versionAt(versions, k, t)?.s),
  },
  {
    name: 'a window after a join',
    sql: `SELECT s, SUM(id) FROM TABLE(TUMBLE(TABLE j, DESCRIPTOR(t), INTERVAL '${WINDOW_MS / 1000}' SECOND))
          GROUP BY s, window_start, window_end`,
    isInPlace: true,
    dropsLateRows: true,
    model(events, versions) {
      const closed = events.filter(({ t }) => t < CLOSING_MS.e);
      const windows = groupBy(closed, ({ t }) => Math.floor(t / WINDOW_MS));
      return [...windows.values()].flatMap((rows) => sumsBy(rows, ({ k, t }) => versionAt(versions, k, t)?.s));
    },
  },
  {
    name: 'an interval join',
    sql: `SELECT CAST(e.id AS STRING), l.id FROM e JOIN e AS l
          ON e.k = l.s AND l.t BETWEEN e.t - INTERVAL '${WINDOW_MS / 1000}' SECOND AND e.t`,
    dropsLateRows: true,
    model: (events) =>
      events.flatMap(({ id, k, t }) =>
        events.filter((l) => l.s === k && l.t >= t - WINDOW_MS && l.t <= t).map((l): Output => [String(id), l.id]),
      ),
  },
];

function planned(text: string): Plan {
  const catalog = new Catalog({ baseDir: '.' });
  for (const statement of parseScript({ name: 'simulation.sql', text })) catalog.apply(statement);
  return catalog.plan();
}

/** A script, its input, and the output that a naive model gives for all of it. */
export class Workload {
  readonly query: Query;
  readonly partitions: { readonly e: number; readonly d: number; readonly o: number };
  readonly writes: readonly Write[];
  /** Each as a record's value. */
  readonly expected: readonly string[];
  readonly sessionTimeoutMs: number;
  readonly #settings: string;
  readonly #transactionTimeoutMs: number;
  readonly #wait: string;
  readonly #discoveryMs: number;
  readonly #plans = new Map<string, Plan>();

  constructor(random: Random, transactionTimeoutMs = random.pick([50, 60_000])) {
    const query = (this.query = random.pick(QUERIES));
    const e = 1 + random.below(3);
    this.partitions = { e, d: query.isInPlace ? e : 1 + random.below(2), o: 1 + random.below(2) };
    this.sessionTimeoutMs = random.pick([40, 60]);
    this.#transactionTimeoutMs = transactionTimeoutMs;
    // To look for new partitions takes a request for each fetch, which would be much of a seed's cost.
    this.#discoveryMs = random.chance(0.2) ? 5000 : 0;
    const idleTimeoutMs = query.dropsLateRows ? 0 : random.pick([0, 0, 30]);
    this.#wait = idleTimeoutMs === 0 && random.chance(0.3) ? ", 'asof.wait' = 'watermark'" : '';
    this.#settings = `
      SET 'pipeline.name' = 'app';
      SET 'execution.checkpointing.interval' = '${random.pick([10, 30])} ms';
      SET 'table.exec.source.idle-timeout' = '${idleTimeoutMs} ms';
      SET 'asof.state.standby-replicas' = '${Number(random.chance(0.2))}';`;
    this.writes = [
      // A partition that was idle is only sure to be heard if its version was written before the event.
      ...this.#traffic(random, 'd', 8, idleTimeoutMs === 0 ? DELAY_MS : 0),
      ...this.#traffic(random, 'e', 16, DELAY_MS),
    ];
    const rowsOf = (topic: string) => this.writes.filter((write) => write.topic === topic).map(({ row }) => row);
    this.expected = query.model(rowsOf('e'), rowsOf('d')).map(([a, b]) => JSON.stringify({ a, b }));
  }

  planOf(taskCount: number, instanceId?: string): Plan {
    const kafka = (topic: string, connector = 'kafka') => `
      'connector' = '${connector}', 'topic' = '${topic}', 'properties.bootstrap.servers' = '${HOST}:1',
      'value.format' = 'json', 'scan.topic-partition-discovery.interval' = '${this.#discoveryMs} ms',
      'properties.transaction.timeout.ms' = '${this.#transactionTimeoutMs}'`;
    const keyed = `'key.format' = 'raw', 'key.fields' = 'k'${this.query.isInPlace ? ", 'asof.partitioned-by' = 'key'" : ''}`;
    const columns = `id INT, k STRING, s STRING, t TIMESTAMP(3), WATERMARK FOR t AS t - INTERVAL '${DELAY_MS / 1000}' SECOND`;
    const member = instanceId === undefined ? '' : `, 'properties.group.instance.id' = '${instanceId}'`;
    const output = this.query.updates
      ? `(a STRING, b INT, PRIMARY KEY (a) NOT ENFORCED) WITH (${kafka('o', 'upsert-kafka')}, 'key.format' = 'raw')`
      : `(a STRING, b INT) WITH (${kafka('o')})`;
    const text = `${this.#settings}
      SET 'parallelism.default' = '${taskCount}';
      CREATE TABLE e (${columns})
      WITH (${kafka('e')}, ${keyed}, 'properties.session.timeout.ms' = '${this.sessionTimeoutMs}'${member});
      CREATE TABLE d (${columns}, PRIMARY KEY (k) NOT ENFORCED) WITH (${kafka('d')}, ${keyed}${this.#wait});
      CREATE TABLE o ${output};
      CREATE VIEW j AS SELECT e.id, e.t, d.s FROM e ${JOIN};
      INSERT INTO o ${this.query.sql}`;
    const plan = this.#plans.get(text) ?? planned(text);
    this.#plans.set(text, plan);
    return plan;
  }

  /** Each row is written within `lagMs` of its time, so none is late. No two of a topic have the same time. */
  #traffic(random: Random, topic: Write['topic'], count: number, lagMs: number): Write[] {
    const partitionOf = (key: string) => partitionOfKey(Buffer.from(key), 0, key.length, this.partitions[topic]);
    const key = () => `k${random.below(3)}`;
    const spacingMs = Math.floor((TRAFFIC_MS - DELAY_MS) / count);
    const writes = Array.from({ length: count }, (_, index): Write => {
      const row = { id: index + 1, k: key(), s: key(), t: index * spacingMs + random.below(spacingMs) };
      const partition = this.query.isInPlace ? partitionOf(row.k) : random.below(this.partitions[topic]);
      return { atMs: row.t + random.below(lagMs), topic, partition, row };
    });
    for (let partition = 0, tries = 0; partition < this.partitions[topic]; tries++) {
      const row = { id: 100 + partition, k: `last${tries}`, s: 'none', t: CLOSING_MS[topic] };
      if (partitionOf(row.k) === partition) writes.push({ atMs: TRAFFIC_MS, topic, partition: partition++, row });
    }
    return writes;
  }
}

export function recordOf(row: Row): { key: Buffer; value: Buffer } {
  const t = new Date(EPOCH_MS + row.t).toISOString().slice(0, -1).replace('T', ' ');
  return { key: Buffer.from(row.k), value: Buffer.from(JSON.stringify({ ...row, t })) };
}
