import { type MapHome, OrderedMap } from '../ordered-map.js';
import type { ByteString, KeyRange } from '../byte-string.js';
import type { MemoryBudget, Reservation } from './budget.js';
import { SpillBackend } from './spill-backend.js';

/** The budget is asked after this many writes, or sooner if they are large. */
const REPORT_WRITES = 64;
const REPORT_BYTES = 2 ** 16;

/**
 * Ordered maps for state that no checkpoint needs. They lie in memory while the budget allows, and past it in spill
 * files. Their reads never wait, and they report to the budget by themselves.
 */
export class SpillMaps {
  readonly #reservation: Reservation;
  readonly #backend: SpillBackend;
  readonly #home: MapHome;
  readonly #maps: OrderedMap[] = [];
  /** What the files hold in memory, and the part of that on the heap. */
  #index = { bytes: 0, heapBytes: 0 };
  #writesLeft = 0;
  #reportedBytes = 0;

  /** `purpose` names the step in messages, as in "a sort". */
  constructor(memory: MemoryBudget, purpose: string) {
    this.#reservation = memory.reserve();
    this.#backend = new SpillBackend(() => memory.spillFile(purpose));
    this.#home = { backend: this.#backend, epoch: 0, bufferedBytes: 0, bufferedCount: 0, closed: false };
  }

  /** A new, empty map. */
  create(): SpillMap {
    const map = new SpillMap(String(this.#maps.length), this.#home, () => this.#noteWrite());
    // A map that is known to have nothing beneath it need not remember what is deleted.
    map.clear();
    this.#maps.push(map);
    return map;
  }

  close(): void {
    for (const map of this.#maps.splice(0)) map.clear();
    this.#backend.close();
    this.#reservation.release();
  }

  #noteWrite(): void {
    const { bufferedBytes } = this.#home;
    if (--this.#writesLeft > 0 && bufferedBytes < this.#reportedBytes + REPORT_BYTES) return;
    // Where the indexes alone fill the budget, files must still not get ever smaller.
    if (!this.#report() && bufferedBytes > this.#index.bytes / 4) this.#spill();
  }

  #report(): boolean {
    const { bytes, heapBytes } = this.#index;
    this.#writesLeft = REPORT_WRITES;
    this.#reportedBytes = this.#home.bufferedBytes;
    return this.#reservation.resize(bytes + this.#reportedBytes, heapBytes + this.#reportedBytes);
  }

  #spill(): void {
    for (const map of this.#maps) {
      const changes = map.seal();
      if (changes === undefined) continue;
      this.#backend.apply([changes]);
      map.release();
    }
    this.#home.epoch++;
    this.#index = { bytes: 0, heapBytes: 0 };
    for (const { bytes, heapBytes } of this.#backend.files) {
      this.#index.bytes += bytes;
      this.#index.heapBytes += heapBytes;
    }
    this.#report();
  }
}

export class SpillMap extends OrderedMap {
  readonly #onWrite: () => void;

  constructor(name: string, home: MapHome, onWrite: () => void) {
    super(name, home);
    this.#onWrite = onWrite;
  }

  override get(key: ByteString): ByteString | undefined {
    return super.get(key) as ByteString | undefined;
  }

  /** It sees the writes that are made ahead of it. */
  *entries(range: KeyRange): Generator<[key: ByteString, value: ByteString], void> {
    for (const cursor = this.cursor(range, false, 4); cursor.next() === true; ) yield [cursor.key, cursor.value];
  }

  override put(key: ByteString, value: ByteString): void {
    super.put(key, value);
    this.#onWrite();
  }

  override delete(key: ByteString): void {
    super.delete(key);
    this.#onWrite();
  }
}
