import type { MaybePromise } from '../../types/value.js';
import { fold } from '../backends/long-keys.js';
import type { ByteString } from '../byte-string.js';
import { andThen } from '../maybe-promise.js';
import type { OrderedMap } from '../ordered-map.js';
import type { PeerReach, Peers, Storage } from '../storage.js';
import { globalKeysMapOf, type StoreDefinition } from './definition.js';
import type { Scan } from './scan.js';
import { readStore } from './read-store.js';
import type { Schema } from './schema.js';
import type { Turns } from './turns.js';

/** The four kinds of store differ in their other arguments, which are only handed on. */
type Methods = Record<string, (...args: unknown[]) => unknown>;

const KEY_WRITES = ['put', 'putIfAbsent', 'delete', 'remove'];
const KEY_SCANS = ['history', 'reverseHistory', 'fetch', 'backwardFetch', 'findSessions', 'backwardFindSessions'];
const FORWARD_SCANS = ['range', 'all', 'prefixScan', 'fetchRange', 'fetchAll', 'findSessionsRange'];
const BACKWARD_SCANS = [
  'reverseRange',
  'reverseAll',
  'backwardFetchRange',
  'backwardFetchAll',
  'backwardAll',
  'backwardFindSessionsRange',
];
const PLAIN_KEY_BYTES_MAX = 1000;

/**
 * A store in which every task finds every key. A key's entries stay with the one task that writes it, which lists it in
 * a map that the others can ask by key. A task sees its own writes at once, and the others' once they are committed.
 */
export class GlobalStore {
  readonly #own: Methods;
  readonly #definition: StoreDefinition;
  readonly #schema: Schema<unknown, unknown>;
  readonly #ownKeys: OrderedMap;
  readonly #peers: Peers;
  readonly #reach: PeerReach;
  readonly #turns: Turns;

  constructor(
    own: object,
    definition: StoreDefinition,
    schema: Schema<unknown, unknown>,
    storage: Storage,
    turns: Turns,
  ) {
    const peers = storage.peers as Peers;
    if (peers.reach === undefined) {
      throw schema.error(
        "a global store is shared by the tasks through Cassandra; SET 'asof.state.backend' = 'cassandra'",
      );
    }
    this.#own = own as Methods;
    this.#definition = definition;
    this.#schema = schema;
    this.#ownKeys = storage.map(globalKeysMapOf(definition.name)).raw;
    this.#peers = peers;
    this.#reach = peers.reach;
    this.#turns = turns;
  }

  /** An object with the methods of the task's own store. */
  facade(): object {
    const own = this.#own;
    const methods: Methods = {
      get: async (...args) => (await this.#holder(args[0])).get(...args),
      count: async () => {
        const counts = (await this.#all()).map(async (store) => store.count() as Promise<number>);
        return (await Promise.all(counts)).reduce((sum, count) => sum + count);
      },
      putAll: (entries) => this.#putAll(entries as Iterable<unknown>),
    };
    for (const name of KEY_WRITES) methods[name] = (...args) => this.#write(name, args);
    for (const name of KEY_SCANS) methods[name] = (...args) => this.#scanKey(name, args);
    for (const name of [...FORWARD_SCANS, ...BACKWARD_SCANS]) methods[name] = (...args) => this.#scanAll(name, args);
    const offered = Object.entries(methods).filter(([name]) => name in own);
    return Object.defineProperties(Object.fromEntries(offered), {
      name: { value: this.#definition.name },
      expiredWrites: { get: () => own.expiredWrites },
      sweep: { value: own.sweep?.bind(own) },
      prefetch: { value: own.prefetch?.bind(own) },
    });
  }

  async #write(method: string, args: unknown[]): Promise<unknown> {
    const listed = this.#listed(args[0]);
    const isRemoval =
      this.#definition.kind === 'keyValue' && (method === 'delete' || (method === 'put' && args[1] === null));
    return this.#turns.alone(async () => {
      await this.#refuseForeign(listed);
      const result = await this.#own[method](...args);
      await this.#list(listed, !isRemoval);
      return result;
    });
  }

  async #putAll(given: Iterable<unknown>): Promise<unknown> {
    const entries = typeof given?.[Symbol.iterator] === 'function' ? [...given] : undefined;
    // The task's own store says what is wrong with them.
    if (!entries?.every((entry) => typeof entry === 'object' && entry !== null))
      return this.#own.putAll(entries ?? given);
    const pairs = entries.map((entry) => {
      const { key, value } = entry as { key: unknown; value: unknown };
      return Array.isArray(entry) ? (entry as unknown[]) : [key, value];
    });
    const listed = pairs.map(([key]) => this.#listed(key));
    return this.#turns.alone(async () => {
      await Promise.all(listed.map(async (key) => this.#refuseForeign(key)));
      await this.#own.putAll(pairs);
      for (const [index, key] of listed.entries()) await this.#list(key, pairs[index][1] !== null);
    });
  }

  async *#scanKey(method: string, args: unknown[]): Scan<unknown> {
    yield* (await this.#holder(args[0]))[method](...args) as Scan<unknown>;
  }

  async *#scanAll(method: string, args: unknown[]): Scan<unknown> {
    const isBackward = BACKWARD_SCANS.includes(method);
    const headOf = async (
      scan: Scan<{ key: unknown }>,
    ): Promise<{ scan: typeof scan; entry: unknown; key: ByteString }[]> => {
      const step = await scan.next();
      return step.done ? [] : [{ scan, entry: step.value, key: this.#schema.key(step.value.key) }];
    };
    const scans = (await this.#all()).map((store) => store[method](...args) as Scan<{ key: unknown }>);
    const heads = (await Promise.all(scans.map(headOf))).flat();
    while (heads.length > 0) {
      const next = heads.reduce((a, b) => (b.key < a.key === isBackward ? a : b));
      yield next.entry;
      heads.splice(heads.indexOf(next), 1, ...(await headOf(next.scan)));
    }
  }

  async #holder(key: unknown): Promise<Methods> {
    const listed = this.#listed(key);
    const writer = await this.#turns.read(() => this.#foreignWriter(listed));
    return writer === undefined ? this.#own : this.#storeOf(writer);
  }

  async #all(): Promise<Methods[]> {
    await this.#turns.read(() => undefined);
    return Promise.all(Array.from({ length: this.#peers.count }, (_, task) => this.#storeOf(task)));
  }

  async #storeOf(task: number): Promise<Methods> {
    if (task === this.#peers.task) return this.#own;
    return readStore(await this.#reach.reader(task), this.#definition).store as unknown as Methods;
  }

  #foreignWriter(listed: ByteString): MaybePromise<number | undefined> {
    return andThen(this.#ownKeys.get(listed), async (own) => {
      if (own !== undefined) return undefined;
      const writers = await this.#reach.writersOf(this.#ownKeys.name, listed);
      if (writers.length > 1) throw this.#twoWriters(writers);
      return writers.find((task) => task !== this.#peers.task);
    });
  }

  async #refuseForeign(listed: ByteString): Promise<void> {
    const writer = await this.#foreignWriter(listed);
    if (writer !== undefined) throw this.#twoWriters([writer, this.#peers.task]);
  }

  #twoWriters([first, second]: readonly number[]): Error {
    const problem = `the tasks ${first} and ${second} write the same key, and a key of a global store has one writer`;
    return this.#schema.error(`${problem}; give the processor a \`partitionBy\` that decides the key`);
  }

  async #list(listed: ByteString, isPresent: boolean): Promise<void> {
    if (((await this.#ownKeys.get(listed)) !== undefined) === isPresent) return;
    if (isPresent) this.#ownKeys.put(listed, '');
    else this.#ownKeys.delete(listed);
  }

  #listed(key: unknown): ByteString {
    return fold(this.#schema.key(key), PLAIN_KEY_BYTES_MAX);
  }
}
