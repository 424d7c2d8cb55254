import type { MissReason } from '../../state/versions/miss-reasons.js';
import type { KeyBound } from '../../state/codecs/codec.js';
import type { KeyValueEntry } from '../../state/stores/key-value-store.js';
import type { Scan } from '../../state/stores/scan.js';
import type { AsOfOptions, Version, VersionedEntry } from '../../state/stores/versioned-store.js';
import type { WindowEntry } from '../../state/stores/window-store.js';

/** Epoch milliseconds, a `Date`, or text such as `'2026-03-01 10:00'`. Where a table's times are numbers, a number. */
export type TimeInput = number | bigint | string | Date;

/** A time of a store that comes from SQL, as a row would have it: text, unless the column is a number. */
export type SqlTime = string | number | bigint;

export type Lookup<V, T = number> =
  (Version<V, T> & { readonly reason?: undefined }) | { readonly reason: MissReason; readonly value?: undefined };

/** `key` merges the partitions. `partition` reads one after the other, each in key order, in the least memory. */
export type ScanOrder = 'key' | 'partition';

/** Bounds are inclusive, `undefined` is open, and the low one comes first in either direction. */
interface View {
  readonly name: string;
  /** The same store, whose scans come in this order. */
  inOrder(order: ScanOrder): this;
  /** Exact: the entries, the windows, or the keys that have a current version. It reads them all. */
  count(): Promise<number>;
}

interface Scans<K, Entry> {
  all(): Scan<Entry>;
  reverseAll(): Scan<Entry>;
  range(from?: KeyBound<K>, to?: KeyBound<K>): Scan<Entry>;
  reverseRange(from?: KeyBound<K>, to?: KeyBound<K>): Scan<Entry>;
  /** Strings and bytes that start with `prefix`, or keys of several parts whose first ones equal those of `prefix`. */
  prefixScan(prefix: KeyBound<K>): Scan<Entry>;
}

export interface KeyValueView<K, V> extends View, Scans<K, KeyValueEntry<K, V>> {
  get(key: K): Promise<V | undefined>;
}

/** Without a time, a query gives current versions. Those of a table with no time have no `validFrom`. */
export interface VersionedView<K, V, T = number> extends View {
  get(key: K, time?: TimeInput, options?: AsOfOptions): Promise<Version<V, T> | undefined>;
  /** As `get`, and says why if there is no version. */
  lookup(key: K, time?: TimeInput, options?: AsOfOptions): Promise<Lookup<V, T>>;
  /** The versions that are valid at some moment from `from` to `to`, the oldest first. */
  history(key: K, from?: TimeInput, to?: TimeInput): Scan<Version<V, T>>;
  reverseHistory(key: K, from?: TimeInput, to?: TimeInput): Scan<Version<V, T>>;
  all(time?: TimeInput): Scan<VersionedEntry<K, V, T>>;
  reverseAll(time?: TimeInput): Scan<VersionedEntry<K, V, T>>;
  range(from?: KeyBound<K>, to?: KeyBound<K>, time?: TimeInput, options?: AsOfOptions): Scan<VersionedEntry<K, V, T>>;
  reverseRange(
    from?: KeyBound<K>,
    to?: KeyBound<K>,
    time?: TimeInput,
    options?: AsOfOptions,
  ): Scan<VersionedEntry<K, V, T>>;
  prefixScan(prefix: KeyBound<K>, time?: TimeInput): Scan<VersionedEntry<K, V, T>>;
}

/** Entries come by key and then start; backward, in the exact reverse. */
interface Fetches<K, V, T> extends View, Scans<K, WindowEntry<K, V, T>> {
  fetch(key: K, timeFrom?: TimeInput, timeTo?: TimeInput): Scan<WindowEntry<K, V, T>>;
  fetchRange(
    from?: KeyBound<K>,
    to?: KeyBound<K>,
    timeFrom?: TimeInput,
    timeTo?: TimeInput,
  ): Scan<WindowEntry<K, V, T>>;
  fetchAll(timeFrom?: TimeInput, timeTo?: TimeInput): Scan<WindowEntry<K, V, T>>;
  readonly backwardFetch: this['fetch'];
  readonly backwardFetchRange: this['fetchRange'];
  readonly backwardFetchAll: this['fetchAll'];
}

/** Times bound a window's start. */
export interface WindowView<K, V, T = number> extends Fetches<K, V, T> {
  get(key: K, start: TimeInput): Promise<V | undefined>;
}

/** Times select the sessions that end at or after `timeFrom` and start at or before `timeTo`. */
export interface SessionView<K, V, T = number> extends Fetches<K, V, T> {
  get(key: K, start: TimeInput, end: TimeInput): Promise<V | undefined>;
}

type AnyEntry<K, V> = KeyValueEntry<K, V> & Partial<VersionedEntry<K, V, SqlTime> & WindowEntry<K, V, SqlTime>>;
type AnyScans = 'all' | 'reverseAll' | 'range' | 'reverseRange' | 'prefixScan';

/** A store whose kind was not given. It has the methods of all kinds, and refuses those that are not of its own. */
export type AnyStoreView<K = unknown, V = unknown> = View &
  Pick<VersionedView<K, V, SqlTime>, 'lookup' | 'history' | 'reverseHistory'> &
  Omit<Fetches<K, V, SqlTime>, AnyScans | keyof View> & {
    readonly [Method in AnyScans]: (...args: Parameters<VersionedView<K, V>[Method]>) => Scan<AnyEntry<K, V>>;
  } & {
    get(key: K, time?: TimeInput, more?: AsOfOptions | TimeInput): Promise<V | Version<V, SqlTime> | undefined>;
  };
