/**
 * How an external sort holds a record: two words of header, and then its bytes as big-endian words, the last padded with
 * zeros. Records then compare and move a word at a time. No record is the start of another, so the padding never decides.
 */

/** Where the header has the record's length in bytes. */
export const LENGTH = 0;
/** Where it has the number of leading words that the record shares with the one before it in its run. */
export const SHARED = 1;
export const HEADER_WORDS = 2;

/** Stands for the number of shared words where two records are equal. */
export const EQUAL = 0x7fffffff;

export function wordCountOf(byteLength: number): number {
  return (byteLength + 3) >>> 2;
}

/** The first word in which two records differ, given that they share `from` words; or else {@link EQUAL}. */
export function firstDifference(a: Int32Array, aAt: number, b: Int32Array, bAt: number, from: number): number {
  const count = wordCountOf(a[aAt + LENGTH]);
  for (let word = from; word < count; word++)
    if (a[aAt + HEADER_WORDS + word] !== b[bAt + HEADER_WORDS + word]) return word;
  return EQUAL;
}

/** Writes the bytes as the record at `at`, and returns where it ends. */
export function writeRecord(source: DataView, start: number, end: number, words: Int32Array, at: number): number {
  words[at + LENGTH] = end - start;
  let to = at + HEADER_WORDS;
  let from = start;
  for (; from + 4 <= end; from += 4) words[to++] = source.getInt32(from);
  if (from === end) return to;
  let last = 0;
  for (let shift = 24; from < end; shift -= 8) last |= source.getUint8(from++) << shift;
  words[to] = last;
  return to + 1;
}

/** Copies out the bytes of the record at `at`, and returns where they end. It overwrites up to three bytes more. */
export function readRecord(words: Int32Array, at: number, target: DataView, start: number): number {
  const end = start + words[at + LENGTH];
  for (let from = at + HEADER_WORDS, to = start; to < end; to += 4) target.setInt32(to, words[from++]);
  return end;
}
