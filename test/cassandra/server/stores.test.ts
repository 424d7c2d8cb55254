import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { codec, openStores } from '../../../src/index.js';
import { ensureSchema } from '../../../src/backends/cassandra/ensure-schema.js';
import { collect, scratchDir } from '../../state/contract/subject.js';
import { asofInProcess, launchNode } from '../../support/command.js';
import { folderWith } from '../../support/files.js';
import {
  describeCassandra,
  node,
  openLine,
  options,
  settings,
  sharedSession,
  stateOf,
  unique,
} from '../support/cassandra.js';

const WORDS = { key: codec.string, value: codec.string };
const PATIENCE = { timeout: 120_000 };

function newStores(more = {}) {
  return { application: unique('stores'), dir: scratchDir(), cassandra: options(more), onWarning() {} };
}

async function putAndClose(where, key: string, value: string) {
  const stores = await openStores(where);
  await stores.keyValue('words', WORDS).put(key, value);
  await stores.close();
}

describeCassandra('stores in Cassandra', () => {
  const session = sharedSession();

  test('another process finds what is committed by the name alone, and nothing that is not', async () => {
    const where = newStores();
    const stores = await openStores(where);
    const words = stores.keyValue('words', WORDS);
    await words.putAll([
      ['b', "'); DROP TABLE x; --"],
      ['a', ''],
    ]);
    await stores.commit();
    await words.put('c', 'not yet');
    const view = (await stateOf(where.application)).store('words');
    expect(await collect(view.all())).toEqual([
      { key: 'a', value: '' },
      { key: 'b', value: "'); DROP TABLE x; --" },
    ]);
    await stores.close();
    expect(await view.count()).toBe(3);
    const strict = (await stateOf(where.application, { allowCount: false })).store('words');
    await expect(strict.count()).rejects.toThrow("'asof.cassandra.allow-count' is off");
  });

  test('while it is down, a commit waits and says so, and a query is not ready', async () => {
    const line = await openLine();
    const warnings: string[] = [];
    const where = { ...newStores({ contactPoints: line.contactPoints }), onWarning: (text) => warnings.push(text) };
    const stores = await openStores(where);
    const words = stores.keyValue('words', WORDS);
    await words.put('a', 'before');
    await stores.commit();
    const state = await stateOf(where.application, { contactPoints: line.contactPoints });
    expect(await state.store('words').get('a')).toBe('before');

    line.cutAt('during');
    warnings.length = 0;
    await words.put('a', 'during');
    const commit = stores.commit();
    await vi.waitFor(
      () => expect(warnings[0]).toMatch(/does not answer.*waiting for it, and nothing is lost/),
      PATIENCE,
    );
    await expect(state.store('words').get('a')).rejects.toMatchObject({ problem: 'not-ready' });
    line.mend();
    await commit;
    expect(warnings.at(-1)).toMatch('answers again');
    await vi.waitFor(async () => expect(await state.store('words').get('a')).toBe('during'), PATIENCE);
    await stores.close();
  });

  test.each([
    ['a login', [0x0f], 0x0100, 'Provided username asof and/or password are incorrect'],
    ['a statement', [0x0a, 0x0d], 0x2100, 'Unable to perform authorization of permissions: Cannot achieve QUORUM'],
  ])('once signed in, a commit waits while %s is refused for want of roles', async (_, opcodes, code, message) => {
    const line = await openLine();
    const warnings: string[] = [];
    const where = { ...newStores({ contactPoints: line.contactPoints }), onWarning: (text) => warnings.push(text) };
    const stores = await openStores(where);
    const words = stores.keyValue('words', WORDS);
    await words.put('a', 'before');
    await stores.commit();
    line.refuse({ opcodes, code, message });
    line.cut();
    line.mend();
    await words.put('a', 'during');
    const commit = stores.commit();
    await Promise.race([commit, vi.waitFor(() => expect(line.refusals()).toBeGreaterThan(4), PATIENCE)]);
    expect(warnings[0]).toMatch('waiting for it');
    line.refuse(undefined);
    await commit;
    expect(await (await stateOf(where.application)).store('words').get('a')).toBe('during');
    await stores.close();
  });

  test('a commit that a crash kept from Cassandra is applied from the redo log', async () => {
    const line = await openLine();
    const where = newStores();
    line.cutAt('in the log');
    const program = `
      import { codec, openStores } from 'asof';
      const stores = await openStores(${JSON.stringify({ ...where, cassandra: options({ contactPoints: line.contactPoints }) })});
      await stores.keyValue('words', { key: codec.string, value: codec.string }).put('a', 'in the log');
      await stores.commit();`;
    const { child, output, ended } = launchNode(['--input-type=module', '-e', program]);
    await vi.waitFor(() => expect(line.isUp() ? output.stderr : 'cut').toBe('cut'), PATIENCE);
    child.kill('SIGKILL');
    await ended;
    const stores = await openStores(where);
    expect(await stores.keyValue('words', WORDS).get('a')).toBe('in the log');
    await stores.close();
  });

  test('a new folder starts a generation that old timestamps do not shadow, and the old folder keeps its own', async () => {
    const where = newStores();
    for (const value of ['one', 'two', 'three']) await putAndClose(where, 'a', value);
    const onWarning = vi.fn();
    await putAndClose({ ...where, dir: scratchDir(), onWarning }, 'a', 'anew');
    expect(onWarning).toHaveBeenCalledWith(expect.stringContaining('from another changelog or state folder'));
    expect(await (await stateOf(where.application)).store('words').get('a')).toBe('anew');
    await putAndClose(where, 'b', 'more');
    expect(await (await stateOf(where.application)).store('words').get('a')).toBe('three');
  });

  test('a folder that does not fit what Cassandra has is refused', async () => {
    const where = newStores();
    await putAndClose(where, 'a', 'one');
    const copy = scratchDir();
    cpSync(where.dir, copy, { recursive: true });
    await putAndClose(where, 'a', 'two');
    await expect(openStores({ ...where, dir: copy })).rejects.toThrow('it is an old copy');
    await expect(openStores({ ...where, cassandra: options({ keyspace: 'elsewhere' }) })).rejects.toThrow(
      'has 0 of them',
    );
    await expect(openStores({ ...where, application: 'other' })).rejects.toThrow('it belongs to the application');
    await expect(openStores({ dir: where.dir })).rejects.toThrow('its state is in Cassandra');
    const local = scratchDir();
    await putAndClose({ dir: local }, 'a', 'one');
    await expect(openStores({ ...where, dir: local })).rejects.toThrow("it holds state of the back end 'lmdb'");
  });

  test('what a newer release wrote is refused', async () => {
    await ensureSchema(session);
    const where = newStores();
    const query = `INSERT INTO ${session.tables.applications} (application, log, format) VALUES (?, 'later', 2)`;
    await session.write([{ query, params: [where.application] }], 1);
    await expect(openStores(where)).rejects.toThrow('a newer asof wrote');
  });

  test('a wrong password, datacenter or certificate fails at once, and no message has the password', async () => {
    const refusal = (more) =>
      openStores(newStores(more)).then(
        () => 'opened',
        ({ message }) => message,
      );
    const message = await refusal({ password: 'hunter2' });
    expect(message).toMatch("check the options 'username' and 'password'");
    expect(message).not.toMatch('hunter2');
    expect(await refusal({ username: undefined })).toMatch("'username'");
    expect(await refusal({ localDatacenter: 'mars' })).toMatch(/datacenter1.*'local-datacenter'/);
    expect(await refusal({ tls: true })).toMatch("'tls-ca-file'");
    expect(await refusal({ tlsCaFile: node.certificate, tlsServerName: 'another.invalid' })).toMatch(
      "'tls-server-name'",
    );
    const where = newStores({ tlsCaFile: node.certificate, consistency: 'one' });
    await putAndClose(where, 'a', 'over TLS');
    expect(await (await stateOf(where.application)).store('words').get('a')).toBe('over TLS');
  });

  test('instances that start together create one schema', async () => {
    const keyspace = unique('together');
    const places = [1, 2, 3].map(() => newStores({ keyspace }));
    await Promise.all(places.map((where) => putAndClose(where, 'a', where.application)));
    for (const { application } of places) {
      expect(await (await stateOf(application, { keyspace })).store('words').get('a')).toBe(application);
    }
  });

  test('an administrator can create the schema from what is printed', async () => {
    const more = { keyspace: unique('printed'), tablePrefix: 'own', createSchema: false, replicationFactor: 1 };
    const where = newStores(more);
    await expect(openStores(where)).rejects.toThrow('asof cassandra-schema');
    const script = join(folderWith({ 'script.sql': settings(more) }), 'script.sql');
    const { stdout } = await asofInProcess(['cassandra-schema', script]);
    for (const statement of stdout.split(';').slice(0, -1)) await session.define(statement);
    await putAndClose(where, 'a', 'one');
    expect(await session.read(`SELECT key FROM ${more.keyspace}.own_entries`, [])).toHaveLength(2);
  });
});
