import { execFileSync } from 'node:child_process';
import { closeSync, createWriteStream, openSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { SinkClosed } from '../../src/connectors/connector.js';
import { streamSink } from '../../src/connectors/registry.js';
import { batchFromRows, batchOf } from '../../src/types/batch.js';
import {
  csvOf,
  fieldsOf,
  folderWith,
  numbered,
  openSink,
  openSource,
  TestBookmarks,
  tableIn,
  writeAll,
} from './support.js';

const COLUMNS = 'id INT, name STRING';

function pipeNamed(name, columns = COLUMNS) {
  const dir = folderWith();
  execFileSync('mkfifo', [join(dir, name)]);
  return { path: join(dir, name), table: tableIn(dir, columns, { path: name }) };
}

async function rowsOnceThere(source, count) {
  const rows = [];
  while (rows.length < count) for (const row of await source.drain()) rows.push(row);
  return rows;
}

describe.skipIf(process.platform === 'win32')('a named pipe', () => {
  test('hands on each row as it comes, and is caught up only after the wait', async () => {
    const { path, table } = pipeNamed('in.csv');
    expect(table.connector.capabilities).toMatchObject({ bounded: true, replayable: false });
    const wake = vi.fn();
    const source = await openSource(table, { quietAfterMs: 1000, wake });
    const kindsOfNextLook = async () => {
      source.events.length = 0;
      await source.drain();
      return source.events.map(({ kind }) => kind);
    };
    expect(await kindsOfNextLook()).toEqual(['partitions', 'quiet']);
    const writer = openSync(path, 'w');
    writeSync(writer, 'id,name\n1,a\n2,');
    await vi.waitUntil(() => wake.mock.calls.length > 0, 60_000);
    expect(await rowsOnceThere(source, 1)).toEqual([[1, 'a']]);
    expect(await kindsOfNextLook()).toEqual(['quiet']);
    source.clock.now += 1000;
    expect(await kindsOfNextLook()).toEqual(['drained', 'caught-up', 'quiet']);
    writeSync(writer, 'b');
    closeSync(writer);
    expect(await rowsOnceThere(source, 1)).toEqual([[2, 'b']]);
    expect(source.events.at(-1).kind).toBe('end');
  });

  test('does not hold rows back for a larger sample', async () => {
    const { path, table } = pipeNamed('in.csv', 'id INT, price DOUBLE');
    const source = await openSource(table);
    await source.drain();
    const writer = openSync(path, 'w');
    onTestFinished(() => closeSync(writer));
    writeSync(writer, 'id,price\n1,1.234\n');
    expect(await rowsOnceThere(source, 1)).toEqual([[1, 1.234]]);
  });

  test.each([
    ['CSV', (rows) => csvOf(rows)],
    ['JSON in gzip', (rows) => gzipSync(rows.map(([id, name]) => `${JSON.stringify({ id, name })}\n`).join(''))],
  ])('with no format is known to be %s', async (_, contentOf) => {
    const { path, table } = pipeNamed('in');
    const source = await openSource(table);
    const rows = numbered(150_000);
    createWriteStream(path).end(contentOf(rows));
    expect(await rowsOnceThere(source, rows.length)).toEqual(rows);
  });

  test.each(['csv', 'parquet', 'avro'])('takes the %s of a sink', async (format) => {
    const { table } = pipeNamed(`both.${format}`);
    const source = await openSource(table);
    const [rows] = await Promise.all([rowsOnceThere(source, 20_000), writeAll(table, numbered(20_000))]);
    expect(rows).toEqual(numbered(20_000));
  });
});

test('standard input cannot be resumed', async () => {
  const table = tableIn('/', COLUMNS, { input: '-' });
  await expect(openSource(table, { bookmarks: new TestBookmarks() })).rejects.toThrow(/standard input.*cannot resume/);
});

describe('printing', () => {
  const fields = fieldsOf(COLUMNS);
  const batch = (rows) =>
    batchFromRows(
      fields.map(({ type }) => type),
      rows,
    );

  test('waits for a slow reader, and gives it bytes that it may keep', async () => {
    const [chunks, waiting] = [[], []];
    const stream = new Writable({ write: (chunk, _, done) => void (chunks.push(chunk), waiting.push(done)) });
    const sink = streamSink(stream, 'json', fields);
    for (const id of [1, 2]) {
      const written = vi.fn();
      const writing = sink.write(batch([[id, 'a']])).then(written);
      await vi.waitUntil(() => waiting.length > 0, 60_000);
      expect(written).not.toHaveBeenCalled();
      waiting.pop()();
      await writing;
    }
    expect(chunks.join('')).toBe('{"id":1,"name":"a"}\n{"id":2,"name":"a"}\n');
  });

  test('no rows still give a header', async () => {
    const chunks = [];
    await streamSink(
      new Writable({ write: (chunk, _, done) => done(void chunks.push(chunk)) }),
      'csv',
      fields,
    ).finish();
    expect(chunks.join('')).toBe('id,name\n');
  });

  test('a reader that has gone closes the sink', async () => {
    const stream = new Writable({ write: (_, __, done) => done(Object.assign(new Error('gone'), { code: 'EPIPE' })) });
    await expect(streamSink(stream, 'json', fields).write(batch([[1, 'a']]))).rejects.toBeInstanceOf(SinkClosed);
  });

  test("the connector 'print' shows the kind of each row", async () => {
    const write = vi.spyOn(process.stderr, 'write').mockImplementation((_, done) => (done(), true));
    onTestFinished(() => write.mockRestore());
    const table = tableIn('/', 'id INT, tags ARRAY<STRING>', {
      connector: 'print',
      'print-identifier': 'p',
      'standard-error': 'true',
    });
    const { columns } = batchFromRows(
      table.fields.map(({ type }) => type),
      [
        [1, ['a', null]],
        [2, null],
      ],
    );
    await (await openSink(table)).write(batchOf(2, columns, Uint8Array.of(0, 3)));
    expect(String(write.mock.calls[0][0])).toBe('p> +I[1, [a, null]]\np> -D[2, null]\n');
    expect(table.connector).not.toHaveProperty('read');
  });
});
