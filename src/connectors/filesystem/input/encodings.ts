import { isUtf8 } from 'node:buffer';
import { countLineEnds } from '../../../formats/ascii.js';
import { inputError } from '../faults.js';

export const UTF_8 = 'utf-8';

const LIKELY_ENCODINGS =
  "'windows-1252' (Western Europe and the Americas), 'windows-1250' (Central Europe), 'windows-1251' (Cyrillic), " +
  "'shift_jis' or 'gbk'";

export const ENCODING_OPTION = "the option 'encoding' (for `asof join` and `asof schema`, --encoding)";
export const ENCODING_CURE = `save the file as UTF-8, or set ${ENCODING_OPTION}, most likely to ${LIKELY_ENCODINGS}`;

export function startsWith(bytes: Buffer, hex: string): boolean {
  return bytes.toString('hex', 0, hex.length / 2) === hex;
}

/** The mark of UTF-32LE starts as that of UTF-16LE does, and so comes first. */
const BYTE_ORDER_MARKS = [
  ['efbbbf', UTF_8],
  ['fffe0000', 'utf-32le'],
  ['0000feff', 'utf-32be'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
];

export function markedEncoding(start: Buffer): { encoding: string; markLength: number } | undefined {
  const found = BYTE_ORDER_MARKS.find(([mark]) => startsWith(start, mark));
  return found && { encoding: found[1], markLength: found[0].length / 2 };
}

/** Zero bytes are valid UTF-8, so UTF-16 with no mark would be read as other text without a fault. */
export function refuseUnmarkedUtf16(start: Buffer): void {
  const zeros = Array.from(start.subarray(0, 4), (byte) => (byte === 0 ? '0' : 'x')).join('');
  if (zeros !== 'x0x0' && zeros !== '0x0x') return;
  const likely = zeros === 'x0x0' ? 'utf-16le' : 'utf-16be';
  throw inputError(
    `the file starts with zero bytes and no byte-order mark; set ${ENCODING_OPTION}, most likely to '${likely}'`,
  );
}

/** Where the first run of bytes that is not UTF-8 starts, or -1. */
export function findInvalidUtf8(bytes: Buffer): number {
  if (isUtf8(bytes)) return -1;
  for (let at = 0; ; at++) {
    const start = at;
    while (bytes[at] >= 0x80) at++;
    if (at > start && !isUtf8(bytes.subarray(start, at))) return start;
  }
}

/** For text in which no bad record can be set aside. `firstLine` is the number of the line that it starts on. */
export function refuseInvalidUtf8(bytes: Buffer, firstLine: number): void {
  const at = findInvalidUtf8(bytes);
  if (at >= 0) throw inputError(`line ${firstLine + countLineEnds(bytes, 0, at)} is not valid UTF-8; ${ENCODING_CURE}`);
}

/** Turns the next bytes into UTF-8; no bytes mean the end. */
export type Transcoder = (bytes?: Buffer) => Buffer;

/** Not by `TextDecoder`, which in some releases of Node has no euro sign in Windows-1252. */
export async function transcoderFor(encoding: string): Promise<Transcoder> {
  const { getDecoder } = (await import('iconv-lite')).default;
  const decoder = getDecoder(encoding, { fatal: true, stripBOM: false });
  return (bytes) => {
    try {
      return Buffer.from((bytes === undefined ? decoder.end() : decoder.write(bytes)) ?? '');
    } catch {
      throw inputError(`the file is not valid ${encoding.toUpperCase()}, or is cut short; ${ENCODING_CURE}`);
    }
  };
}
