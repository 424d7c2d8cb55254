import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import fc from 'fast-check';
import { expect } from 'vitest';
import { storedBytes } from '../../../src/formats/binary/binary-format.js';
import { binaryFormatNamed } from '../../../src/formats/binary/formats.js';
import { formatType } from '../../../src/types/data-type.js';
import { AsofError } from '../../../src/types/errors.js';
import { Options } from '../../../src/types/options.js';
import { fieldsOf, readAll, tableIn } from '../../connectors/support.js';
import { ROOT } from '../../support/files.js';
import { runs } from '../arbitraries.js';

export const HERE = join(ROOT, 'test/formats/binary');

export const SAMPLE_COLUMNS = `yes BOOLEAN, tiny TINYINT, small SMALLINT, n INT, big BIGINT, f FLOAT, d DOUBLE,
  d9 DECIMAL(9, 2), d18 DECIMAL(18, 4), d38 DECIMAL(38, 10), s STRING, b BYTES, \`day\` DATE, t3 TIME(3), t6 TIME(6),
  ts3 TIMESTAMP(3), ts6 TIMESTAMP(6), ts9 TIMESTAMP(9), instant TIMESTAMP_LTZ(6), list ARRAY<BIGINT>,
  grid ARRAY<ARRAY<STRING>>, pair ROW<x INT, more ROW<amount DECIMAL(20, 2)>>, tags MAP<STRING, INT>,
  items ARRAY<ROW<k STRING, v ARRAY<INT>>>`;

/** As often as peers.py repeats them. */
export async function sampleRows(repeats = 300) {
  const rows = await readAll(tableIn(HERE, SAMPLE_COLUMNS, { path: 'sample.jsonl' }));
  return Array.from({ length: repeats }, () => rows).flat();
}

const VENV = resolve(process.env.ASOF_CACHE ?? join(ROOT, '.cache'), 'python');
const PYTHON = join(VENV, 'bin/python');

/** Runs a task of peers.py and gives the lines that it prints. Skips the test if it cannot, except in CI. */
export function runPeer({ skip }, task, dir) {
  if (spawnSync(PYTHON, ['-c', 'import cramjam, fastavro, openpyxl, pyarrow']).status !== 0) {
    const cure = `python3 -m venv ${VENV} && ${VENV}/bin/pip install -r ${HERE}/requirements.txt`;
    if (process.env.CI === 'true') throw new Error(`the Python packages are missing: ${cure}`);
    skip(`needs Python packages: ${cure}`);
  }
  return execFileSync(PYTHON, [join(HERE, 'peers.py'), task, dir], { encoding: 'utf8' })
    .split('\n')
    .filter(Boolean);
}

async function codecOf(name) {
  const format = binaryFormatNamed(name);
  return { codec: await format.load(), settings: format.configure(Options.from({})) };
}

export async function schemaOf(formatName, path) {
  const { codec, settings } = await codecOf(formatName);
  return describeFields(await codec.schema(storedBytes(readFileSync(path)), settings));
}

export function describeFields(fields) {
  return fields.map(({ name, type }) => `${name} ${type ? formatType(type) : '?'}`);
}

/** With any bytes changed, the file gives rows or a clear error. `seal` makes a file of the changed bytes. */
export async function expectDamageIsReported(name, columns, bytes, seal = (changed) => changed) {
  const { codec, settings } = await codecOf(name);
  const fields = fieldsOf(columns);
  const request = { format: { name, settings }, fields, wanted: fields.map((_, index) => index), timeZone: 'UTC' };
  const place = fc.noBias(fc.nat(bytes.length - 1));
  const property = fc.asyncProperty(
    fc.array(fc.tuple(place, fc.nat(255)), { minLength: 1, maxLength: 4 }),
    async (changes) => {
      const changed = Buffer.from(bytes);
      for (const [at, byte] of changes) changed[at] = byte;
      try {
        for await (const { batch } of codec.read(storedBytes(seal(changed)), request, 0))
          expect(batch.columns).toHaveLength(fields.length);
      } catch (error) {
        if (!(error instanceof AsofError)) throw error;
      }
    },
  );
  await fc.assert(property, runs(1000));
}
