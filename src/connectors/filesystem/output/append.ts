import { isUtf8 } from 'node:buffer';
import { AsofError } from '../../../types/errors.js';
import { shownPath } from '../../local-disk.js';
import type { FileRef } from '../file-system/file-system.js';
import { UTF_8 } from '../input/encodings.js';
import { ENDED } from '../input/input.js';
import { withStoredFile } from '../input/stored-input.js';
import { TextInput } from '../input/text-input.js';
import { contentOf } from './content.js';
import type { Adapter } from './part-writer.js';
import type { Base } from './record.js';
import { ANOTHER_PATH, cannotWrite } from './refusals.js';
import type { FoundFile, Site } from './site.js';

const CHUNK_BYTES = 1 << 20;
const [LF, CR, QUOTE] = Buffer.from('\n\r"');

/** Refuses a file with which the rows would not read as one. */
export async function baseOf(site: Site, file: FoundFile): Promise<Base> {
  const { path, status, claim } = file;
  const { format } = site;
  const base = { ...(await contentOf(file, status.size, claim)), shape: format.shape };
  if (format.textRequest === undefined) {
    if (await startsWithHead(file, format.head)) return base;
    throw unfit(site, path, 'has another schema or codec, or another program wrote it');
  }
  const { start, last, isPacked } = await scanText(site, file, Infinity);
  if (isPacked !== (site.target.compression !== undefined))
    throw unfit(site, path, 'is not compressed as its name says');
  checkStart(site, path, start);
  const hasCrlf = !isJson(site) && start[start.indexOf(LF) - 1] === CR;
  return { ...base, lacksLineEnd: last !== undefined && last !== LF, hasCrlf };
}

/** For a text file in the folder that rows are added to. */
export async function checkHeader(site: Site, file: FileRef): Promise<void> {
  if (site.format.head.length > 0) checkStart(site, file.path, (await scanText(site, file, CHUNK_BYTES)).start);
}

function isJson({ format }: Site): boolean {
  return format.layout.format.endsWith('json');
}

function checkStart(site: Site, path: string, start: Buffer): void {
  const [found, wanted] = [start, site.format.head].map((bytes) => bytes.toString().split(/\r?\n/, 1)[0]);
  const plain = (header: string): string => header.replace(/[" ]/g, '').toLowerCase();
  if (wanted !== '' && plain(found) !== plain(wanted))
    throw unfit(
      site,
      path,
      `has the header \`${found.slice(0, 200).replace(/\p{Cc}/gu, ' ')}\`, and the table's is \`${wanted}\``,
    );
  const isWholeLine = start.includes(LF) || start.length < CHUNK_BYTES;
  if (isJson(site) && isWholeLine && !/^(\{.*\})?$/s.test(found.trim()))
    throw unfit(site, path, 'does not have a JSON object on each line');
}

function unfit({ target }: Site, path: string, problem: string): AsofError {
  return cannotWrite(target.path, `rows cannot be added, as ${target.isFolder ? shownPath(path) : 'it'} ${problem}`, [
    'make the table and the file agree',
    'write INSERT OVERWRITE to replace it',
    ANOTHER_PATH,
  ]);
}

/** For a file that is now `length` bytes long. */
export function adapterFor(base: Base, length: number): Adapter | undefined {
  let lacksLineEnd = base.lacksLineEnd && length === base.length;
  if (!lacksLineEnd && !base.hasCrlf) return undefined;
  return (records) => {
    const bytes = lacksLineEnd ? Buffer.concat([Buffer.of(LF), records]) : records;
    lacksLineEnd = false;
    return base.hasCrlf ? withCrlf(bytes) : bytes;
  };
}

/** A line end within quotes is part of a value, and stays. */
function withCrlf(records: Uint8Array): Uint8Array {
  const bytes = Buffer.allocUnsafe(2 * records.length);
  let [length, isQuoted] = [0, false];
  for (const byte of records) {
    if (byte === QUOTE) isQuoted = !isQuoted;
    if (byte === LF && !isQuoted) bytes[length++] = CR;
    bytes[length++] = byte;
  }
  return bytes.subarray(0, length);
}

function startsWithHead(file: FileRef, head: Buffer): Promise<boolean> {
  return withStoredFile(file, async (bytes) => head.equals(await bytes.read(0, Math.min(head.length, bytes.size))));
}

/** The start of a file's text, and the last byte of what was read. Refuses any but UTF-8. */
async function scanText(
  site: Site,
  file: FileRef,
  bytesMax: number,
): Promise<{ start: Buffer; last?: number; isPacked: boolean }> {
  const input = await TextInput.open(file);
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  let [start, unchecked] = [Buffer.alloc(0), Buffer.alloc(0)];
  let last: number | undefined;
  try {
    for (let [total, count] = [0, 0]; count !== ENDED && total < bytesMax; total += count) {
      count = await input.read(chunk);
      const fresh = chunk.subarray(0, Math.max(0, count));
      const bytes = Buffer.concat([unchecked, fresh]);
      if (start.length < CHUNK_BYTES) start = Buffer.concat([start, fresh]);
      // No character spans a line end, so whole lines can be checked by themselves.
      const end = count === ENDED ? bytes.length : bytes.lastIndexOf(LF) + 1;
      if (!isUtf8(bytes.subarray(0, end)) || (input.coding.encoding ?? UTF_8) !== UTF_8)
        throw unfit(site, file.path, 'is not UTF-8');
      [unchecked, last] = [bytes.subarray(end), fresh.at(-1) ?? last];
    }
    return { start, last, isPacked: input.isPacked };
  } catch (error) {
    if (error instanceof AsofError && error.code === 'input')
      throw unfit(site, file.path, `cannot be read (${error.message})`);
    throw error;
  } finally {
    input.close();
  }
}
