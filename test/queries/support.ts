import { type IncomingMessage, request } from 'node:http';
import { PassThrough } from 'node:stream';
import { onTestFinished } from 'vitest';
import { StateView } from '../../src/api/queries/state-view.js';
import { Session } from '../../src/index.js';
import { Queries } from '../../src/inspect/queries/queries.js';
import type { StateSource } from '../../src/runtime/queries/source.js';
import { storedSource } from '../../src/runtime/queries/stored-source.js';
import { startServer } from '../../src/server/server.js';
import { MemoryBackend } from '../../src/state/backends/memory.js';
import { Storage, storageReader } from '../../src/state/storage.js';
import { storesOn } from '../../src/state/stores/stores.js';

export const USERS = `
  CREATE TABLE users (id BIGINT, tier STRING, credit DECIMAL(30, 2), ts TIMESTAMP(3),
    PRIMARY KEY (id) NOT ENFORCED, WATERMARK FOR ts AS ts);
  INSERT INTO users VALUES
    (1, 'free', 1.5, TIMESTAMP '2026-01-01 00:00:00'),
    (1, 'pro', 2.5, TIMESTAMP '2026-02-01 00:00:00'),
    (-7, 'pro', NULL, TIMESTAMP '2026-01-15 00:00:00'),
    (10, 'free', 0, TIMESTAMP '2026-03-01 00:00:00'),
    (9007199254740993, 'big', 12345678901234567890123.45, TIMESTAMP '2026-01-01 00:00:00');
  CREATE TABLE clicks (id BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts);
  INSERT INTO clicks VALUES (1, TIMESTAMP '2026-01-10 00:00:00'), (2, TIMESTAMP '2026-01-10 00:30:00'),
    (1, TIMESTAMP '2026-01-10 01:10:00');`;

export function joining(table = 'users', events = 'clicks') {
  return `SELECT c.id, u.tier FROM ${events} c LEFT JOIN ${table} FOR SYSTEM_TIME AS OF c.ts AS u ON c.id = u.id;`;
}

export function newSession(options = {}) {
  const session = Session.embedded({ threads: 1, ...options });
  onTestFinished(() => session.close());
  return session;
}

/** A bounded script that has run to its end. */
export async function finished(script: string, start = {}, options = {}) {
  const pipeline = await newSession(options).sql(script).start(start);
  await pipeline.done;
  return pipeline;
}

/** Rows that a test hands in one by one. */
export function feed() {
  return new PassThrough({ objectMode: true });
}

export async function collect<T>(scan: AsyncIterable<T>): Promise<T[]> {
  const all: T[] = [];
  for await (const each of scan) all.push(each);
  return all;
}

/** The tasks of an application, whose reads are counted. */
export async function partitioned(count: number) {
  const tasks = await Promise.all(
    Array.from({ length: count }, async () => {
      const backend = new MemoryBackend();
      const storage = new Storage(backend);
      const reads = { pages: 0, maps: [] as string[] };
      const reader = storageReader({
        get(map, key) {
          reads.maps.push(map);
          return Promise.resolve(backend.get(map, key));
        },
        page(map, page) {
          if (map.startsWith('store:')) reads.pages++;
          return Promise.resolve(backend.page(map, page));
        },
        apply() {},
        close() {},
      });
      return { storage, stores: await storesOn(storage), reader, reads };
    }),
  );
  const source = storedSource(
    tasks.map(({ reader }) => reader),
    async () => {},
  );
  const commit = () => Promise.all(tasks.map(({ storage }) => storage.commit()));
  return { tasks, source, commit, view: viewOf(source) };
}

export function viewOf(source: StateSource) {
  return new StateView(new Queries(source), undefined);
}

export async function serving(source: StateSource) {
  const server = await startServer({ listen: 0, token: '' });
  onTestFinished(() => server.close());
  server.serve({ queries: new Queries(source) });
  return server.url;
}

/** Unlike `fetch`, it sends the path and the Host header as they are given. */
export function get(url: string | undefined, path: string, headers = {}, method = 'GET') {
  return new Promise<{ status?: number; headers; text: string; body }>((resolve, reject) => {
    request(url as string, { path, headers, method, agent: false }, (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk) => chunks.push(chunk)).on('error', reject);
      response.on('end', () => {
        const text = Buffer.concat(chunks).toString();
        const isJson = text !== '' && response.headers['content-type']?.startsWith('application/json');
        resolve({ status: response.statusCode, headers: response.headers, text, body: isJson && JSON.parse(text) });
      });
    })
      .on('error', reject)
      .end();
  });
}

/** All entries of a scan, by following its cursors. */
export async function paged(
  url: string | undefined,
  path: string,
  parameters: Record<string, unknown> = {},
  ask = get,
) {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined);
  const entries: Record<string, unknown>[] = [];
  for (let cursor = ''; cursor !== null; ) {
    const search = new URLSearchParams([...given.map(([name, value]) => [name, String(value)]), ['cursor', cursor]]);
    const { status, body, text } = await ask(url, `${path}?${search}`);
    if (status !== 200) throw new Error(`${status} ${text}`);
    entries.push(...body.entries);
    cursor = body.cursor;
  }
  return entries;
}

/** A response of which nothing has been read yet. */
export function open(url: string | undefined, path: string) {
  return new Promise<IncomingMessage>((resolve, reject) => {
    request(url as string, { path, agent: false }, resolve)
      .on('error', reject)
      .end();
  });
}

export const PATIENT = { timeout: 100_000, interval: 20 };
