import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { onTestFinished } from 'vitest';
import { POSITION, SPLIT_RANK } from '../../src/connectors/connector.js';
import { connectorFor, connectorForFile } from '../../src/connectors/registry.js';
import { parseType } from '../../src/sql/parse.js';
import { batchFromRows, rowAt } from '../../src/types/batch.js';
import { DOUBLE } from '../../src/types/data-type.js';
import { Options } from '../../src/types/options.js';

export { folderWith } from '../support/files.js';

export function put(dir, name, content) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), content);
}

export function filesIn(dir) {
  return readdirSync(dir, { recursive: true, withFileTypes: true })
    .filter((entry) => !entry.isDirectory())
    .map((entry) => relative(dir, join(entry.parentPath ?? entry.path, entry.name)))
    .sort();
}

/** From `id INT, name STRING NOT NULL`. */
export function fieldsOf(columns) {
  return parseType({ name: 'columns', text: `ROW<${columns}>` }).type.fields;
}

/** `input` binds the table as `--input` does; the other settings are its options. */
export function tableIn(baseDir, columns, { partitionedBy = [], input, ...values }) {
  const fields = typeof columns === 'string' ? fieldsOf(columns) : columns;
  const options = Options.from({ connector: 'filesystem', ...values });
  const declaration = { name: 't', fields, primaryKey: [], partitionedBy, options, baseDir };
  const connector = input === undefined ? connectorFor(declaration) : connectorForFile(declaration, input);
  options.refuseUnknown();
  return { connector, fields };
}

/** Bookmarks that pass through JSON, and of which a later run sees only what was committed. */
export class TestBookmarks {
  durable = true;
  changes = 0;
  #current;
  #committed;

  constructor(committed = new Map()) {
    this.#committed = committed;
    this.#current = new Map(committed);
  }

  get = (name) => JSON.parse(this.#current.get(name) ?? 'null') ?? undefined;
  delete = (name) => void this.#current.delete(name);
  names = () => [...this.#current.keys()];

  set(name, value) {
    this.changes++;
    this.#current.set(name, JSON.stringify(value));
  }

  commit() {
    this.#committed = new Map(this.#current);
    return this;
  }

  restart() {
    return new TestBookmarks(this.#committed);
  }
}

const fleeting = () => Object.assign(new TestBookmarks(), { durable: false });

export async function openSource({ connector, fields }, { setsAside = false, ...overrides } = {}) {
  const seen = { events: [], rejected: [], warnings: [], clock: { now: 0 } };
  const request = {
    wanted: fields.map((_, index) => index),
    metadata: [],
    timeZone: 'UTC',
    bookmarks: fleeting(),
    notes: fleeting(),
    quietAfterMs: 0,
    now: () => (seen.clock.now += 0.001),
    wake() {},
    warn: (message) => seen.warnings.push(message),
    reject(record) {
      if (!setsAside) throw new Error(`${record.origin}:${record.line}:${record.column}: ${record.reason}`);
      seen.rejected.push(record);
    },
    ...overrides,
  };
  const types = [
    ...request.wanted.map((index) => fields[index].type),
    ...request.metadata.map((key) =>
      key === SPLIT_RANK || key === POSITION ? DOUBLE : connector.capabilities.metadata.get(key),
    ),
  ];
  const reader = await connector.read(request);
  onTestFinished(() => reader.close());
  return {
    ...seen,
    reader,
    /** The rows up to the end, a pause, or the given number of batches. */
    async drain(batchesMax = Infinity) {
      const rows = [];
      for (let batches = 0; batches < batchesMax; ) {
        const event = await reader.read();
        seen.events.push(event);
        if (event.kind === 'end' || event.kind === 'quiet') break;
        if (event.kind !== 'rows') continue;
        for (let row = 0; row < event.batch.length; row++) rows.push(rowAt(event.batch, types, row));
        batches++;
      }
      return rows;
    },
  };
}

export async function readAll(table, overrides = {}) {
  const source = await openSource(table, overrides);
  try {
    return await source.drain();
  } finally {
    await source.reader.close();
  }
}

export async function openSink({ connector, fields }, overrides = {}) {
  const request = { metadata: [], timeZone: 'UTC', bookmarks: fleeting(), endless: false, count() {}, ...overrides };
  const writer = await connector.write(request);
  const types = fields.map(({ type }) => type);
  return Object.assign(writer, { put: (rows) => writer.write(batchFromRows(types, rows)) });
}

export async function writeAll(table, rows, overrides = {}) {
  const sink = await openSink(table, overrides);
  await sink.put(rows);
  await sink.finish();
}

export function numbered(count, from = 0) {
  return Array.from({ length: count }, (_, index) => [from + index, `name ${from + index}`]);
}

export function csvOf(rows) {
  return rows.map((row) => `${row.join()}\n`).join('');
}
