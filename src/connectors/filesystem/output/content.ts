import type { FileRef } from '../file-system/file-system.js';
import { withStoredFile } from '../input/stored-input.js';

/** The first bytes of a file, or all of them: how many, and their CRC-32. */
export type Content = { readonly length: number; readonly checksum: number };

export const NO_CONTENT: Content = { length: 0, checksum: 0 };

export function sameContent(a: Content, b: Content): boolean {
  return a.length === b.length && a.checksum === b.checksum;
}

/** The first `length` bytes of a file. It reads only what follows `known`, a shorter start of it. */
export async function contentOf(file: FileRef, length: number, known: Content = NO_CONTENT): Promise<Content> {
  if (length === known.length) return { length, checksum: known.checksum };
  return {
    length,
    checksum: await withStoredFile(file, (bytes) => bytes.checksum(known.length, length, known.checksum)),
  };
}

/** Whether a file that is `known` to start one way also starts with `content`. It reads only what lies between the two. */
export async function startsWithContent(
  file: FileRef,
  content: Content,
  known: Content = NO_CONTENT,
): Promise<boolean> {
  const [shorter, longer] = content.length < known.length ? [content, known] : [known, content];
  return sameContent(await contentOf(file, longer.length, shorter), longer);
}
