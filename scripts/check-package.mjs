// Installs the package as users do, from a tarball and from a git URL, each in an empty folder, and uses it there.
// The git URL is this repository's last commit.
import assert from 'node:assert/strict';
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join, sep } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath, pathToFileURL } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const ASOF = 'node_modules/.bin/asof';
const EXAMPLE = 'node_modules/asof/examples/transactions/enrich.sql';

const PROGRAM = `
async function main(): Promise<void> {
  const session = asof.Session.embedded();
  const rows = await session.fromRows('t', { n: 'INT NOT NULL' }, [{ n: 21 }]).toArray();
  const doubled: number = rows[0].n * 2;
  // @ts-expect-error: the row's type has no such column
  void rows[0].m;
  const stores = await asof.openStores({ dir: process.argv[2] });
  const store = stores.keyValue('s', { key: asof.codec.string, value: asof.codec.number });
  await store.put('k', doubled);
  console.log(await store.get('k'));
  await stores.close();
}
void main();

// A program that emits declarations must be able to name the types that it exports.
const session = asof.Session.embedded();
export const events = session.createTable('events', { k: 'INT', ts: 'TIMESTAMP(3)' }, { eventTime: 'ts' });
export const joined = events.asofJoin(events, { on: 'k', time: 'ts', type: 'left' });
export const grouped = joined.tumble('1 h').groupBy('k');
export const count = asof.agg.count();
export const keys = asof.codec.tuple(asof.codec.string, asof.codec.number);
export const read = async (state: asof.Pipeline) => ({
  found: await state.store('events', 'table').lookup(1),
  windows: state.store('counts', 'window').fetchAll(),
  wait: state.status().steps[0].wait,
});`;

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: 'utf8', stdio: ['ignore', 'pipe', 'pipe'] });

/** Fails if a package's `engines` exclude this Node, which npm only warns of. */
function install(cwd, ...args) {
  const { status, stderr } = spawnSync('npm', [...args, '--loglevel', 'warn'], { cwd, encoding: 'utf8' });
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /EBADENGINE/);
}

/** The lockfile's packages, those for development too, must install without a warning on this Node. */
function checkLockfile(dir) {
  mkdirSync(dir);
  for (const name of ['package.json', 'package-lock.json']) copyFileSync(join(ROOT, name), join(dir, name));
  install(dir, 'ci', '--dry-run', '--ignore-scripts');
}

function checkContents(dir) {
  const root = join(dir, 'node_modules/asof');
  const paths = readdirSync(root, { recursive: true }).filter((path) => !path.startsWith('node_modules'));
  const topLevel = new Set(paths.filter((path) => !path.includes(sep)));
  assert.deepEqual(
    topLevel,
    new Set(['CHANGELOG.md', 'LICENSE', 'README.md', 'dist', 'docs', 'examples', 'package.json']),
  );
  assert.deepEqual(
    paths.filter((path) => /[.]test[.]|\b(test|bench)[/\\]/.test(path)),
    [],
  );
  const { imports } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  for (const path of Object.values(imports)) assert.ok(existsSync(join(root, path)), path);
}

function checkCommand(dir) {
  assert.equal(run(dir, ASOF, 'run', EXAMPLE).trimEnd().split('\n').length, 8);
  writeFileSync(join(dir, 'many.jsonl'), '{"n":1,"padding":"enough to make the input large"}\n'.repeat(2_000_000));
  writeFileSync(join(dir, 'many.sql'), 'CREATE TABLE t (n INT); SELECT n FROM t WHERE n > 1');
  run(dir, ASOF, 'run', 'many.sql', '--input', 't=many.jsonl', '--threads', '2', '--stats', 'stats.json');
  const { threads, sources } = JSON.parse(readFileSync(join(dir, 'stats.json'), 'utf8'));
  assert.deepEqual([threads, sources[0].rows], [2, 2_000_000]);
}

async function checkConsole(dir) {
  const child = spawn(ASOF, ['run', EXAMPLE, '--listen', '127.0.0.1:0'], {
    cwd: dir,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exit = once(child, 'exit');
  try {
    let address;
    for await (const line of createInterface(child.stderr))
      if ((address = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0])) break;
    assert.ok(address, 'the command did not say where it listens');
    const page = await (await fetch(address, { headers: { accept: 'text/html' } })).text();
    const assets = Array.from(page.matchAll(/(?:src|href)="(?!data:)([^"#]+\.(?:js|css))"/g), ([, path]) => path);
    assert.ok(assets.length > 0, 'the console has no script');
    for (const path of assets) assert.equal((await fetch(new URL(path, address))).status, 200, path);
    const entry = await fetch(new URL('stores/balances/keys/A-100', address));
    assert.equal((await entry.json()).key, 'A-100');
  } finally {
    child.kill('SIGKILL');
    await exit;
  }
}

function checkLibrary(dir) {
  writeFileSync(join(dir, 'program.mts'), `import * as asof from 'asof';${PROGRAM}`);
  writeFileSync(join(dir, 'program.cts'), `import asof = require('asof');${PROGRAM}`);
  const options = [
    '--strict',
    '--declaration',
    '--module',
    'node16',
    '--target',
    'es2022',
    '--types',
    'node',
    '--typeRoots',
    join(ROOT, 'node_modules/@types'),
  ];
  run(dir, join(ROOT, 'node_modules/.bin/tsc'), ...options, 'program.mts', 'program.cts');
  for (const kind of ['mjs', 'cjs'])
    assert.equal(run(dir, process.execPath, `program.${kind}`, `state-${kind}`), '42\n');
}

const scratch = mkdtempSync(join(tmpdir(), 'asof-package-'));
try {
  run(ROOT, 'npm', 'pack', '--pack-destination', scratch);
  const sources = { tarball: join(scratch, readdirSync(scratch)[0]), git: `git+${pathToFileURL(ROOT).href}` };
  checkLockfile(join(scratch, 'lockfile'));
  for (const [name, source] of Object.entries(sources)) {
    const dir = join(scratch, name);
    mkdirSync(dir);
    writeFileSync(join(dir, 'package.json'), '{}');
    install(dir, 'install', source);
    checkContents(dir);
    checkCommand(dir);
    await checkConsole(dir);
    checkLibrary(dir);
    console.log(`installed from the ${name}: the command, its workers, the console and the library work`);
  }
} catch (error) {
  console.error(error.stdout ?? '', error);
  process.exitCode = 1;
} finally {
  rmSync(scratch, { recursive: true, force: true });
}
