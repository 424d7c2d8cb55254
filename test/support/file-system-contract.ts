import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import {
  type ListFilter,
  readText,
  type WritableFileSystem,
} from '../../src/connectors/filesystem/file-system/file-system.js';
import { join } from '../../src/connectors/filesystem/file-system/paths.js';

const ALL: ListFilter = { includes: () => true, enters: () => true };
const VISIBLE: ListFilter = { includes: (name) => !/(^|\/)\./.test(name), enters: () => true };

/** What the file connector counts on. `setUp` gives an empty folder to each test. */
export function testFileSystem(setUp: () => { fileSystem: WritableFileSystem; root: string }): void {
  async function given(files: Record<string, string> = {}) {
    const { fileSystem, root } = setUp();
    const at = (name: string) => join(root, name);
    function stage(name: string, text: string, keptLength?: number) {
      const staged = fileSystem.stage(at(name), { folder: root, keptLength });
      staged.write(Buffer.from(text));
      return staged;
    }
    const put = async (name: string, text: string) => stage(name, text).commit(at(name), false);
    const get = (name: string) => readText(fileSystem, at(name));
    const names = async (filter = ALL, folder = root) =>
      (await fileSystem.list(folder, filter)).map(({ name }) => name).sort();
    for (const [name, text] of Object.entries(files)) await put(name, text);
    return { fileSystem, root, at, stage, put, get, names };
  }

  test('tells a file from a folder, and both from nothing', async () => {
    const { fileSystem, at } = await given({ 'in/a.csv': 'abc' });
    const status = await fileSystem.stat(at('in/a.csv'));
    expect(status).toMatchObject({ kind: 'file', size: 3, id: expect.stringMatching(/^[^:]+$/) });
    expect(Math.abs(status.modifiedAtMs - Date.now())).toBeLessThan(600_000);
    expect(await fileSystem.stat(at('in'))).toMatchObject({ kind: 'folder' });
    for (const name of ['i', 'in/a', 'in/a.csv/b', 'out/a.csv'])
      expect(await fileSystem.stat(at(name))).toBeUndefined();
    await expect(async () => fileSystem.open(at('in/b.csv'))).rejects.toMatchObject({
      code: 'ENOENT',
      errno: expect.any(Number),
      syscall: expect.any(String),
    });
  });

  test('gives one status by stat, list and open', async () => {
    const { fileSystem, root, at } = await given({ a: 'abc' });
    const status = await fileSystem.stat(at('a'));
    const [entry] = await fileSystem.list(root, ALL);
    const file = await fileSystem.open(at('a'));
    file.close();
    expect([entry.status ?? status, file.status]).toEqual([status, status]);
  });

  test('lists what is included below a folder, at any depth', async () => {
    const below = ['.hidden', 'a b+%41é.csv', 'b.txt', 'day=1/c.csv', 'day=1/x/d.csv', 'day=2/e.csv', 'f.csv'];
    const { at, names } = await given(Object.fromEntries([...below.map((name) => [`in/${name}`, '']), ['in2/g', '']]));
    expect(await names(ALL, at('in'))).toEqual(below);
    const filter: ListFilter = {
      includes: (name) => /^day=1.*csv$/.test(name),
      enters: (name) => name.startsWith('day=1'),
    };
    expect(await names(filter, at('in'))).toEqual(['day=1/c.csv', 'day=1/x/d.csv']);
    expect([await names(ALL, at('i')), await names(ALL, at('in/f.csv'))]).toEqual([[], []]);
  });

  test('reads ranges side by side, into shared memory too, and falls short only at the end', async () => {
    const text = Array.from({ length: 50_000 }, (_, index) => index).join();
    const { fileSystem, at } = await given({ a: text });
    const file = await fileSystem.open(at('a'));
    const ranges = [
      [100_000, 150_000],
      [0, 7],
      [5, 0],
      [text.length - 2, 9],
      [text.length + 1, 1],
    ];
    const read = async ([offset, length]: number[]) => {
      const target = Buffer.from(new SharedArrayBuffer(length + 3), 3);
      return target.toString('utf8', 0, await file.read(target, offset));
    };
    const found = await Promise.all(ranges.map(read));
    file.close();
    expect(found).toEqual(ranges.map(([offset, length]) => text.slice(offset, offset + length)));
  });

  test('never mixes two versions of a file', async () => {
    const { fileSystem, at, put } = await given({ a: 'old' });
    const file = await fileSystem.open(at('a'));
    await put('a', 'new');
    const target = Buffer.alloc(3);
    const [outcome] = await Promise.allSettled([(async () => file.read(target, 0))()]);
    file.close();
    expect(['old', 'ESTALE']).toContain(outcome.status === 'rejected' ? outcome.reason.code : target.toString());
    expect((await fileSystem.stat(at('a'))).id).not.toBe(file.status.id);
  });

  test.each([false, true])('shows a staged file only once it is committed (durable: %s)', async (isDurable) => {
    const { fileSystem, root, at, get, names } = await given({ 'out/a': 'old' });
    const staged = fileSystem.stage(at('out'), { folder: at('out') });
    const reused = Buffer.from(new SharedArrayBuffer(100_000));
    for (const letter of 'xyz') {
      staged.write(reused.fill(letter));
      reused.fill(0);
      await staged.drain();
      staged.release();
    }
    await fileSystem.removeAbandoned(at('out'));
    expect(await names(VISIBLE)).toEqual(['out/a']);
    const id = await staged.commit(at('out/day=1/b'), isDurable);
    expect(await get('out/day=1/b')).toBe(Array.from('xyz', (letter) => letter.repeat(100_000)).join(''));
    expect((await fileSystem.stat(at('out/day=1/b'))).id).toBe(id);
    expect(await names(ALL, root)).toEqual(['out/a', 'out/day=1/b']);
  });

  test('stages the start of a file and more, and leaves nothing of what is discarded', async () => {
    const { at, stage, get, names } = await given({ a: 'kept, cut' });
    await stage('a', 'never', 2).discard();
    const staged = stage('a', ', added', 4);
    expect(await get('a')).toBe('kept, cut');
    await staged.commit(at('a'), false);
    expect([await get('a'), await names()]).toEqual(['kept, added', ['a']]);
  });

  test('lets one of several create a file', async () => {
    const { fileSystem, at, get } = await given();
    const won = await Promise.all(['0', '1', '2', '3'].map(async (text) => fileSystem.create(at('lock'), text)));
    expect(won.filter(Boolean)).toHaveLength(1);
    expect(await get('lock')).toBe(String(won.indexOf(true)));
  });

  test('replaces, touches and removes a small file', async () => {
    const { fileSystem, root, at, get, names } = await given();
    for (const text of ['first', 'next']) await fileSystem.replace(at('a'), text);
    await fileSystem.checkWritable(root, 'folder');
    await fileSystem.checkWritable(at('a'), 'file');
    const before = await fileSystem.stat(at('a'));
    await setTimeout(20);
    await fileSystem.touch(at('a'));
    expect((await fileSystem.stat(at('a'))).modifiedAtMs).toBeGreaterThan(before.modifiedAtMs);
    expect([await get('a'), await names()]).toEqual(['next', ['a']]);
    for (const name of ['a', 'a']) await fileSystem.remove(at(name));
    expect(await get('a')).toBeUndefined();
  });

  test('writes in place, if it can', async ({ skip }) => {
    const { fileSystem, at, stage, put, get } = await given();
    const inPlace = fileSystem.inPlace ?? skip();
    const id = await put('a', 'one, cut');
    const [file, staged] = [inPlace.reopen(at('a'), id, 8), stage('a', ' two')];
    await file.truncate(3);
    await file.writeStaged(staged);
    await staged.discard();
    file.release();
    file.write(Buffer.from(' three'));
    await file.sync();
    file.release();
    expect([await get('a'), (await fileSystem.stat(at('a'))).id]).toEqual(['one two three', id]);
    await put('a', 'another');
    await expect(async () => (file.write(Buffer.from('!')), file.sync())).rejects.toThrow('has been replaced');
    for (const name of ['a', 'b']) await inPlace.append(at(name), ' line', true);
    expect([await get('a'), await get('b')]).toEqual(['another line', ' line']);
  });

  test('makes folders and removes empty ones, if it has any', async ({ skip }) => {
    const { fileSystem, root, at } = await given({ 'a/file': '' });
    const folders = fileSystem.folders ?? skip();
    expect([await folders.make(at('a/b/c/d')), await folders.make(at('a/b'))]).toEqual([at('a'), at('a/b')]);
    await folders.sync(at('a/b'));
    const kinds = () => Promise.all(['a', 'a/b', 'a/b/c'].map(async (name) => (await fileSystem.stat(at(name)))?.kind));
    await folders.removeEmpty(at('a/b/c/d'), at('a/b'));
    expect(await kinds()).toEqual(['folder', 'folder', undefined]);
    await folders.removeEmpty(at('a/b'), root);
    expect(await kinds()).toEqual(['folder', undefined, undefined]);
  });
}
