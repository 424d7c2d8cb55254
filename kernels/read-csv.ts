import { APOSTROPHE, CR, HASH, LF, SPACE, TAB } from '../src/types/characters';
import { TEXT, UNWANTED } from '../src/formats/kernels/kinds';
import { afterLineEnd, below, byteAt, equalTo, isLineEnd } from './bytes';
import { Column, columnAt, columnCount, fillMissing, inputEnd, setNull, setSlice, stopAt } from './columns';
import { endRow, readOther } from './host';
import { readScalar } from './read-scalar';

/** The index of each cell's column, or `UNWANTED`. */
let cells: usize = 0;
let lastCell: usize = 0;
let delimiter = 0;
let quote = 0;
/** The first byte of the text that stands for NULL. */
let nullStart = 0;
let trimsSpaces = false;
/** False if the dialect leaves every cell to the host. */
let readsCells = false;
let skipsBlanks = false;
let allowsComments = false;
let hasAllColumns = false;

export function startCsv(
  cellsAt: usize,
  cellCount: i32,
  delimiterByte: i32,
  quoteByte: i32,
  nullStartByte: i32,
  trims: bool,
  reads: bool,
  hasBlankLines: bool,
  hasComments: bool,
): void {
  cells = cellsAt;
  lastCell = cellsAt + ((cellCount - 1) << 2);
  delimiter = delimiterByte;
  quote = quoteByte;
  nullStart = nullStartByte;
  trimsSpaces = trims;
  readsCells = reads;
  skipsBlanks = hasBlankLines;
  allowsComments = hasComments;
  for (let cell = cells; cell <= lastCell; cell += 4)
    if (load<i32>(cell) !== UNWANTED) columnAt(load<i32>(cell)).foundIn = 1;
  hasAllColumns = true;
  for (let index = 0; index < columnCount; index++) if (columnAt(index).foundIn === 0) hasAllColumns = false;
}

/** Fills rows until it declines a record, and returns where it stopped. */
export function readCsv(start: usize, firstRow: i32, rowLimit: i32): usize {
  let at = start;
  let row = firstRow;
  for (; row < rowLimit && at < inputEnd; row++) {
    const end: usize = skipsBlanks && isBlank(at) ? 0 : readRow(at, row);
    if (end === 0 || !(hasAllColumns || fillMissing(1, row))) break;
    at = end;
  }
  return stopAt(at, row);
}

function isBlank(start: usize): bool {
  let at = start;
  while (byteAt(at) === delimiter || byteAt(at) === SPACE || byteAt(at) === TAB) at++;
  return isLineEnd(byteAt(at)) || (allowsComments && byteAt(start) === HASH);
}

function readRow(start: usize, row: i32): usize {
  let at = start;
  let cell = cells;
  while (true) {
    const index = load<i32>(cell);
    let end = readsCells ? readCell(at, index, row) : 0;
    if (end === 0 || (byteAt(end) !== delimiter && !isLineEnd(byteAt(end)))) end = readOther(at, index, row);
    if (end === 0) return 0;
    const next = byteAt(end);
    if (cell === lastCell) return next === LF ? end + 1 : next === delimiter ? endRow(end) : afterLineEnd(end);
    if (next !== delimiter) return 0;
    at = end + 1;
    cell += 4;
  }
}

/** The next `stop`, line end or lower control character. */
function plainEnd(start: usize, stop: i32): usize {
  let at = start;
  while (true) {
    const chunk = v128.load(at);
    const marks = i8x16.bitmask(v128.or(equalTo(chunk, stop), below(chunk, CR + 1)));
    if (marks !== 0) return at + ctz(marks);
    at += 16;
  }
}

/** Takes a cell with nothing to unescape, and at most one space before it. */
function readCell(start: usize, index: i32, row: i32): usize {
  const at = trimsSpaces && byteAt(start) === SPACE ? start + 1 : start;
  const isQuoted = byteAt(at) === quote;
  const from = at + usize(isQuoted);
  const first = byteAt(from);
  if (first === SPACE && !isQuoted) return 0;
  let end: usize = 0;
  if (index === UNWANTED) {
    end = plainEnd(from, isQuoted ? quote : delimiter);
  } else if (first !== nullStart) {
    const column = columnAt(index);
    end = column.kind === TEXT ? readText(from, isQuoted, column, row) : readScalar(from, column, row);
    if (end === 0 && !isQuoted && column.isNullable) {
      // The caller finds out whether the cell is empty.
      setNull(column, row);
      return from;
    }
  }
  if (!isQuoted) return end;
  return end !== 0 && byteAt(end) === quote ? end + 1 : 0;
}

function readText(from: usize, isQuoted: bool, column: Column, row: i32): usize {
  // It may be there to escape a formula.
  if (byteAt(from) === APOSTROPHE) return 0;
  const end = plainEnd(from, isQuoted ? quote : delimiter);
  setSlice(column, row, from, end);
  return end === from || (!isQuoted && byteAt(end - 1) === SPACE) ? 0 : end;
}
