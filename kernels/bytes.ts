import { BACKSLASH, CR, LF, QUOTE, SPACE } from '../src/types/characters';

export function byteAt(at: usize): i32 {
  return load<u8>(at);
}

export function isLineEnd(byte: i32): bool {
  return byte === LF || byte === CR;
}

/** `at` is at a line end: LF, CRLF or CR. */
export function afterLineEnd(at: usize): usize {
  return at + (load<u16>(at) === ((LF << 8) | CR) ? 2 : 1);
}

// Sixteen bytes are searched at a time. A search gives "marks": a bit for each byte that was found, the first lowest.

export function equalTo(chunk: v128, byte: i32): v128 {
  return i8x16.eq(chunk, i8x16.splat(byte as i8));
}

export function below(chunk: v128, byte: i32): v128 {
  return i8x16.lt_u(chunk, i8x16.splat(byte as i8));
}

/** Marks what a JSON string cannot hold as it is. */
export function jsonMarks(chunk: v128): i32 {
  return i8x16.bitmask(v128.or(v128.or(equalTo(chunk, QUOTE), equalTo(chunk, BACKSLASH)), below(chunk, SPACE)));
}

/** The marks of the first `count` bytes. */
export function firstMarks(marks: i32, count: usize): i32 {
  return marks & ~(-1 << (min<usize>(count, 16) as i32));
}

function differences(a: usize, b: usize): i32 {
  return i8x16.bitmask(i8x16.eq(v128.load(a), v128.load(b))) ^ 0xffff;
}

export function sameBytes(a: usize, b: usize, count: usize): bool {
  let done: usize = 0;
  for (; count - done > 16; done += 16) if (differences(a + done, b + done) !== 0) return false;
  return (differences(a + done, b + done) & ~(-1 << ((count - done) as i32))) === 0;
}

/** Copies whole chunks, and so leaves stray bytes at the position that it returns. */
export function copyBytes(to: usize, from: usize, count: usize): usize {
  v128.store(to, v128.load(from));
  for (let done: usize = 16; done < count; done += 16) v128.store(to + done, v128.load(from + done));
  return to + count;
}

export function countLineEnds(start: usize, end: usize): i32 {
  let count = 0;
  for (let at = start; at < end; at += 16) {
    const chunk = v128.load(at);
    const loneFeeds = v128.andnot(equalTo(chunk, LF), equalTo(v128.load(at - 1), CR));
    count += popcnt(firstMarks(i8x16.bitmask(v128.or(loneFeeds, equalTo(chunk, CR))), end - at));
  }
  return count;
}
