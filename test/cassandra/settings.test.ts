import { readdirSync } from 'node:fs';
import { expect, onTestFinished, test, vi } from 'vitest';
import { openState, openStores, Session } from '../../src/index.js';
import { stepsOf, UNFINISHED_MAP } from '../../src/state/backends/flags.js';
import { wholeMapOf } from '../../src/runtime/completeness.js';
import { usersAndClicks } from '../erase/support.js';
import { scratchDir } from '../state/contract/subject.js';
import { asofInProcess as asof, jsonLines } from '../support/command.js';

test.each([
  ['asof.state.backend', 'casandra', 'did you mean'],
  ['asof.cassandra.keyspace', 'a"; DROP KEYSPACE b', 'letters, digits'],
  ['asof.cassandra.keyspace', 'k'.repeat(49), 'at most 48'],
  ['asof.cassandra.table-prefix', 'a.b', 'letters, digits'],
  ['asof.cassandra.local-datacenter', "dc'': 1}", 'nodetool status'],
  ['asof.cassandra.contact-points', 'cql://db', 'with or without a port'],
  ['asof.cassandra.contact-points', 'db:99999', 'with or without a port'],
  ['asof.cassandra.consistency', 'most', 'cannot be'],
  ['asof.cassandra.key-space', 'a', 'asof.cassandra.keyspace'],
])('SET %s = %s is refused', async (name, value, message) => {
  await expect(async () => Session.embedded().sql(`SET '${name}' = '${value}'`)).rejects.toThrow(message);
});

test('Cassandra needs a name and an address', async () => {
  const run = (settings: string) =>
    asof(['run', usersAndClicks('x', `SET 'asof.state.backend' = 'cassandra'; ${settings}`).script]);
  expect(await run('')).toMatchObject({ status: 2, stderr: expect.stringContaining("SET 'pipeline.name'") });
  expect(await run("SET 'pipeline.name' = 'a';")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('contact-points'),
  });
  await expect(openStores({ cassandra: { contactPoints: 'db' } })).rejects.toThrow('needs an `application`');
  await expect(openState({ application: 'a' })).rejects.toThrow('contactPoints');
  await expect(openState({ application: 'a', cassandra: { contactPoints: 'db', keySpace: 'b' } })).rejects.toThrow(
    'keyspace',
  );
});

test.each(['memory', 'lmdb'])(
  'the back end %s resumes from a state folder, and leaves nothing without one',
  async (backend) => {
    const { script, state, rows } = usersAndClicks('x', `SET 'asof.state.backend' = '${backend}';`);
    const temporary = scratchDir();
    vi.stubEnv('TMPDIR', temporary);
    onTestFinished(() => void vi.unstubAllEnvs());
    const outputs = [];
    for (const flags of [[], [], ['--state', state], ['--state', state]])
      outputs.push(jsonLines((await asof(['run', script, ...flags])).stdout));
    expect(outputs).toEqual([rows, rows, rows, []]);
    expect(readdirSync(temporary)).toEqual([]);
  },
);

test('a reader who sees part of a commit is kept away before its data, and let in after it', () => {
  const change = (map: string, value: string | null, cleared = false) => ({
    map,
    cleared,
    keys: [''],
    values: [value],
  });
  const [data, whole] = [change('users', 'v'), change(wholeMapOf('users'), '1', true)];
  const [starts, ends] = [change(UNFINISHED_MAP, '1'), change(UNFINISHED_MAP, null)];
  expect(stepsOf([whole, data, starts])).toEqual([[starts, { ...whole, keys: [], values: [] }], [data], [whole]]);
  expect(stepsOf([ends, data])).toEqual([[], [data], [ends]]);
});
