// Version 1, byte for byte. A change that fails here needs a new version, and code that still reads this one.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { expect, test } from 'vitest';
import { codec, openStores } from '../../src/index.js';
import { scratchDir } from './contract/subject.js';

test('a folder holds what docs/stored-format.md says', async () => {
  const dir = scratchDir();
  const stores = await openStores({ dir });
  const key = codec.tuple(codec.string, codec.number, codec.bigint, codec.boolean);
  await stores
    .keyValue('k', { key, value: codec.tuple(codec.json(), codec.date) })
    .put(['é\0', -1, -256n, true], [[], new Date(2)]);
  const texts = { key: codec.string, value: codec.string };
  await stores.session('s', texts).put('a', 'x', 1, 2);
  const versioned = stores.versioned('v', texts);
  await versioned.put('a', 'x', 1);
  await versioned.delete('a', 2);
  await stores.close();

  const database = open({ path: join(dir, 'data.mdb'), keyEncoding: 'binary', encoding: 'binary', readOnly: true });
  const entriesOf = (map) => {
    const prefix = database.get(Buffer.from(`\0\0${map}`));
    const entries = [...database.getRange({ start: prefix, end: Buffer.of(prefix[0], prefix[1] + 1) })];
    return entries.map(({ key, value }) => `${key.toString('hex', 2)}=${value.toString('hex')}`);
  };
  const hex = (...entries) => entries.map((entry) => entry.replaceAll(' ', ''));
  expect(readFileSync(join(dir, 'asof-state.json'), 'utf8')).toBe('{"formatVersion":2}\n');
  expect(entriesOf('store:k')).toEqual(
    hex('c3a9010100 400fffffffffffff 7dfeff 01 = 00000002 5b5d 00000008 c000000000000000'),
  );
  expect(entriesOf('store:s')).toEqual(
    hex('= 000fffffffffffff 000fffffffffffff bff0000000000000', '6100 bff0000000000000 c000000000000000 = 78'),
  );
  expect(entriesOf('store:v')).toEqual(hex('6100 = 01 0200 000000000000f03f 00 02 78 0000000000000040 01 00'));
  const definition = { name: 'v', kind: 'versioned', key: { type: 'string' }, value: { type: 'string' } };
  expect(entriesOf('$stores')).toContain(`76=${Buffer.from(JSON.stringify(definition)).toString('hex')}`);
  await database.close();
});
