import type { ByteString } from '../../state/byte-string.js';
import { decodeFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { Reservation } from '../../state/memory/budget.js';
import type { RowBytes } from '../rows/byte-strings.js';
import { type LiveRow, LiveRows, Mark } from './live-rows.js';
import type { KeyedRows, Partners } from './pairing.js';
import { type Entry, newEntry, type StoredSide, takeUnpadded } from './stored-side.js';

/** An entry on the heap, beside its key: the object, its string's header and its place in a `Map`. */
const ENTRY_BYTES = 200;

export interface SideShape {
  readonly hasTimes: boolean;
  readonly isPreserved: boolean;
}

export interface MetPartners extends Partners {
  /** The key id of each row that asked. */
  readonly keyIds: Int32Array;
  /** Notes that the row at this position has a partner. True if it has already been padded. */
  meet(position: number): boolean;
}

type Pad = (rows: RowBytes) => Promise<void>;

/**
 * The rows that an interval join keeps of one side. They are in memory, and a checkpoint writes those that are new, so a
 * row that comes and expires between two costs nothing more. While they outgrow the budget they are only in the maps.
 */
export class IntervalSide {
  readonly #stored: StoredSide;
  readonly #reservation: Reservation;
  readonly #shape: SideShape;
  #live: LiveRows<Entry> | undefined = new LiveRows();
  /** The entries of the live rows that have been written. Equal rows share one. */
  #entries = new Map<ByteString, Entry>();
  #entryBytes = 0;
  /** Once this expiry has passed, the rows that did not fit are gone, and those that are left may. */
  #crowdedUntil = -Infinity;

  constructor(stored: StoredSide, reservation: Reservation, shape: SideShape) {
    this.#stored = stored;
    this.#reservation = reservation;
    this.#shape = shape;
  }

  /** Reads the stored rows into memory, if they fit. */
  async load(): Promise<void> {
    this.#unload();
    const entries: Entry[] = [];
    let bytes = 0;
    for await (const some of this.#stored.all()) {
      for (const entry of some) {
        entries.push(entry);
        bytes += 2 * (entry.key.length + ENTRY_BYTES) * entry.copies;
        this.#crowdedUntil = Math.max(this.#crowdedUntil, entry.expiresAt);
      }
      if (!this.#reservation.resize(bytes, bytes)) return this.#unload();
    }
    entries.sort((a, b) => a.expiresAt - b.expiresAt || 0);
    const live = (this.#live = new LiveRows());
    for (const entry of entries) {
      const { key, rowStart, copies, matches, padded, expiresAt } = this.#hold(entry);
      const keyEnd = rowStart - (this.#shape.hasTimes ? FLOAT_BYTES : 0);
      const time = this.#shape.hasTimes ? decodeFloat(key, keyEnd) : 0;
      for (let copy = 0; copy < copies; copy++) {
        const marks = (matches > 0 ? Mark.matched : 0) | (copy < padded ? Mark.padded : 0);
        live.addSaved({ key: key.slice(0, keyEnd), time, row: key.slice(rowStart), expiresAt, marks }, entry);
      }
    }
  }

  /** Writes the rows that have come since the last call. */
  save(): void {
    this.#live?.saveNew((row) => this.#write(row));
  }

  /** What the other side's rows may match, given how far from their times they reach. */
  async partnersOf(rows: KeyedRows, reach: readonly [number, number]): Promise<MetPartners> {
    const live = this.#live;
    if (live === undefined) {
      const stored = await this.#stored.partnersOf(rows, reach);
      return { ...stored, meet: (position) => this.#noteMatch(stored.entries[position]) };
    }
    const partners = live.partnersOf(rows);
    const meet = (position: number): boolean => {
      const row = partners.rows[position];
      const entry = live.savedAs(row);
      if (entry !== undefined) this.#noteMatch(entry);
      return ((live.marks[row] |= Mark.matched) & Mark.padded) !== 0;
    };
    return { ...partners, meet };
  }

  async add(rows: KeyedRows, expiries: Float64Array, marks: Uint8Array): Promise<void> {
    const live = this.#live;
    if (live === undefined) {
      const entries = await this.#stored.entriesOf(rows);
      entries.forEach((entry, row) => entry && this.#addCopy(entry, expiries[row], marks[row]));
      return;
    }
    live.add(rows, expiries, marks);
    if (this.#reservation.resize(live.byteCount + this.#entryBytes, live.heapBytes + this.#entryBytes)) return;
    this.#crowdedUntil = live.latestExpiry;
    this.#unload();
    for (const some of live.unsaved()) {
      const entries = await this.#stored.entriesWith(some.map((row) => this.#entryFor(row)));
      entries.forEach((entry, at) => entry && this.#addCopy(entry, some[at].expiresAt, some[at].marks));
    }
  }

  /** Lets go of the rows that expire up to and at `time`. On a preserved side, it pads those that are still alone. */
  async expire(time: number, pad: Pad): Promise<void> {
    const { isPreserved } = this.#shape;
    if (this.#live !== undefined) {
      const alone = this.#live.expire(time, (entry) => this.#erase(entry));
      return isPreserved && alone.starts.length > 0 ? pad(alone) : undefined;
    }
    for await (const entries of this.#stored.expire(time, isPreserved)) await pad(takeUnpadded(entries).rows);
    if (time >= this.#crowdedUntil) await this.load();
  }

  /** Pads the rows that are still alone, and keeps them. */
  async padAll(pad: Pad): Promise<void> {
    if (this.#live === undefined) return this.#stored.padAll(pad);
    const alone = this.#live.markPadded((entry) => {
      entry.padded++;
      this.#stored.save(entry);
    });
    await pad(alone);
  }

  close(): void {
    this.#unload();
    this.#reservation.release();
  }

  #unload(): void {
    this.#live = undefined;
    this.#entries = new Map();
    this.#entryBytes = 0;
    this.#reservation.resize(0);
  }

  #hold(entry: Entry): Entry {
    this.#entries.set(entry.key, entry);
    this.#entryBytes += entry.key.length + ENTRY_BYTES;
    return entry;
  }

  #entryFor({ key, time, row }: LiveRow): Entry {
    return newEntry(key, this.#shape.hasTimes ? time : undefined, row);
  }

  #write(row: LiveRow): Entry {
    const fresh = this.#entryFor(row);
    const entry = this.#entries.get(fresh.key) ?? this.#hold(fresh);
    this.#addCopy(entry, row.expiresAt, row.marks);
    return entry;
  }

  #addCopy(entry: Entry, expiresAt: number, marks: number): void {
    entry.copies++;
    entry.expiresAt = expiresAt;
    if (marks & Mark.matched) entry.matches ||= 1;
    if (marks & Mark.padded) entry.padded++;
    this.#stored.save(entry);
  }

  #noteMatch(entry: Entry): boolean {
    if (entry.matches === 0) this.#stored.save(Object.assign(entry, { matches: 1 }));
    return entry.padded > 0;
  }

  #erase(entry: Entry): void {
    if (--entry.copies === 0) {
      this.#entries.delete(entry.key);
      this.#entryBytes -= entry.key.length + ENTRY_BYTES;
    }
    this.#stored.save(entry);
  }
}
