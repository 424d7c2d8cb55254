import { viewOf } from '../../types/bytes.js';
import { fillAtNulls } from '../../types/column.js';
import { copyWords } from '../../types/gather.js';
import { OWN_ARRAYS } from '../../types/allocator.js';
import type { PackedKeys } from '../rows/column-keys.js';
import type { PackedRows } from '../rows/row-codec.js';
import { DENSE_KEY_BYTES, DenseKeys, type SharedDenseKeys } from './dense-keys.js';
import { HashedKeys, INLINE_BYTES_MAX } from './hashed-keys.js';
import { allocate, enlarge, FULL_BYTES, sharedCopy } from './off-heap.js';
import { TILE_ROWS } from './prefetch.js';

export const NO_KEY = -1;

/** A smaller hash table stays in the processor's cache. */
const DENSE_KEYS_MIN = 256;

/** All that it takes to find keys. */
export interface SharedKeys {
  readonly dense: SharedDenseKeys | undefined;
  readonly slots: ArrayBufferLike;
  /** Empty if the slots hold all keys whole. */
  readonly bytes: ArrayBufferLike;
  readonly size: number;
}

/** A key that lies in `view` from `from` to `to`. */
export interface KeyBytes {
  view: DataView;
  from: number;
  to: number;
}

/** The hash table could not double again. */
const KEYS_MAX = 75_000_000;

/** Gives each distinct key an id, counting from 0, off the JavaScript heap. */
export class KeyTable {
  /** While there is one, it has all the keys, and the hash table none. */
  #dense: DenseKeys | undefined;
  #hashed: HashedKeys;
  /** The keys, end to end. */
  #bytes: Buffer;
  #view: DataView;
  #offsets = new Uint32Array(allocate(64));
  #size: number;
  #lengthMax = 0;

  constructor(shared?: SharedKeys) {
    this.#dense = shared?.dense && new DenseKeys(shared.dense);
    this.#hashed = shared === undefined ? HashedKeys.for(0) : new HashedKeys(shared.slots);
    this.#bytes = Buffer.from(shared?.bytes ?? allocate(64));
    this.#view = viewOf(this.#bytes);
    this.#size = shared?.size ?? 0;
  }

  get size(): number {
    return this.#size;
  }

  get byteCount(): number {
    return (this.#dense?.byteCount ?? 0) + this.#hashed.byteCount + this.#bytes.length + this.#offsets.byteLength;
  }

  /** The keys by their ids, until the next is added. Both arrays have room to spare. */
  get keys(): PackedRows {
    return { bytes: this.#bytes, offsets: this.#offsets };
  }

  /** Whether it is near the most that its arrays can address. */
  get isFull(): boolean {
    return this.#size > KEYS_MAX || this.#offsets[this.#size] > FULL_BYTES;
  }

  /** As `keyOf`, but it can fill the same object again and again. */
  bytesOf(id: number, key: KeyBytes = { view: this.#view, from: 0, to: 0 }): KeyBytes {
    key.view = this.#view;
    key.from = this.#offsets[id];
    key.to = this.#offsets[id + 1];
    return key;
  }

  keyOf(id: number): Buffer {
    return this.#bytes.subarray(this.#offsets[id], this.#offsets[id + 1]);
  }

  /** The id of each key, or {@link NO_KEY} for a row with none and, unless `adds`, for an unknown key. */
  idsOf({ bytes, offsets, nulls }: PackedKeys, adds: boolean, allocator = OWN_ARRAYS): Int32Array {
    const view = viewOf(bytes);
    const ids = allocator.ints(nulls.length);
    for (let from = 0; from < ids.length; from += TILE_ROWS) {
      const to = Math.min(from + TILE_ROWS, ids.length);
      if (this.#dense === undefined) this.#hashed.findTile(view, offsets, from, to, this.#view, ids);
      else this.#dense.findTile(view, offsets, from, to, ids);
      if (adds) this.#addTile(view, offsets, nulls, from, to, ids);
    }
    fillAtNulls(ids, nulls, NO_KEY);
    return ids;
  }

  idOf(view: DataView, start: number, end: number, adds: boolean): number {
    const id = this.#dense?.idOf(view, start, end) ?? this.#hashed.idOf(view, start, end, this.#view);
    return id === NO_KEY && adds ? this.#add(view, start, end) : id;
  }

  /** Keeps the keys with these ids, which ascend, and numbers them anew from 0. */
  retain(ids: readonly number[], keepsRoom: boolean): void {
    const [view, offsets] = [this.#view, this.#offsets];
    if (keepsRoom) {
      this.#hashed.clear();
    } else {
      const empty = new KeyTable();
      [this.#hashed, this.#bytes, this.#view, this.#offsets] = [
        empty.#hashed,
        empty.#bytes,
        empty.#view,
        empty.#offsets,
      ];
    }
    this.#dense = undefined;
    this.#size = 0;
    // Keys only move down, so none is overwritten before it is read.
    for (const id of ids) this.#add(view, offsets[id], offsets[id + 1]);
  }

  share(): SharedKeys {
    if (this.#lengthMax > INLINE_BYTES_MAX) this.#useBytes(sharedCopy(this.#bytes.buffer, this.#offsets[this.#size]));
    const bytes = this.#lengthMax > INLINE_BYTES_MAX ? this.#bytes.buffer : allocate(0);
    return { dense: this.#dense?.share(), slots: this.#hashed.share(), bytes, size: this.#size };
  }

  /** Finds ids for the rows that have none yet. A key may be new in several of them. */
  #addTile(view: DataView, offsets: Uint32Array, nulls: Uint8Array, from: number, to: number, ids: Int32Array): void {
    for (let row = from; row < to; row++) {
      if (ids[row] !== NO_KEY || nulls[row] === 1) continue;
      const start = offsets[row] | 0;
      const end = offsets[row + 1] | 0;
      const id = this.#dense === undefined ? NO_KEY : this.#dense.claim(view, start, end, this.#size);
      if (id === this.#size) this.#store(view, start, end);
      ids[row] = id === NO_KEY ? this.idOf(view, start, end, true) : id;
    }
  }

  /** Keeps the bytes of the next key. */
  #store(view: DataView, from: number, to: number): void {
    const id = this.#size++;
    const start = this.#offsets[id];
    const end = start + to - from;
    if (end > this.#bytes.length || id + 2 > this.#offsets.length) this.#makeRoom(id, end);
    this.#offsets[id + 1] = copyWords(view, from, to, this.#view, start);
    this.#lengthMax = Math.max(this.#lengthMax, to - from);
  }

  #makeRoom(id: number, end: number): void {
    if (end > this.#bytes.length) this.#useBytes(enlarge(this.#bytes.buffer, this.#offsets[id], end));
    if (id + 2 <= this.#offsets.length) return;
    const offsets = enlarge(this.#offsets.buffer, (id + 1) * 4, (id + 2) * 4);
    this.#offsets = new Uint32Array(offsets, 0, offsets.byteLength / 4);
  }

  #add(view: DataView, from: number, to: number): number {
    const id = this.#size;
    this.#store(view, from, to);
    const start = this.#offsets[id];
    const end = this.#offsets[id + 1];
    if (this.#dense === undefined) {
      this.#hashed.add(this.#view, start, end, id);
      if (this.#hashed.isFullAt(this.#size)) this.#grow();
    } else if (to - from !== DENSE_KEY_BYTES || !this.#dense.add(this.#view, start, id)) {
      this.#hashAll();
    }
    return id;
  }

  #grow(): void {
    const areNumbers =
      this.#lengthMax === DENSE_KEY_BYTES && this.#offsets[this.#size] === this.#size * DENSE_KEY_BYTES;
    if (areNumbers && this.#size >= DENSE_KEYS_MIN) this.#dense = DenseKeys.of(this.#view, this.#size);
    if (this.#dense === undefined) this.#hashed.grow();
    else this.#hashed = HashedKeys.for(0);
  }

  /** The keys must double before the table is full, and so before they are looked at for density again. */
  #hashAll(): void {
    this.#dense = undefined;
    this.#hashed = HashedKeys.for(this.#size);
    for (let id = 0; id < this.#size; id++) this.#hashed.add(this.#view, this.#offsets[id], this.#offsets[id + 1], id);
  }

  #useBytes(buffer: ArrayBufferLike): void {
    this.#bytes = Buffer.from(buffer);
    this.#view = viewOf(this.#bytes);
  }
}
