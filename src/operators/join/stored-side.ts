import { ALL_KEYS, type ByteString, keyAfter, type KeyRange, prefixRange } from '../../state/byte-string.js';
import { decodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import { encodeRows } from '../../state/rows/row-codec.js';
import { KeyTable, NO_KEY } from '../../state/versions/key-table.js';
import { CHUNK_ROWS, packTexts, type RowBytes, textAt, visit } from '../rows/byte-strings.js';
import { Expiries } from '../rows/expiries.js';
import type { StepMaps } from '../rows/step-maps.js';
import type { Side } from './join-rules.js';
import type { KeyedRows, Partners } from './pairing.js';

/** A row of one side and all its copies. */
export interface Entry {
  /** The join key, the time if the join has a band, and the row. */
  readonly key: ByteString;
  readonly rowStart: number;
  copies: number;
  /** How many partners each copy has had. */
  matches: number;
  /** How many copies have been padded for good. */
  padded: number;
  expiresAt: number;
  /** The expiry that its timer has. */
  timerAt: number;
}

export interface StoredPartners extends Partners {
  /** The entry at each position: one with several copies is there as often. */
  readonly entries: readonly Entry[];
  /** The key id of each row that asked. */
  readonly keyIds: Int32Array;
}

/** The rows that a join keeps of one side, in the storage and by key, so that a batch reads only what it can match. */
export class StoredSide {
  readonly #map: OrderedMap;
  readonly #timers: Expiries;

  constructor(storage: { map(name: string): { readonly raw: OrderedMap } }, name: string) {
    this.#map = storage.map(name).raw;
    this.#timers = new Expiries(storage.map(`${name}/timers`).raw);
  }

  /** What the other side's rows may match, given how far from their times they reach. */
  async partnersOf({ keys, times }: KeyedRows, [lowMs, highMs]: readonly [number, number]): Promise<StoredPartners> {
    const keyIds = new KeyTable().idsOf(keys, true);
    const asked: { key: ByteString; least: number; greatest: number }[] = [];
    keyIds.forEach((id, row) => {
      if (id === NO_KEY) return;
      const span = (asked[id] ??= { key: textAt(keys, row), least: Infinity, greatest: -Infinity });
      span.least = Math.min(span.least, times?.[row] ?? 0);
      span.greatest = Math.max(span.greatest, times?.[row] ?? 0);
    });
    const found = await Promise.all(
      asked.map(({ key, least, greatest }) =>
        this.#entriesIn(
          times
            ? { from: key + encodeOrderedFloat(least + lowMs), below: key + encodeOrderedFloat(greatest + highMs + 1) }
            : prefixRange(key),
        ),
      ),
    );
    const entries: Entry[] = [];
    const firsts = new Uint32Array(asked.length + 1);
    found.forEach((ofKey, id) => {
      for (const entry of ofKey) for (let copy = 0; copy < entry.copies; copy++) entries.push(entry);
      firsts[id + 1] = entries.length;
    });
    const ownTimes =
      times && Float64Array.from(entries, ({ key, rowStart }) => decodeFloat(key, rowStart - FLOAT_BYTES));
    return { ...packEntries(entries), firsts, times: ownTimes, entries, keyIds };
  }

  /** The entry of each of this side's rows that has a key. Equal rows share one, and a new one has no copies. */
  entriesOf({ batch, keys, times }: KeyedRows): Promise<(Entry | undefined)[]> {
    const rows = encodeRows(batch.columns, batch.length);
    return this.entriesWith(
      Array.from(keys.nulls, (isNull, row) =>
        isNull === 1 ? undefined : newEntry(textAt(keys, row), times?.[row], textAt(rows, row)),
      ),
    );
  }

  /** The same, given a new entry for each row. */
  async entriesWith(fresh: readonly (Entry | undefined)[]): Promise<(Entry | undefined)[]> {
    const distinct = new Map<ByteString, Entry>();
    for (const entry of fresh) if (entry !== undefined) distinct.set(entry.key, entry);
    const keys = [...distinct.keys()];
    (await this.#map.getMany(keys)).forEach((value, index) => {
      if (value !== undefined) distinct.set(keys[index], entryOf(keys[index], value));
    });
    return fresh.map((entry) => entry && distinct.get(entry.key));
  }

  save(entry: Entry): void {
    const { key, rowStart, copies, matches, padded, expiresAt } = entry;
    const timerAt = copies === 0 ? Infinity : expiresAt;
    this.#timers.move(key, entry.timerAt, timerAt);
    entry.timerAt = timerAt;
    if (copies === 0) this.#map.delete(key);
    else this.#map.put(key, [rowStart, copies, matches, padded, expiresAt].join());
  }

  /** Removes the entries that expire up to and at `time`, and gives them if they are `wanted`. */
  async *expire(time: number, wanted: boolean): AsyncGenerator<Entry[], void> {
    for await (const keys of this.#timers.fire(time)) {
      const values = wanted ? await this.#map.getMany(keys) : [];
      for (const key of keys) this.#map.delete(key);
      yield values.flatMap((value, index) => (value === undefined ? [] : entryOf(keys[index], value)));
    }
  }

  /** Stores the entry under another key. Its join key must be the only part that differs. */
  move(entry: Entry, key: ByteString): void {
    this.save({ ...entry, copies: 0 });
    this.save({ ...entry, key, rowStart: entry.rowStart + key.length - entry.key.length, timerAt: Infinity });
  }

  /** Pads the copies that have had no partner and no padding, and keeps them. */
  async padAll(pad: (rows: RowBytes) => Promise<void>): Promise<void> {
    for await (const entries of this.all()) {
      const { rows, changed } = takeUnpadded(entries);
      for (const entry of changed) this.save(entry);
      await pad(rows);
    }
  }

  async *all(): AsyncGenerator<Entry[], void> {
    for (let range = ALL_KEYS; ; ) {
      const entries = await this.#entriesIn(range, CHUNK_ROWS);
      if (entries.length === 0) return;
      yield entries;
      range = { from: keyAfter(entries[entries.length - 1].key), below: undefined };
    }
  }

  async #entriesIn(range: KeyRange, countMax = Infinity): Promise<Entry[]> {
    const entries: Entry[] = [];
    await visit(this.#map, range, (key, value) => entries.push(entryOf(key, value)) < countMax);
    return entries;
  }
}

export function storedSideOf(maps: StepMaps, side: Side): StoredSide {
  return new StoredSide({ map: (part) => ({ raw: maps.open(part) }) }, side === 0 ? 'left' : 'right');
}

/** With no copies yet. */
export function newEntry(key: ByteString, time: number | undefined, row: ByteString): Entry {
  const head = time === undefined ? key : key + encodeOrderedFloat(time);
  return {
    key: head + row,
    rowStart: head.length,
    copies: 0,
    matches: 0,
    padded: 0,
    expiresAt: Infinity,
    timerAt: Infinity,
  };
}

/** Gives a row for each copy that has had no partner and no padding, and counts those copies as padded. */
export function takeUnpadded(entries: readonly Entry[]): { readonly rows: RowBytes; readonly changed: Entry[] } {
  const changed = entries.filter(({ matches, copies, padded }) => matches === 0 && copies > padded);
  const rows = packEntries(
    changed.flatMap((entry) => Array.from({ length: entry.copies - entry.padded }, () => entry)),
  );
  for (const entry of changed) entry.padded = entry.copies;
  return { rows, changed };
}

function entryOf(key: ByteString, value: ByteString): Entry {
  const [rowStart, copies, matches, padded, expiresAt] = value.split(',').map(Number);
  return { key, rowStart, copies, matches, padded, expiresAt, timerAt: expiresAt };
}

export function packEntries(entries: readonly Entry[]): RowBytes {
  return packTexts(
    entries.map(({ key }) => key),
    (_, index) => entries[index].rowStart,
  );
}
