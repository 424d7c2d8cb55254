import { fromJavaScript, Unfit } from '../../formats/objects.js';
import { keyValuesOf } from '../../operators/temporal-join/keys.js';
import type { ByteString } from '../../state/byte-string.js';
import type { StorageReader } from '../../state/storage.js';
import type { TimeZone } from '../../types/time-zone.js';
import type { Value } from '../../types/value.js';
import { checkComplete } from '../../runtime/completeness.js';
import type { KeyForm } from './keys.js';
import type { StateSource, StoreShape } from '../../runtime/queries/source.js';
import { placerOf } from '../../deploy/kafka/placer.js';

/** How long a partition that was whole is taken to be so still. Only a rebuild or a new batch run changes that. */
const WHOLE_FOR_MS = 250;

/** The partitions of one store: which of them have a key, and their readers. */
export class Partitions {
  readonly #source: StateSource;
  readonly #shape: StoreShape;
  readonly #keys: KeyForm;
  readonly #zone: TimeZone;
  readonly #place: ReturnType<typeof placerOf>;
  readonly #wholeUntil = new WeakMap<StorageReader, number>();

  constructor(source: StateSource, shape: StoreShape, keys: KeyForm, zone: TimeZone) {
    this.#source = source;
    this.#shape = shape;
    this.#keys = keys;
    this.#zone = zone;
    this.#place = placerOf(shape.spread, shape.timeZone);
  }

  /** Those that together have every key once. */
  all(): number[] {
    const count = this.#shape.spread?.kind === 'whole' ? 1 : this.#source.partitionCount(this.#shape);
    return Array.from({ length: count }, (_, partition) => partition);
  }

  /** Where to look for a key: first, and if it is not there, further. */
  of(key: ByteString): { readonly first: number[]; readonly further: number[] } {
    const { spread } = this.#shape;
    const all = this.all();
    const values = all.length > 1 && this.#place ? this.#valuesOf(key) : undefined;
    const owner = values && this.#place?.(values, all.length);
    if (owner === undefined) return { first: all, further: [] };
    const isLikely = spread?.kind === 'hashed' && spread.likely;
    return { first: [owner], further: isLikely ? all.filter((partition) => partition !== owner) : [] };
  }

  async reader(partition: number): Promise<StorageReader> {
    const reader = await this.#source.reader(this.#shape, partition);
    if (performance.now() >= (this.#wholeUntil.get(reader) ?? 0)) {
      await checkComplete(reader, this.#shape);
      this.#wholeUntil.set(reader, performance.now() + WHOLE_FOR_MS);
    }
    return reader;
  }

  #valuesOf(key: ByteString): Value[] | undefined {
    const shape = this.#shape;
    if (shape.kind === 'table') return keyValuesOf(shape.record.keys, key);
    if (shape.spread?.kind !== 'hashed') return undefined;
    const { types } = shape.spread;
    const decoded = this.#keys.decode(key);
    const parts = shape.key.type === 'tuple' ? (decoded as unknown[]) : [decoded];
    try {
      return types.map((type, index) => fromJavaScript(parts[index], type, this.#zone, ''));
    } catch (error) {
      if (error instanceof Unfit) return undefined;
      throw error;
    }
  }
}
