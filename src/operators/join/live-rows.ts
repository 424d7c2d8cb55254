import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { viewOf } from '../../types/bytes.js';
import { encodeRows } from '../../state/rows/row-codec.js';
import { KeyTable, NO_KEY } from '../../state/versions/key-table.js';
import { reallocate } from '../../state/versions/off-heap.js';
import { copyBytes } from '../../types/gather.js';
import { CHUNK_ROWS, type RowBytes } from '../rows/byte-strings.js';
import type { KeyedRows, Partners } from './pairing.js';

const END = -1;
const GONE = Number.NaN;
const DEAD_ROWS_MIN = 8;
/** Rows that are added one by one make runs of this length. */
const RUN_ROWS = 1024;
/** A row's places in the arrays, which may have grown by half. */
const ROW_HEAP_BYTES = 80;

/** What has become of a row, as bits. One with neither is alone. */
export const Mark = { matched: 1, padded: 2 } as const;

/** One row, away from the arrays. */
export interface LiveRow {
  readonly key: ByteString;
  readonly time: number;
  readonly row: ByteString;
  readonly expiresAt: number;
  readonly marks: number;
}

/** Rows that came together. */
interface Run {
  readonly from: number;
  to: number;
  earliestExpiry: number;
}

export interface LivePartners extends Partners {
  /** The key id of each row that asked. */
  readonly keyIds: Int32Array;
  /** The row at each position. */
  readonly rows: readonly number[];
}

/** The rows of one side that have not expired, numbered as they came and chained by key, in memory. */
export class LiveRows<Saved> {
  /** Those of each row. Rows are numbered anew by `expire`. */
  marks: number[] = [];
  latestExpiry = -Infinity;
  /** What each of the first rows has been saved as, unless it had expired by then. */
  #saved: (Saved | undefined)[] = [];
  #keys = new KeyTable();
  /** The newest row of each key, and the one before each row. */
  #heads: number[] = [];
  #previous: number[] = [];
  #keyIds: number[] = [];
  #times: number[] = [];
  #expiries: number[] = [];
  /** One more than there are rows. */
  #starts = [0];
  #bytes: Buffer = Buffer.alloc(0);
  #runs: Run[] = [];
  #deadCount = 0;

  get heapBytes(): number {
    return this.#times.length * ROW_HEAP_BYTES;
  }

  get byteCount(): number {
    return this.heapBytes + this.#bytes.length + this.#keys.byteCount;
  }

  /** Rows with no key are left out. */
  add({ batch, keys, times }: KeyedRows, expiries: Float64Array, marks: Uint8Array): void {
    const { bytes, offsets } = encodeRows(batch.columns, batch.length);
    const ids = this.#keys.idsOf(keys, true);
    const from = this.#times.length;
    for (let row = 0; row < batch.length; row++) {
      if (ids[row] === NO_KEY) continue;
      this.#append(ids[row], times?.[row] ?? 0, expiries[row], marks[row]);
      this.#appendBytes(bytes, offsets[row], offsets[row + 1]);
    }
    this.#runs.push({ from, to: this.#times.length, earliestExpiry: -Infinity });
  }

  /** For a row that was saved earlier. These come before all others, and best in the order of their expiries. */
  addSaved({ key, time, row, expiresAt, marks }: LiveRow, saved: Saved): void {
    const number = this.#saved.push(saved) - 1;
    this.#append(this.#keys.idOf(viewOf(toBytes(key)), 0, key.length, true), time, expiresAt, marks);
    this.#appendBytes(toBytes(row), 0, row.length);
    if (number % RUN_ROWS === 0) this.#runs.push({ from: number, to: number, earliestExpiry: expiresAt });
    const run = this.#runs[this.#runs.length - 1];
    run.to++;
    run.earliestExpiry = Math.min(run.earliestExpiry, expiresAt);
  }

  savedAs(row: number): Saved | undefined {
    return row < this.#saved.length ? this.#saved[row] : undefined;
  }

  saveNew(save: (row: LiveRow) => Saved): void {
    for (let row = this.#saved.length; row < this.#times.length; row++)
      this.#saved.push(Number.isNaN(this.#expiries[row]) ? undefined : save(this.#rowAt(row)));
  }

  /** The rows that `saveNew` would save, some at a time. */
  *unsaved(): Generator<LiveRow[], void> {
    for (let row = this.#saved.length; row < this.#times.length; ) {
      const rows: LiveRow[] = [];
      for (; row < this.#times.length && rows.length < CHUNK_ROWS; row++)
        if (!Number.isNaN(this.#expiries[row])) rows.push(this.#rowAt(row));
      yield rows;
    }
  }

  /** Gives the rows that are alone, which they then are no more. */
  markPadded(onSaved: (saved: Saved) => void): RowBytes {
    const alone = [...this.marks.keys()].filter((row) => this.marks[row] === 0 && !Number.isNaN(this.#expiries[row]));
    for (const row of alone) {
      this.marks[row] = Mark.padded;
      const saved = this.savedAs(row);
      if (saved !== undefined) onSaved(saved);
    }
    return this.#bytesOf(alone);
  }

  /** The rows that have the keys of the other side's. */
  partnersOf({ keys, times }: KeyedRows): LivePartners {
    const keyIds = this.#keys.idsOf(keys, false);
    const asked = new Map<number, number>();
    const rows: number[] = [];
    const firsts = [0];
    keyIds.forEach((id, at) => {
      if (id === NO_KEY) return;
      if (!asked.has(id)) {
        asked.set(id, asked.size);
        for (const row of this.#rowsOf(id)) rows.push(row);
        firsts.push(rows.length);
      }
      keyIds[at] = asked.get(id) ?? NO_KEY;
    });
    const ownTimes = times && new Float64Array(rows.map((row) => this.#times[row]));
    return { ...this.#bytesOf(rows), firsts: new Uint32Array(firsts), times: ownTimes, keyIds, rows };
  }

  /** Lets go of the rows that expire up to and at `time`, and gives those that were alone. */
  expire(time: number, onSaved: (saved: Saved) => void): RowBytes {
    const alone: number[] = [];
    for (const run of this.#runs) {
      if (run.earliestExpiry > time) continue;
      run.earliestExpiry = Infinity;
      for (let row = run.from; row < run.to; row++) {
        const expiry = this.#expiries[row];
        if (expiry > time) run.earliestExpiry = Math.min(run.earliestExpiry, expiry);
        if (!(expiry <= time)) continue;
        this.#expiries[row] = GONE;
        this.#deadCount++;
        if (this.marks[row] === 0) alone.push(row);
        const saved = this.savedAs(row);
        if (saved !== undefined) onSaved(saved);
      }
    }
    this.#runs = this.#runs.filter(({ earliestExpiry }) => earliestExpiry < Infinity);
    const expired = this.#bytesOf(alone);
    if (this.#deadCount > Math.max(DEAD_ROWS_MIN, this.#times.length / 2)) this.#compact();
    return expired;
  }

  /** In the order of their times. */
  #rowsOf(id: number): number[] {
    const rows: number[] = [];
    for (let row = this.#heads[id]; row !== END; row = this.#previous[row]) {
      if (!Number.isNaN(this.#expiries[row])) rows.push(row);
    }
    return rows.length < 2 ? rows : rows.reverse().sort((a, b) => this.#times[a] - this.#times[b]);
  }

  #rowAt(row: number): LiveRow {
    return {
      key: toByteString(this.#keys.keyOf(this.#keyIds[row])),
      time: this.#times[row],
      row: this.#bytes.toString('latin1', this.#starts[row], this.#starts[row + 1]),
      expiresAt: this.#expiries[row],
      marks: this.marks[row],
    };
  }

  #bytesOf(rows: readonly number[]): RowBytes {
    return { bytes: this.#bytes, starts: new Uint32Array(rows.map((row) => this.#starts[row])) };
  }

  #append(id: number, time: number, expiry: number, marks: number): void {
    this.#previous.push(this.#heads[id] ?? END);
    this.#heads[id] = this.#times.length;
    this.#keyIds.push(id);
    this.#times.push(time);
    this.#expiries.push(expiry);
    this.marks.push(marks);
    if (expiry > this.latestExpiry) this.latestExpiry = expiry;
  }

  #appendBytes(source: Buffer, start: number, end: number): void {
    const at = this.#starts[this.#starts.length - 1];
    if (at + end - start > this.#bytes.length)
      this.#bytes = Buffer.from(reallocate(this.#bytes.buffer, at, at + end - start));
    this.#starts.push(copyBytes(source, start, end, this.#bytes, at));
  }

  /** Into new memory, as batches that were handed on may hold slices of the old. */
  #compact(): void {
    const [keys, keyIds, times, expiries] = [this.#keys, this.#keyIds, this.#times, this.#expiries];
    const [marks, starts, bytes] = [this.marks, this.#starts, this.#bytes];
    this.#saved = this.#saved.filter((_, row) => !Number.isNaN(expiries[row]));
    [this.#keys, this.#keyIds, this.#times, this.#expiries] = [new KeyTable(), [], [], []];
    [this.marks, this.#starts, this.#bytes] = [[], [0], Buffer.alloc(0)];
    [this.#heads, this.#previous, this.#deadCount] = [[], [], 0];
    const newIds = new Int32Array(keys.size).fill(NO_KEY);
    this.#runs = this.#runs.map((run) => {
      const from = this.#times.length;
      for (let row = run.from; row < run.to; row++) {
        if (Number.isNaN(expiries[row])) continue;
        if (newIds[keyIds[row]] === NO_KEY) {
          const key = keys.keyOf(keyIds[row]);
          newIds[keyIds[row]] = this.#keys.idOf(viewOf(key), 0, key.length, true);
        }
        this.#append(newIds[keyIds[row]], times[row], expiries[row], marks[row]);
        this.#appendBytes(bytes, starts[row], starts[row + 1]);
      }
      return { ...run, from, to: this.#times.length };
    });
  }
}
