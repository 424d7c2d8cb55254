import type { MaybePromise } from '../../types/value.js';
import type { ByteString } from '../byte-string.js';
import { encodeFloat, encodeText } from '../codecs/ordered-bytes.js';
import { andThen } from '../maybe-promise.js';
import { checkOpen, type OrderedMap } from '../ordered-map.js';
import { CachedVersionTable } from '../versions/cached-version-table.js';
import { ChunkReader } from '../versions/chunk.js';
import { Excerpt, historyIn } from '../versions/histories.js';
import { type History, type MatchRule, match } from '../versions/match-rule.js';
import { payloadEndIn, payloadStartIn } from '../versions/payload-arena.js';
import { NewVersion } from '../versions/version-index.js';
import type { VersionTable } from '../versions/version-table.js';
import type { VersionView } from '../versions/version-view.js';
import type { Schema } from './schema.js';
import type { Turns } from './turns.js';
import { type Version, VersionedReader, type VersionedStore } from './versioned-store.js';

const PUTS_PER_SWEEP = 128;
const KEYS_SWEPT_PER_PUT = 2;
const KEYS_SWEPT_PER_COMMIT = 16_384;

const excerpt = new Excerpt();

/** A versioned store as its owner has it: `get` goes to the index of versions, and not to the view. */
export class VersionedWriter<K, V> extends VersionedReader<K, V> implements VersionedStore<K, V> {
  readonly #table: VersionTable;
  readonly #horizons: OrderedMap;
  readonly #horizonKey: ByteString;
  readonly #retentionMs: number;
  readonly #version = new NewVersion();
  #horizon: number | undefined;
  #sweptHorizon = -Infinity;
  #puts = 0;

  constructor(
    schema: Schema<K, V>,
    table: VersionTable,
    view: VersionView,
    horizons: OrderedMap,
    turns: Turns,
    retentionMs: number,
  ) {
    super(schema, view, horizons, turns);
    this.#table = table;
    this.#horizons = horizons;
    this.#horizonKey = encodeText(schema.name);
    this.#retentionMs = retentionMs;
  }

  async put(key: K, value: V | null, time: number): Promise<void> {
    const storedKey = this.schema.key(key);
    const storedValue = this.schema.value(value);
    const at = this.schema.time('time', time);
    return this.turns.write(() => this.#put(storedKey, storedValue, at));
  }

  async delete(key: K, time: number): Promise<Version<V> | undefined> {
    const stored = this.schema.key(key);
    const at = this.schema.time('time', time);
    return this.turns.write(() =>
      andThen(this.match(stored, at), (ended) => andThen(this.#put(stored, null, at), () => ended)),
    );
  }

  /** Prunes a slice of the keys if the horizon has moved. A key lives for ever, so a whole pass has no bound. */
  sweep(): MaybePromise<boolean> {
    if (this.#horizon === undefined || this.#horizon === this.#sweptHorizon) return false;
    this.#sweptHorizon = this.#horizon;
    return andThen(this.#table.sweep(this.#horizon, KEYS_SWEPT_PER_COMMIT), () => false);
  }

  protected override horizon(): MaybePromise<number> {
    checkOpen(this.#horizons.home);
    return this.#horizon ?? andThen(super.horizon(), (horizon) => (this.#horizon ??= horizon));
  }

  protected override find(key: ByteString, time: number, rule: MatchRule): MaybePromise<Version<V> | undefined> {
    const chunk = this.#table instanceof CachedVersionTable ? this.#table.chunkPastCache(key) : undefined;
    if (chunk !== undefined) return this.#findInChunk(chunk, time, rule);
    const id = this.#table.loadKey(key, false);
    if (typeof id === 'number') return this.#findInIndex(id, time, rule);
    return id.then((loaded) => this.#findInIndex(loaded, time, rule));
  }

  #findInIndex(id: number, time: number, rule: MatchRule): Version<V> | undefined {
    this.#table.settle();
    const { index } = this.#table;
    return this.#findIn(historyIn(index, id), index.payloads.bytes, time, rule);
  }

  #findInChunk(chunk: ByteString, time: number, rule: MatchRule): Version<V> | undefined {
    const reader = new ChunkReader(chunk, 'brief');
    excerpt.restart(false);
    while (reader.read()) excerpt.add(reader.version, reader.record);
    return this.#findIn(excerpt, reader.version.payload, time, rule);
  }

  /** `records` are the bytes that the entries point into. */
  #findIn(history: History, records: Buffer, time: number, rule: MatchRule): Version<V> | undefined {
    const found = match(history, time, 0, rule);
    if (found.kind !== 'version') return undefined;
    const { entries, end } = history;
    const record = entries.record(found.entry);
    return {
      value: this.schema.readValueAt(records, payloadStartIn(records, record), payloadEndIn(records, record)),
      validFrom: entries.time(found.entry),
      validTo: found.entry + 1 < end ? entries.time(found.entry + 1) : undefined,
    };
  }

  #put(key: ByteString, value: ByteString | null, time: number): MaybePromise<void> {
    return andThen(this.horizon(), (before) =>
      andThen(this.#table.loadKey(key, true), (id) => {
        const version = this.#version;
        if (value !== null && value.length > version.payload.length) version.payload = Buffer.alloc(value.length * 2);
        version.payloadEnd = value ? version.payload.write(value, 'latin1') : 0;
        version.isDelete = value === null;
        version.time = time;
        this.#table.put(id, version);
        const horizon = Math.max(before, time - this.#retentionMs);
        if (horizon === -Infinity) return undefined;
        if (horizon > before) this.#horizons.put(this.#horizonKey, encodeFloat((this.#horizon = horizon)));
        this.#table.settle();
        this.#table.prune(id, horizon);
        if (++this.#puts % PUTS_PER_SWEEP !== 0) return undefined;
        return this.#table.sweep(horizon, PUTS_PER_SWEEP * KEYS_SWEPT_PER_PUT);
      }),
    );
  }
}
