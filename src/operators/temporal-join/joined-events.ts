import { type ByteString, prefixEnd } from '../../state/byte-string.js';
import { encodeOrderedFloat } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { Storage } from '../../state/storage.js';

/** An event and what the join made of it, both as encoded rows. */
export interface JoinedEvent {
  /** The join's key, the event's time, and a number that tells equal events apart. */
  readonly place: ByteString;
  readonly event: ByteString;
  readonly outcome: number;
  readonly result: ByteString;
}

const STAMP_BYTES = 16;
const HEADER_BYTES = 5;

function stampOf(...numbers: number[]): ByteString {
  return numbers.map(encodeOrderedFloat).join('');
}

/** The events that may still be corrected: by key and time to find them, and by time to let them go. */
export class JoinedEvents {
  readonly #byKey: OrderedMap;
  readonly #byTime: OrderedMap;

  constructor(storage: Storage, name: string) {
    this.#byKey = storage.map(`${name}/joined`).raw;
    this.#byTime = storage.map(`${name}/joined-by-time`).raw;
  }

  add(key: ByteString, time: number, id: number, joined: Omit<JoinedEvent, 'place'>): void {
    const stamp = stampOf(time, id);
    this.#byTime.put(stamp, key);
    this.replace({ ...joined, place: key + stamp });
  }

  replace({ place, event, outcome, result }: JoinedEvent): void {
    const { length } = event;
    const header = String.fromCharCode(
      outcome,
      length >>> 24,
      (length >>> 16) & 0xff,
      (length >>> 8) & 0xff,
      length & 0xff,
    );
    this.#byKey.put(place, header + event + result);
  }

  remove(place: ByteString): void {
    this.#byKey.delete(place);
    this.#byTime.delete(place.slice(-STAMP_BYTES));
  }

  /** A key's events from a time on, or at just that time. With no key, all events. */
  async *of(key?: ByteString, time = -Infinity, onlyThen = false): AsyncGenerator<JoinedEvent> {
    const from = key === undefined ? '' : key + stampOf(time);
    const cursor = this.#byKey.cursor({ from, below: prefixEnd(onlyThen ? from : (key ?? '')) });
    while (await cursor.next()) {
      const { key: place, value } = cursor;
      const eventEnd = HEADER_BYTES + Buffer.from(value.slice(1, HEADER_BYTES), 'latin1').readUInt32BE();
      yield {
        place,
        outcome: value.charCodeAt(0),
        event: value.slice(HEADER_BYTES, eventEnd),
        result: value.slice(eventEnd),
      };
    }
  }

  /** Gives each event the key that `keyFor` makes of its present one, or lets it go if there is none. */
  async rekey(keyFor: (key: ByteString) => ByteString | undefined): Promise<void> {
    const all: JoinedEvent[] = [];
    for await (const joined of this.of()) all.push(joined);
    for (const { place } of all) this.remove(place);
    for (const joined of all) {
      const [old, stamp] = [joined.place.slice(0, -STAMP_BYTES), joined.place.slice(-STAMP_BYTES)];
      const key = keyFor(old);
      if (key === undefined) continue;
      this.#byTime.put(stamp, key);
      this.replace({ ...joined, place: key + stamp });
    }
  }

  /** Lets go of the events from `from` up to, and not including, `to`. */
  async drop(from: number, to: number): Promise<void> {
    const cursor = this.#byTime.cursor({ from: stampOf(from), below: stampOf(to) });
    while (await cursor.next()) this.remove(cursor.value + cursor.key);
  }
}
