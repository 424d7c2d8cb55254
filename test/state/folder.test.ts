import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { open } from 'lmdb';
import { expect, onTestFinished, test } from 'vitest';
import { codec, openStores } from '../../src/index.js';
import { stateFolders } from '../../src/backends/registry.js';
import { storageReader } from '../../src/state/storage.js';
import { readDefinitions } from '../../src/state/stores/definition.js';
import { readStore } from '../../src/state/stores/read-store.js';
import { collect, scratchDir } from './contract/subject.js';

const TEXT = { key: codec.string, value: codec.string };
const LIBRARY = new URL('../../dist/index.js', import.meta.url).href;

/** Runs `body` in another process that has `stores` and `store` open on the folder. */
function child(dir: string, body: string, limits = 'true', launcher = '') {
  const program = `
    import { codec, openStores } from ${JSON.stringify(LIBRARY)};
    const stores = await openStores({ dir: ${JSON.stringify(dir)} }).catch((error) => {
      console.log(error.code, error.message);
      process.exit(1);
    });
    const store = stores.keyValue('s', { key: codec.string, value: codec.string });
    ${body}`;
  const running = spawn('sh', [
    '-c',
    `${limits} && exec ${launcher} "$0" --input-type=module -e "$1"`,
    process.execPath,
    program,
  ]);
  onTestFinished(() => void running.kill('SIGKILL'));
  const lines = createInterface(running.stdout)[Symbol.asyncIterator]();
  return { running, exited: once(running, 'exit'), line: async () => (await lines.next()).value };
}

async function keysIn(dir: string) {
  const stores = await openStores({ dir });
  const entries = await collect(stores.keyValue('s', TEXT).all());
  await stores.close();
  return entries.map(({ key }) => key);
}

function snapshot(dir: string) {
  return readdirSync(dir).map((name) => [name, readFileSync(join(dir, name)).toString('hex')]);
}

async function expectRefused(dir: string, message: string) {
  await expect(openStores({ dir })).rejects.toMatchObject({ code: 'state', message: expect.stringContaining(message) });
}

test('another process can read what is committed, and can write only once the owner is killed', async () => {
  const dir = scratchDir();
  const owner = child(
    dir,
    `await store.put('kept', ''); await stores.commit(); await store.put('lost', '');
     console.log('ready'); process.stdin.on('data', () => store.count());`,
  );
  expect(await owner.line()).toBe('ready');
  await expectRefused(dir, `in use by another process (${owner.running.pid})`);
  const reader = storageReader(await stateFolders.open(dir, { readOnly: true }));
  const [definition] = await readDefinitions(reader);
  expect(await collect(readStore(reader, definition).store.all())).toEqual([{ key: 'kept', value: '' }]);
  await reader.close();
  owner.running.kill('SIGKILL');
  await owner.exited;
  expect(await keysIn(dir)).toEqual(['kept']);
});

test('a second opening in the same process is refused, and leaves the lock in place', async () => {
  const dir = scratchDir();
  const stores = await openStores({ dir });
  await expectRefused(dir, 'in use by this process');
  expect(await child(dir, '').exited).toEqual([1, null]);
  await stores.close();
  expect(await child(dir, 'await stores.close();').exited).toEqual([0, null]);
});

test('a reader sees the later commits of another process', async () => {
  const dir = scratchDir();
  await keysIn(dir);
  const reader = storageReader(await stateFolders.open(dir, { readOnly: true }));
  const { store } = readStore(reader, (await readDefinitions(reader))[0]);
  await expectRefused(dir, 'this process has it open for reading');
  await child(dir, `await store.put('a', 'new'); await stores.close();`).exited;
  await expect.poll(() => store.get('a'), { timeout: 60_000 }).toBe('new');
  await reader.close();
});

test('a full disk fails the commit and keeps the one before', async () => {
  const dir = scratchDir();
  const writer = child(
    dir,
    `await store.put('small', ''); await stores.commit();
     for (let i = 0; i < 5000; i++) await store.put('large' + i, 'x'.repeat(1000));
     for (const step of ['commit', 'close']) await stores[step]().catch((error) => console.log(error.code, error.message));`,
    'ulimit -f 1000',
  );
  for (let attempt = 0; attempt < 2; attempt++) expect(await writer.line()).toMatch(/^state .*the disk is full/);
  expect(await writer.exited).toEqual([0, null]);
  expect(await keysIn(dir)).toEqual(['small']);
});

test('a disk that is full from the start is refused before LMDB maps anything', async () => {
  const dir = scratchDir();
  const writer = child(dir, '', 'ulimit -f 8');
  expect(await writer.line()).toMatch(/^state .*the disk is full/);
  expect(await writer.exited).toEqual([1, null]);
  expect(await keysIn(dir)).toEqual([]);
});

// As in a container, the process has the id 1, and mounts of its own.
const CONTAINER = 'unshare --user --map-root-user --mount --pid --fork --kill-child';
const hasContainers = spawnSync('sh', ['-c', `${CONTAINER} true`]).status === 0;

test.runIf(hasContainers)('so is a volume of 16 KB', async () => {
  const dir = scratchDir();
  const writer = child(dir, '', 'true', `${CONTAINER} sh -c 'mount -t tmpfs -o size=16k none ${dir} && exec "$@"' sh`);
  expect(await writer.line()).toMatch(/^state .*the disk is full/);
});

test.runIf(hasContainers)('a second container with the same process id is refused', async () => {
  const dir = scratchDir();
  const owner = child(
    dir,
    `console.log(process.pid); process.stdin.on('end', () => stores.close()).resume();`,
    'true',
    CONTAINER,
  );
  expect(await owner.line()).toBe('1');
  const second = child(dir, '', 'true', CONTAINER);
  expect(await second.line()).toMatch(/^state .*in use by another process with the same id \(1\)/);
  owner.running.stdin.end();
  await owner.exited;
  expect(await child(dir, 'await stores.close();', 'true', CONTAINER).exited).toEqual([0, null]);
});

test('only its owner can read a folder, also one that was open to all', async () => {
  const dir = join(scratchDir(), 'state');
  const paths = () => [dir, ...readdirSync(dir).map((name) => join(dir, name))];
  const modes = () => paths().map((path) => statSync(path).mode & 0o777);
  const expected = [0o700, ...Array(5).fill(0o600)];
  await keysIn(dir);
  expect(modes()).toEqual(expected);
  for (const path of paths()) chmodSync(path, statSync(path).mode | 0o066);
  await keysIn(dir);
  expect(modes()).toEqual(expected);
});

test.each([
  ['asof-state.json', '{"formatVersion":3}', 'a newer asof wrote it (format version 3'],
  ['asof-state.json', '{"form', '`asof-state.json` is damaged'],
  ['data.mdb', 'x'.repeat(20_000), '`data.mdb` is damaged'],
])('a folder with a wrong %s is refused and left as it is', async (file, contents, message) => {
  const dir = scratchDir();
  await keysIn(dir);
  writeFileSync(join(dir, file), contents);
  const before = snapshot(dir);
  await expectRefused(dir, message);
  expect(snapshot(dir)).toEqual(before);
});

test("a folder of the user's own files is refused, and so is a file", async () => {
  const dir = scratchDir();
  writeFileSync(join(dir, 'notes.txt'), '');
  await expectRefused(dir, 'not an asof state folder (it holds `notes.txt`)');
  await expectRefused(join(dir, 'notes.txt'), 'a file is in its place');
  expect(readdirSync(dir)).toEqual(['notes.txt']);
  expect(await keysIn(join(dir, 'new', 'state.v1'))).toEqual([]);
});

test('a paused scan holds no read transaction', async () => {
  const dir = scratchDir();
  const stores = await openStores({ dir });
  const store = stores.keyValue('s', TEXT);
  await store.putAll(Array.from({ length: 100 }, (_, index) => [String(index), '']));
  await stores.commit();
  const scan = store.all();
  await scan.next();
  const observer = open({ path: join(dir, 'data.mdb'), overlappingSync: false });
  await expect.poll(() => observer.readerList(), { timeout: 60_000 }).not.toMatch(/ \d+$/m);
  expect(await collect(scan)).toHaveLength(99);
  await observer.close();
  await stores.close();
});
