// Most records are spelled like the one before. So the text from each value to the next, its "gap", is remembered by
// the member's place in the object, and one comparison mostly does for the comma, the spaces, the name and the colon.

import { CLOSE_BRACE, COMMA, LF, NULL_WORD, OPEN_BRACE, QUOTE, SPACE } from '../src/types/characters';
import { BY_BRACKETS, BY_LINES, DATE, TEXT, UNWANTED } from '../src/formats/kernels/kinds';
import { afterLineEnd, byteAt, copyBytes, isLineEnd, sameBytes } from './bytes';
import { Column, columnAt, columnCount, fillMissing, inputEnd, setNull, setSlice, stopAt } from './columns';
import { findName, readOther } from './host';
import { columnNamed, hashOf, mayRespell, startNames } from './names';
import { readScalar } from './read-scalar';
import { plainEnd, skipColon, skipSpace, skipValue } from './skip-json';

@unmanaged
class Gap {
  /** 0 while there is nothing to compare with. */
  length: usize = 0;
  /** The column whose value follows, or one of the three below. */
  target: usize = 0;
}

const NO_COLUMN: usize = 0;
/** No column's, but it may be another spelling of one. */
const LOOKALIKE: usize = 1;
const OBJECT_END: usize = 2;

const GAP_BYTES: usize = 64;
const GAP_TEXT_AT: usize = 16;
/** Members beyond these share the last gap. */
const GAPS_MAX: usize = 256;
const GAPS = memory.data((GAPS_MAX * GAP_BYTES) as i32, 16);
const LAST_GAP = GAPS + (GAPS_MAX - 1) * GAP_BYTES;

let framing = BY_LINES;
let objectCount = 0;
let lastLearned = GAPS;

export function startJson(framedBy: i32, slotsAt: usize, slotCount: i32): void {
  framing = framedBy;
  objectCount = 0;
  startNames(slotsAt, slotCount);
  for (let gap = GAPS; gap <= lastLearned; gap += GAP_BYTES) changetype<Gap>(gap).length = 0;
  lastLearned = GAPS;
}

export function wasFound(index: i32): bool {
  return columnAt(index).foundIn !== 0;
}

/** Fills rows until it declines a record, and returns where it stopped. */
export function readJson(start: usize, firstRow: i32, rowLimit: i32): usize {
  let at = start;
  let row = firstRow;
  for (; row < rowLimit && at < inputEnd; row++) {
    let end = readObject(byteAt(at) === OPEN_BRACE ? at : recordStart(at), row);
    if (end !== 0 && framing !== BY_BRACKETS) end = byteAt(end) === LF ? end + 1 : nextLine(end);
    if (end === 0) break;
    at = end;
  }
  return stopAt(at, row);
}

function recordStart(start: usize): usize {
  const at = skipSpace(start, framing === BY_BRACKETS);
  return framing === BY_BRACKETS && byteAt(at) === COMMA ? skipSpace(at + 1, true) : at;
}

function nextLine(objectEnd: usize): usize {
  const end = skipSpace(objectEnd, false);
  return isLineEnd(byteAt(end)) ? afterLineEnd(end) : 0;
}

function readObject(start: usize, row: i32): usize {
  const object = ++objectCount;
  let foundCount = 0;
  let lookalikes: usize = 0;
  let at = start;
  let place = GAPS;
  while (true) {
    const gap = changetype<Gap>(place);
    if (gap.length !== 0 && sameBytes(at, place + GAP_TEXT_AT, gap.length)) at += gap.length;
    else if ((at = learnGap(at, gap)) === 0) return 0;
    const target = gap.target;
    if (target === OBJECT_END) break;
    if (target <= LOOKALIKE) {
      lookalikes |= target;
      at = skipMember(at, row);
    } else {
      const column = changetype<Column>(target);
      foundCount += i32(column.foundIn !== object);
      column.foundIn = object;
      at = readValue(at, column, row);
    }
    if (at === 0) return 0;
    place = min(place + GAP_BYTES, LAST_GAP);
  }
  return foundCount === columnCount || (lookalikes === 0 && fillMissing(object, row)) ? at : 0;
}

/** Reads from an object's start or a value's end to the next value, or past the object's end. */
function learnGap(start: usize, gap: Gap): usize {
  const allowsLineEnds = framing !== BY_LINES;
  const isFirst = changetype<usize>(gap) === GAPS;
  let at = isFirst ? start : skipSpace(start, allowsLineEnds);
  const hasOpener = byteAt(at) === (isFirst ? OPEN_BRACE : COMMA);
  if (hasOpener) at = skipSpace(at + 1, allowsLineEnds);
  let target = OBJECT_END;
  if (byteAt(at) === CLOSE_BRACE && hasOpener === isFirst) {
    at++;
  } else {
    if (!hasOpener || byteAt(at) !== QUOTE) return 0;
    let end = plainEnd(at + 1);
    if (byteAt(end) === QUOTE) {
      const length = end++ - at - 1;
      const hash = hashOf(at + 1, length);
      target = columnNamed(at + 1, length, hash);
      if (target === NO_COLUMN && mayRespell(at + 1, length, hash)) target = LOOKALIKE;
    } else {
      if ((end = readOther(at, UNWANTED, 0)) === 0) return 0;
      const index = findName(at, end);
      if (index < UNWANTED) return 0;
      target = index === UNWANTED ? NO_COLUMN : changetype<usize>(columnAt(index));
    }
    if ((at = skipColon(end, allowsLineEnds)) === 0) return 0;
  }
  lastLearned = max(lastLearned, changetype<usize>(gap));
  gap.target = target;
  gap.length = at - start <= GAP_BYTES - GAP_TEXT_AT ? at - start : 0;
  copyBytes(changetype<usize>(gap) + GAP_TEXT_AT, start, gap.length);
  return at;
}

function skipMember(at: usize, row: i32): usize {
  const end = skipValue(at, framing !== BY_LINES, 0);
  return end !== 0 ? end : readOther(skipSpace(at, framing !== BY_LINES), UNWANTED, row);
}

function readValue(at: usize, column: Column, row: i32): usize {
  const kind = column.kind;
  const isQuoted = byteAt(at) === QUOTE;
  if (kind === TEXT && isQuoted) {
    const end = plainEnd(at + 1);
    setSlice(column, row, at + 1, end);
    if (byteAt(end) === QUOTE) return end + 1;
  } else if (isQuoted === kind >= DATE) {
    const end = readScalar(kind >= DATE ? at + 1 : at, column, row);
    // Where it has declined, this is 0.
    const next = byteAt(end);
    if (!isQuoted && (next === COMMA || next === CLOSE_BRACE || (next <= SPACE && end !== 0))) return end;
    if (isQuoted && next === QUOTE) return end + 1;
  }
  if (load<i32>(at) === NULL_WORD && column.isNullable) {
    setNull(column, row);
    return at + 4;
  }
  // A gap that matched may have been followed by more spaces.
  return readOther(skipSpace(at, framing !== BY_LINES), column.index, row);
}
