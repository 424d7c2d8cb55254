import { CLOSE_BRACE, LF, OPEN_BRACE, QUOTE, UPPER_Z } from '../src/types/characters';
import {
  BIGINT,
  BOOLEAN,
  DATE,
  DECIMAL,
  DOUBLE,
  FIELD_BYTES,
  FLOAT,
  INTEGER,
  TEXT,
  TIME,
} from '../src/formats/kernels/kinds';
import { byteAt, copyBytes } from './bytes';
import { MS_PER_DAY } from './calendar';
import { reach, writeOther } from './host';
import { writeBoolean, writeClock, writeDate, writeDouble, writeExact, writeFloat } from './write-scalar';
import { ESCAPE_BYTES_MAX, writeCsvText, writeJsonText } from './write-text';

/** A column that is being written. */
@unmanaged
class Field {
  kind: i32 = 0;
  scale: i32 = 0;
  /** What comes before a value: the delimiter, or the comma and the name. The text for a NULL follows it. */
  label: usize = 0;
  labelLength: usize = 0;
  nullLength: usize = 0;
  /** 1 if the value stands in quotes. */
  quoteLength: usize = 0;
  suffix: u32 = 0;
  suffixLength: usize = 0;

  // As in a `Column`, but that extras may be 0. Slices of text count from `bytes`.
  nulls: usize = 0;
  values: usize = 0;
  extras: usize = 0;
  bytes: usize = 0;

  // The last date that was written, which is mostly the next one too.
  dayMs: f64 = 0;
  monthText: u64 = 0;
  dayText: u16 = 0;
}

// The years 0000 to 9999.
const MS_MIN = -62_167_219_200_000.0;
const MS_END = 253_402_300_800_000.0;

let fields: usize = 0;
let fieldCount = 0;
/** The most that a row takes, apart from its texts and what the host writes. */
let rowBytesMax: usize = 0;
let timeSeparator = 0;
let isJson = false;
let delimiter = 0;
let quote = 0;
let suspects: usize = 0;

export function startWriting(fieldsAt: usize, count: i32, fixedBytesMax: usize, separator: i32): void {
  if ((offsetof<Field>() as i32) > FIELD_BYTES) ERROR('FIELD_BYTES is too small');
  fields = fieldsAt;
  fieldCount = count;
  rowBytesMax = fixedBytesMax;
  timeSeparator = separator;
}

/** Every label starts with a comma, and the brace is written over the first. */
export function quoteAsJson(): void {
  isJson = true;
}

export function quoteAsCsv(delimiterByte: i32, quoteByte: i32, suspectsAt: usize): void {
  isJson = false;
  delimiter = delimiterByte;
  quote = quoteByte;
  suspects = suspectsAt;
}

function fieldAt(index: i32): Field {
  return changetype<Field>(fields + index * FIELD_BYTES);
}

export function describeField(
  index: i32,
  kind: i32,
  scale: i32,
  label: usize,
  labelLength: usize,
  nullLength: usize,
  isQuoted: bool,
  isInstant: bool,
): void {
  const field = fieldAt(index);
  field.kind = kind;
  field.scale = scale;
  field.label = label;
  field.labelLength = labelLength;
  field.nullLength = nullLength;
  field.quoteLength = usize(isQuoted);
  field.suffix = isInstant ? UPPER_Z | (QUOTE << 8) : QUOTE;
  field.suffixLength = usize(isInstant) + usize(isQuoted);
  field.dayMs = NaN;
}

export function placeField(index: i32, nulls: usize, values: usize, extras: usize, bytes: usize): void {
  const field = fieldAt(index);
  field.nulls = nulls;
  field.values = values;
  field.extras = extras;
  field.bytes = bytes;
}

/** Notes in `rowEnds`, unless that is 0, where each row ends before its line feed. Returns the end of them all. */
export function writeRows(start: usize, rowCount: i32, rowEnds: usize): usize {
  let at = start;
  for (let row = 0; row < rowCount; row++) {
    const rowStart = at;
    makeRoom(at);
    for (let index = 0; index < fieldCount; index++) at = writeField(at, index, row);
    if (isJson) {
      store<u8>(rowStart, OPEN_BRACE);
      at = max(at, rowStart + 1);
      store<u8>(at++, CLOSE_BRACE);
    }
    if (rowEnds !== 0) store<u32>(rowEnds + (row << 2), at - start);
    store<u8>(at++, LF);
  }
  return at;
}

let roomEnd: u64 = 0;

/** For the rest of a row, from `at` on. */
function makeRoom(at: u64): void {
  if (at + rowBytesMax > roomEnd) grow(at);
}

function grow(at: u64): void {
  reach(min<u64>(at + rowBytesMax, u32.MAX_VALUE) as usize);
  roomEnd = (memory.size() as u64) << 16;
}

function writeField(start: usize, index: i32, row: i32): usize {
  const field = fieldAt(index);
  if (byteAt(field.nulls + row) === 1) return copyBytes(start, field.label + field.labelLength, field.nullLength);
  const at = copyBytes(start, field.label, field.labelLength);
  store<u8>(at, QUOTE);
  const end = writeValue(at + field.quoteLength, field, row);
  if (end === 0) return writeOther(at, index, row);
  store<u16>(end, field.suffix);
  return end + field.suffixLength;
}

function writeValue(at: usize, field: Field, row: i32): usize {
  const kind = field.kind;
  if (kind < TEXT) return 0;
  if (kind === TEXT) {
    const first = field.bytes + load<u32>(field.values + (row << 2));
    const end = field.bytes + load<u32>(field.extras + (row << 2));
    makeRoom((at as u64) + ((end - first) as u64) * ESCAPE_BYTES_MAX);
    return isJson ? writeJsonText(at, first, end) : writeCsvText(at, first, end, delimiter, quote, suspects);
  }
  const value = load<f64>(field.values + (row << 3));
  if (kind >= INTEGER && kind <= DECIMAL) {
    if (!isNaN(value)) return writeExact(at, value as i64, field.scale);
    return kind === BIGINT && field.extras !== 0 ? writeExact(at, load<i64>(field.extras + (row << 3)), 0) : 0;
  }
  if (kind >= DATE) return writeTime(at, field, value, field.extras === 0 ? 0 : load<u32>(field.extras + (row << 2)));
  if (kind === DOUBLE) return writeDouble(at, value);
  return kind === FLOAT ? writeFloat(at, value) : kind === BOOLEAN ? writeBoolean(at, value === 1) : 0;
}

function writeTime(start: usize, field: Field, ms: f64, nanos: u32): usize {
  let at = start;
  let msOfDay = ms;
  if (field.kind !== TIME) {
    if (!(ms >= field.dayMs && ms < field.dayMs + MS_PER_DAY) && !loadDay(at, field, ms)) return 0;
    store<u64>(at, field.monthText);
    store<u16>(at, field.dayText, 8);
    if (field.kind === DATE) return at + 10;
    store<u8>(at, timeSeparator, 10);
    at += 11;
    msOfDay -= field.dayMs;
  }
  return writeClock(at, msOfDay as i32, nanos);
}

function loadDay(at: usize, field: Field, ms: f64): bool {
  if (!(ms >= MS_MIN && ms < MS_END)) return false;
  const epochDay = floor(ms / MS_PER_DAY);
  writeDate(at, epochDay as i32);
  field.dayMs = epochDay * MS_PER_DAY;
  field.monthText = load<u64>(at);
  field.dayText = load<u16>(at, 8);
  return true;
}
