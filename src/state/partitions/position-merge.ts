import type { RecordLog, RecordReader } from './record-log.js';

const NONE = -1;

/**
 * Merges logs whose records ascend by their order, which is a position: a whole number. Of records with one position,
 * those of an earlier log come first. It goes a window of positions at a time, with a list of logs for each position, so
 * a record costs the same however many logs there are.
 */
export class PositionMerge {
  /** Each stands at its first record that has not been given, and one that has ended at the order Infinity. */
  readonly #readers: readonly RecordReader[];
  /** For each position of the window, the first log that stands there; and for each log, the next that does. */
  #heads = new Int32Array(0);
  readonly #links: Int32Array;
  #from = 0;
  #length = 0;
  #at = 0;
  #given = NONE;

  constructor(logs: readonly RecordLog[]) {
    this.#readers = logs.map((log) => log.reader()).filter((reader) => reader.next());
    this.#links = new Int32Array(this.#readers.length);
  }

  /** Goes on with `length` positions from `from`. All earlier records must have been taken. */
  open(from: number, length: number): void {
    if (length > this.#heads.length) this.#heads = new Int32Array(length);
    this.#heads.fill(NONE, 0, length);
    [this.#from, this.#length, this.#at] = [from, length, 0];
    for (let log = this.#readers.length - 1; log >= 0; log--) this.#enter(log);
  }

  /** The reader that stands at the window's next record. The record lasts until the next call. */
  next(): RecordReader | undefined {
    if (this.#given !== NONE) {
      const reader = this.#readers[this.#given];
      if (reader.next()) this.#enter(this.#given);
      else reader.order = Infinity;
    }
    const heads = this.#heads;
    while (this.#at < this.#length && heads[this.#at] === NONE) this.#at++;
    this.#given = this.#at < this.#length ? heads[this.#at] : NONE;
    if (this.#given === NONE) return undefined;
    heads[this.#at] = this.#links[this.#given];
    return this.#readers[this.#given];
  }

  #enter(log: number): void {
    const offset = this.#readers[log].order - this.#from;
    if (offset >= this.#length) return;
    const at = offset | 0;
    const links = this.#links;
    let before = NONE;
    let after = this.#heads[at];
    for (; after !== NONE && after < log; after = links[after]) before = after;
    links[log] = after;
    if (before === NONE) this.#heads[at] = log;
    else links[before] = log;
  }
}
