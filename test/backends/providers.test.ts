import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BACKENDS, providerOf } from '../../src/backends/registry.js';
import { readSettings } from '../../src/plan/settings.js';
import { Options } from '../../src/types/options.js';
import { asofInProcess as asof, jsonLines } from '../support/command.js';
import { folderWith } from '../support/files.js';

const settingsOf = (backend: string, more = {}) =>
  readSettings(Options.from({ 'asof.state.backend': backend, ...more }), BACKENDS);

test.each(BACKENDS.map(({ name }) => name))('the settings of %s can be sent to a thread', (name) => {
  const settings = settingsOf(name, { 'asof.cassandra.contact-points': 'a,b', 'asof.cassandra.tls': 'true' });
  expect(structuredClone(settings)).toStrictEqual(settings);
});

test.each([
  { backend: 'memory', hasFolder: false, hasBackend: false },
  { backend: 'memory', hasFolder: true, hasBackend: true },
  { backend: 'lmdb', hasFolder: false, hasBackend: true },
  { backend: 'lmdb', hasFolder: true, hasBackend: true },
])('$backend, with a folder: $hasFolder', async ({ backend, hasFolder, hasBackend }) => {
  const dir = hasFolder ? folderWith() : undefined;
  const provide = () => providerOf(settingsOf(backend), { dir });
  const run = await provide();
  const storage = await run.open();
  expect(storage).toMatchObject({ hasBackend, resumable: hasFolder });
  storage.map('map').raw.put('key', 'value');
  await storage.commit();

  const tried = await (await provide()).openToTry();
  expect(await tried?.map('map').raw.get('key')).toBe(hasFolder ? 'value' : undefined);
  await tried?.close();
  const erasing = (await (await provide()).erase()).open();
  await (hasFolder ? expect(erasing).rejects.toThrow('already in use') : expect(erasing).resolves.toBeUndefined());

  const localDir = run.localDir();
  await storage.close();
  expect(localDir !== undefined && existsSync(localDir)).toBe(hasFolder);
});

test.each([
  'SELECT k, COUNT(*) AS n, SUM(v) AS total FROM t GROUP BY k',
  'SELECT k, v FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY v DESC) AS n FROM t) WHERE n <= 2',
  'SELECT k, SUM(v) OVER (PARTITION BY k ORDER BY v) AS total FROM t',
  "SELECT k, window_start, COUNT(*) AS n FROM TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' HOUR) GROUP BY k, window_start, window_end",
])('a back end that is not resumed gives the rows that memory gives: %s', async (query) => {
  const rows = Array.from({ length: 3000 }, (_, v) => ({
    k: (v * 7) % 500,
    v,
    ts: new Date(v * 10_000).toISOString(),
  }));
  const rowsOn = async (backend: string) => {
    const dir = folderWith({
      't.jsonl': rows.map((row) => `${JSON.stringify(row)}\n`).join(''),
      'script.sql': `
        SET 'asof.state.backend' = '${backend}';
        SET 'asof.state.cache-size' = '16 KB';
        CREATE TABLE t (k INT, v INT, ts TIMESTAMP_LTZ(3), WATERMARK FOR ts AS ts)
          WITH ('connector' = 'filesystem', 'path' = 't.jsonl', 'format' = 'json');
        ${query};`,
    });
    const { status, stdout, stderr } = await asof(['run', join(dir, 'script.sql')]);
    expect(status, stderr).toBe(0);
    return jsonLines(stdout)
      .map((row) => JSON.stringify(row))
      .sort();
  };
  const expected = await rowsOn('memory');
  expect(expected.length).toBeGreaterThanOrEqual(500);
  expect(await rowsOn('lmdb')).toEqual(expected);
});
