import { setTimeout } from 'node:timers/promises';
import { show } from '../../state/codecs/codec.js';
import { didYouMean } from '../../types/suggest.js';
import { badQuery, isNotReady, QueryError } from '../../runtime/queries/errors.js';
import { infoOf, type StoreInfo } from './forms.js';
import type { StateSource } from '../../runtime/queries/source.js';
import { StoreQuery } from './store-query.js';

/** Another process may run an edited script on the same state, so what a store is has to be asked again. */
const KNOWN_FOR_MS = 1000;
const RETRY_MS = { first: 5, most: 200 };
const NAME_SHOWN_MAX = 200;

/** The stores of an application, by name. */
export class Queries {
  readonly source: StateSource;
  readonly #known = new Map<string, { readonly query: StoreQuery; readonly until: number }>();

  constructor(source: StateSource) {
    this.source = source;
  }

  async list(): Promise<StoreInfo[]> {
    return (await this.source.stores()).map(infoOf).sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  /** As in SQL, the case of a name matters only where it tells two apart. */
  async store(name: string): Promise<StoreQuery> {
    const known = this.#known.get(name);
    if (known !== undefined && performance.now() < known.until) return known.query;
    if (typeof name !== 'string') throw badQuery(`a store's name is a string, not ${show(name)}`);
    const shapes = await this.source.stores();
    const alike = shapes.filter((shape) => shape.name.toLowerCase() === name.toLowerCase());
    const shape = alike.length === 1 ? alike[0] : alike.find((each) => each.name === name);
    if (shape === undefined) {
      const names = shapes.map((each) => each.name);
      const shown = name.slice(0, NAME_SHOWN_MAX);
      const cure = didYouMean(shown, names) || '; a table becomes one when a temporal join looks it up';
      throw new QueryError('unknown-store', `there is no store \`${shown}\`${cure}`);
    }
    const query = new StoreQuery(this.source, shape);
    this.#known.set(shape.name, { query, until: performance.now() + KNOWN_FOR_MS });
    return query;
  }

  /** Throws unless every partition of every store can be read. */
  async checkReady(): Promise<void> {
    const shapes = await this.source.stores();
    await Promise.all(shapes.map((shape) => new StoreQuery(this.source, shape).checkReady()));
  }
}

/** Asks again while the answer is `not-ready`, for at most `patienceMs`. */
export async function patiently<T>(ask: () => Promise<T>, patienceMs: number, signal?: AbortSignal): Promise<T> {
  const deadline = performance.now() + patienceMs;
  for (let pauseMs = RETRY_MS.first; ; pauseMs = Math.min(2 * pauseMs, RETRY_MS.most)) {
    signal?.throwIfAborted();
    try {
      return await ask();
    } catch (error) {
      if (!isNotReady(error) || performance.now() + pauseMs > deadline) throw error;
    }
    await setTimeout(pauseMs);
  }
}
