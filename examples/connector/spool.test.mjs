// Run it with: node --test examples/connector/spool.test.mjs
import { mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { checkConnector } from 'asof';
import spool from './spool.mjs';

async function setUp(follow) {
  const path = await mkdtemp(join(tmpdir(), 'spool-'));
  let added = 0;
  return {
    options: { path, follow },
    add: (rows) => writeFile(join(path, `${++added}.json`), JSON.stringify(rows)),
    async stored() {
      const segments = (await readdir(path)).filter((name) => name.endsWith('.json'));
      const texts = await Promise.all(segments.map((name) => readFile(join(path, name), 'utf8')));
      return texts.flatMap((text) => JSON.parse(text));
    },
    tearDown: () => rm(path, { recursive: true }),
  };
}

for (const follow of ['false', 'true']) {
  await test(`a spool keeps the contract, with follow = ${follow}`, async () => {
    await checkConnector({
      connector: spool,
      schema: { id: 'INT', name: 'STRING' },
      rows: ['ada', 'bo', 'cy', null].map((name, id) => ({ id, name })),
      setUp: () => setUp(follow),
    });
  });
}
