import { crc32, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { BLOCK_BYTES } from '../../src/connectors/filesystem/input/block-buffer.js';
import { csvOf, folderWith, numbered, openSource, readAll, TestBookmarks, tableIn } from './support.js';

const open = (content, options = {}, overrides = {}) =>
  openSource(
    tableIn(folderWith({ 'a.csv': content }), 'id INT, name STRING', { path: 'a.csv', ...options }),
    overrides,
  );
const read = async (content, options = {}) => (await open(content, options)).drain();
const latin1 = (text) => Buffer.from(text, 'latin1');
const many = numbered(60_000);

describe('gzip', () => {
  const text = csvOf(many);
  const packed = gzipSync(text);

  test('is known by its content, and may have several members and padding', async () => {
    const members = [gzipSync(text.slice(0, 1001)), gzipSync(''), gzipSync(text.slice(1001)), Buffer.alloc(100_000)];
    expect(await read(Buffer.concat(members))).toEqual(many);
    expect(await read(gzipSync(''))).toEqual([]);
  });

  test.each([1, 9, packed.length - 5, packed.length >> 1])('cut short by %i bytes is an error', async (lost) => {
    await expect(read(packed.subarray(0, -lost))).rejects.toThrow(/a.csv: the gzip data is truncated/);
  });

  test.each([['junk'], ['\0\0junk']])('followed by %j is an error', async (junk) => {
    await expect(read(Buffer.concat([packed, Buffer.from(junk)]))).rejects.toThrow(/gzip data is damaged/);
  });

  test('other archives are named', async () => {
    await expect(read(Buffer.from('fd377a585a000004', 'hex'))).rejects.toThrow(/packed with xz/);
  });
});

describe('encodings', () => {
  const rows = numbered(40_000).map(([id]) => [id, `Zoë 😀 ${id}`]);
  const text = `id,name\n${csvOf(rows)}`;

  test.each([
    ['UTF-8', () => Buffer.from(text)],
    ['UTF-8 with a mark', () => Buffer.from(`\ufeff${text}`)],
    ['UTF-16LE', () => Buffer.from(`\ufeff${text}`, 'utf16le')],
    ['UTF-16BE', () => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
    ['UTF-16BE in gzip', () => gzipSync(Buffer.from(`\ufeff${text}`, 'utf16le').swap16())],
  ])('%s', async (_, content) => {
    expect(await read(content())).toEqual(rows);
  });

  test.each([0, 60_000])('no encoding is guessed, after %i rows of ASCII', async (count) => {
    const content = latin1(`${csvOf(numbered(count))}1,Plze\xf2 \x80\n`);
    await expect(read(content)).rejects.toThrow(
      new RegExp(`a.csv:${count + 1}:7: .*not valid UTF-8.*'encoding'.*'windows-1252'.*'windows-1250'`),
    );
    expect((await read(content, { encoding: 'windows-1250' })).at(-1)).toEqual([1, 'Plzeň €']);
  });

  test.each(['id,n\xe4me\n1,a\n', 'id,name,gr\xf6\xdfe\n1,a,b\n'])(
    'the header %j names the option',
    async (content) => {
      await expect(read(latin1(content))).rejects.toThrow(/a.csv: line 1 is not valid UTF-8.*'encoding'/);
    },
  );

  test.each([
    ['utf-16le', Buffer.from(text, 'utf16le')],
    ['utf-16be', Buffer.from(text, 'utf16le').swap16()],
  ])('%s with no mark needs the option', async (encoding, content) => {
    await expect(read(content)).rejects.toThrow(new RegExp(`'encoding'.*'${encoding}'`));
    expect(await read(content, { encoding })).toEqual(rows);
  });

  test('a mark counts for more than the option', async () => {
    expect(await read('\ufeff1,é\n', { encoding: 'windows-1252' })).toEqual([[1, 'é']]);
    expect(await read(Buffer.from('fffe0000310000002c00000000f60100', 'hex'))).toEqual([[1, '😀']]);
  });

  test.each([0, 1, 2, 3])('a first odd character that straddles two reads, at %i', async (shift) => {
    const name = `${'x'.repeat(BLOCK_BYTES - 2 - shift)}😀`;
    expect(await read(`1,${name}\n`)).toEqual([[1, name]]);
  });

  test('in UTF-8, a record that is not is a bad record and the rest is read', async () => {
    const content = Buffer.concat([Buffer.from(`0,é\n${csvOf(many)}`), latin1('1,"a\nb\xe9"\r\n2,\xe9\n3,c\nx,d')]);
    const source = await open(content, {}, { setsAside: true });
    expect(await source.drain()).toEqual([[0, 'é'], ...many, [3, 'c']]);
    expect(source.rejected.map(({ line, column }) => [line, column])).toEqual([
      [60_003, 2],
      [60_004, 3],
      [60_006, 1],
    ]);
    expect(source.rejected[0].reason).toMatch(/not valid UTF-8.*'encoding'/);
  });

  test('text that ends within a character stops the run', async () => {
    await expect(read(Buffer.from('\ufeff1,a\n', 'utf16le').subarray(0, -1))).rejects.toThrow(/not valid UTF-16LE/);
  });

  test('the option names any other', async () => {
    expect(await read(latin1('1,\xcc\xee\xf1\xea\xe2\xe0\n'), { encoding: 'windows-1251' })).toEqual([[1, 'Москва']]);
    expect(await read(latin1('1,\xc3\xa9\x80\n'), { encoding: 'cp1252' })).toEqual([[1, 'Ã©€']]);
    await expect(read(latin1('1,\xe9\n'), { encoding: 'UTF-8' })).rejects.toThrow(/a.csv:1:3: .*not valid UTF-8/);
    await expect(read('', { encoding: 'klingon' })).rejects.toThrow(/'encoding' cannot be 'klingon'/);
  });
});

describe('a later run', () => {
  const runOver = (dir, bookmarks, options = {}) =>
    readAll(tableIn(dir, 'id INT, name STRING', { path: 'a.csv', ...options }), { bookmarks });

  test('goes on from a position of format 1 in a file that was taken for Windows-1252, once that is named', async () => {
    const position = { offset: 6, checksum: crc32('1,€\n'), stamp: '', skippedLines: 0 };
    const bookmarks = new TestBookmarks();
    const coding = { encoding: 'windows-1252' };
    bookmarks.set('file:a.csv', { version: 1, rank: 0, depth: 0, lines: 1, position: { ...position, coding } });
    for (const content of ['1,\x80\n', '1,\x80\n2,\xe9\n']) {
      await expect(runOver(folderWith({ 'a.csv': latin1(content) }), bookmarks)).rejects.toThrow(
        /an earlier run read the file as windows-1252.*set 'encoding' = 'windows-1252'/,
      );
    }
    const dir = folderWith({ 'a.csv': latin1('1,\x80\n2,\xe9\n') });
    expect(await runOver(dir, bookmarks, coding)).toEqual([[2, 'é']]);
  });

  test('takes an encoding that is named after a run has stopped for want of it', async () => {
    const dir = folderWith({ 'a.csv': latin1('1,a\n2,\xf2\n') });
    const bookmarks = new TestBookmarks();
    await expect(runOver(dir, bookmarks)).rejects.toThrow(/a.csv:2:3/);
    expect(await runOver(dir, bookmarks, { encoding: 'windows-1250' })).toEqual([[2, 'ň']]);
  });
});
