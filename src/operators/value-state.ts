import type { ByteMap } from '../state/byte-map.js';
import { decodeValue, encodeValue } from '../state/rows/value-codec.js';
import type { Storage } from '../state/storage.js';
import type { Value } from '../types/value.js';

const KEY = new Uint8Array(0);

/** A few values that an operator keeps across restarts, written only when they have changed. */
export class ValueState<T extends readonly Value[]> {
  readonly #map: ByteMap;
  #saved: Buffer | undefined;

  constructor(storage: Storage, name: string) {
    this.#map = storage.map(name);
  }

  async load(): Promise<T | undefined> {
    this.#saved = await this.#map.get(KEY);
    return this.#saved && (decodeValue(this.#saved) as T);
  }

  save(values: T): void {
    const encoded = encodeValue(values);
    if (this.#saved?.equals(encoded)) return;
    this.#map.put(KEY, encoded);
    this.#saved = encoded;
  }
}
