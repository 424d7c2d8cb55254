import { durationOfMs } from '../../types/duration.js';
import type { MaybePromise } from '../../types/value.js';
import type { ByteString, KeyRange } from '../byte-string.js';
import { type KeyBound, show } from '../codecs/codec.js';
import { decodeFloat, encodeText } from '../codecs/ordered-bytes.js';
import { andThen } from '../maybe-promise.js';
import type { OrderedReader } from '../ordered-map.js';
import type { MatchRule } from '../versions/match-rule.js';
import type { StoredVersion, VersionView } from '../versions/version-view.js';
import type { Scan } from './scan.js';
import type { Schema } from './schema.js';
import type { Turns } from './turns.js';

/** A value that holds from `validFrom` until just before `validTo`, which the latest version does not have. */
export interface Version<V, Time = number> {
  readonly value: V;
  readonly validFrom: Time;
  readonly validTo: Time | undefined;
}

export interface VersionedEntry<K, V, Time = number> extends Version<V, Time> {
  readonly key: K;
}

export interface AsOfOptions {
  /** Before the key's first version, answer with that version. It fills no gap left by a delete. */
  readonly orEarliest?: boolean;
  /** Answer only with a version that starts at most this many milliseconds from the time. */
  readonly within?: number;
}

/** Bounds are inclusive, `undefined` is open, and `from` is the low one in either direction. */
export interface ReadonlyVersionedStore<K, V> {
  readonly name: string;
  /** The version with the greatest time at or before `time`, unless that is a delete. Without a time, the latest. */
  get(key: K, time?: number, options?: AsOfOptions): Promise<Version<V> | undefined>;
  /** The versions that are valid at some moment from `from` to `to`, the oldest first. */
  history(key: K, from?: number, to?: number): Scan<Version<V>>;
  reverseHistory(key: K, from?: number, to?: number): Scan<Version<V>>;
  /** What `get` gives for each key from `from` to `to`, in key order. */
  range(from?: KeyBound<K>, to?: KeyBound<K>, time?: number, options?: AsOfOptions): Scan<VersionedEntry<K, V>>;
  reverseRange(from?: KeyBound<K>, to?: KeyBound<K>, time?: number, options?: AsOfOptions): Scan<VersionedEntry<K, V>>;
}

export interface VersionedStore<K, V> extends ReadonlyVersionedStore<K, V> {
  /** Versions may come in any order, and none is refused for its age. One with the same time is replaced. Null deletes. */
  put(key: K, value: V | null, time: number): Promise<void>;
  /** Ends the key's validity at `time` and leaves its history. Returns the version that was valid then. */
  delete(key: K, time: number): Promise<Version<V> | undefined>;
}

export class VersionedReader<K, V> implements ReadonlyVersionedStore<K, V> {
  readonly name: string;
  protected readonly schema: Schema<K, V>;
  protected readonly turns: Turns;
  readonly #view: VersionView;
  readonly #horizons: OrderedReader;

  /** `horizons` has, under the store's name, the time before which its history has expired. */
  constructor(schema: Schema<K, V>, view: VersionView, horizons: OrderedReader, turns: Turns) {
    this.name = schema.name;
    this.schema = schema;
    this.turns = turns;
    this.#view = view;
    this.#horizons = horizons;
  }

  async get(key: K, time?: number, options?: AsOfOptions): Promise<Version<V> | undefined> {
    const stored = this.schema.key(key);
    const at = this.#checkedTime(time, options);
    return this.turns.alone(() => this.match(stored, at, options));
  }

  history(key: K, from?: number, to?: number): Scan<Version<V>> {
    return this.#history(key, from, to, false);
  }

  reverseHistory(key: K, from?: number, to?: number): Scan<Version<V>> {
    return this.#history(key, from, to, true);
  }

  range(from?: KeyBound<K>, to?: KeyBound<K>, time?: number, options?: AsOfOptions): Scan<VersionedEntry<K, V>> {
    return this.#range(this.schema.range(from, to), this.#checkedTime(time, options), options, false);
  }

  reverseRange(from?: KeyBound<K>, to?: KeyBound<K>, time?: number, options?: AsOfOptions): Scan<VersionedEntry<K, V>> {
    return this.#range(this.schema.range(from, to), this.#checkedTime(time, options), options, true);
  }

  protected horizon(): MaybePromise<number> {
    return readHorizon(this.#horizons, this.name);
  }

  protected match(key: ByteString, time: number, options?: AsOfOptions): MaybePromise<Version<V> | undefined> {
    const horizon = this.horizon();
    if (typeof horizon === 'number') return this.find(key, time, ruleOf(options, horizon));
    return horizon.then((settled) => this.find(key, time, ruleOf(options, settled)));
  }

  protected find(key: ByteString, time: number, rule: MatchRule): MaybePromise<Version<V> | undefined> {
    return this.#findIn(this.#view, key, time, rule);
  }

  async #findIn(view: VersionView, key: ByteString, time: number, rule: MatchRule): Promise<Version<V> | undefined> {
    const found = await view.match(key, time, 0, rule);
    return typeof found === 'string' ? undefined : this.#toVersion(found);
  }

  #history(key: K, low: number | undefined, high: number | undefined, reverse: boolean): Scan<Version<V>> {
    const { schema } = this;
    const [from, to] = [schema.timeBound('from', low, -Infinity), schema.timeBound('to', high, Infinity)];
    return this.#versions(schema.key(key), from, to, reverse);
  }

  async *#versions(key: ByteString, from: number, to: number, reverse: boolean): Scan<Version<V>> {
    const horizon = await this.turns.read(() => this.horizon());
    if (from > to) return;
    for await (const version of this.#view.history(key, { from: Math.min(Math.max(from, horizon), to), to, reverse })) {
      if (!version.isDelete && (to >= horizon || version.end === Infinity)) yield this.#toVersion(version);
    }
  }

  async *#range(
    range: KeyRange,
    time: number,
    options: AsOfOptions | undefined,
    reverse: boolean,
  ): Scan<VersionedEntry<K, V>> {
    const cursor = this.#view.keys(range, reverse);
    while (await this.turns.read(() => cursor.next())) {
      const rule = ruleOf(options, await this.horizon());
      const version = await this.#findIn(this.#view.narrowedTo(cursor), cursor.key, time, rule);
      if (version !== undefined) yield { key: this.schema.readKey(cursor.key), ...version };
    }
  }

  #toVersion({ payload, time, end }: StoredVersion): Version<V> {
    const validTo = end === Infinity ? undefined : end;
    return { value: this.schema.readValueAt(payload, 0, payload.length), validFrom: time, validTo };
  }

  #checkedTime(time: number | undefined, options: AsOfOptions | undefined): number {
    const within = options?.within;
    if (within !== undefined && !(typeof within === 'number' && within >= 0)) {
      throw this.schema.error(`\`within\` must be a number of milliseconds, 0 or more, got ${show(within)}`);
    }
    if (within !== undefined && time === undefined) throw this.schema.error('`within` needs a time to measure from');
    return this.schema.timeBound('time', time, Infinity);
  }
}

function ruleOf(options: AsOfOptions | undefined, horizon: number): MatchRule {
  const within = options?.within === undefined ? Infinity : durationOfMs(options.within);
  return { comparison: '>=', within, orEarliest: Boolean(options?.orEarliest), horizon };
}

/** The time before which a store's history has expired. */
export function readHorizon(horizons: OrderedReader, store: string): MaybePromise<number> {
  return andThen(horizons.get(encodeText(store)), (stored) => (stored ? decodeFloat(stored, 0) : -Infinity));
}
