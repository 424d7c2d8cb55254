import { AsofError } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import type { MaybePromise } from '../../types/value.js';
import { type CassandraOptions, cassandraSettingsOf } from '../../backends/cassandra/settings.js';
import { show } from '../codecs/codec.js';
import { memoryStorage, openLocalStorage, type Storage } from '../storage.js';
import { readDefinitions } from './definition.js';
import { type StoreFactory, StoreSet } from './stores.js';
import { Turns } from './turns.js';

export interface OpenStoresOptions {
  /** The folder to keep the stores in. Without one they are in memory, and end with the process. */
  readonly dir?: string;
  /** The memory that the versioned stores in a folder share. By default, 256 MiB. */
  readonly cacheBytes?: number;
  /**
   * Writes wait in memory for a commit. Once that would need this much, 48 MiB by default, it is made unasked.
   * With `Infinity`, only `commit` and `close` commit.
   */
  readonly autoCommitBytes?: number;
  /** Keeps the stores in Cassandra, under the name `application`. `dir` then holds only the log of the last commit. */
  readonly cassandra?: CassandraOptions;
  readonly application?: string;
  /** Told when work waits for Cassandra. By default, that is a warning of the process. */
  readonly onWarning?: (message: string) => void;
}

export interface Stores extends StoreFactory {
  /** Makes the writes so far durable: those to all stores, or after a crash none. */
  commit(): Promise<void>;
  /** Commits, and gives up the folder. */
  close(): Promise<void>;
}

const OPTION_NAMES = ['dir', 'cacheBytes', 'autoCommitBytes', 'cassandra', 'application', 'onWarning'];
const DEFAULT_AUTO_COMMIT_BYTES = 48 * 2 ** 20;

/** Opens ordered stores outside any pipeline. */
export async function openStores(options: OpenStoresOptions = {}): Promise<Stores> {
  checkOptions(options);
  return manageStores(await openStorage(options), options.autoCommitBytes);
}

async function openStorage(options: OpenStoresOptions): Promise<Storage> {
  const { dir, cacheBytes, cassandra, application = '' } = options;
  if (cassandra === undefined) return dir === undefined ? memoryStorage() : openLocalStorage(dir, { cacheBytes });
  const warn = options.onWarning ?? ((message): void => process.emitWarning(message));
  const { CassandraSession } = await import('../../backends/cassandra/session.js');
  const { openCassandraStorage } = await import('../../backends/cassandra/single-task.js');
  const session = new CassandraSession(cassandraSettingsOf(cassandra), { role: 'work', warn });
  return openCassandraStorage(session, { application, dir, cacheBytes, warn });
}

/** Stores that own their storage. */
export async function manageStores(storage: Storage, autoCommitBytes = DEFAULT_AUTO_COMMIT_BYTES): Promise<Stores> {
  const commitIfLarge = (): MaybePromise<void> =>
    storage.commitBytes > autoCommitBytes ? storage.commit() : undefined;
  const stores = new StoreSet(storage, await readDefinitions(storage), new Turns(commitIfLarge));
  const commit = async (): Promise<void> => {
    await stores.sweep(commitIfLarge);
    await storage.commit();
  };
  let closing: Promise<void> | undefined;
  return {
    keyValue: (name, options) => stores.keyValue(name, options),
    versioned: (name, options) => stores.versioned(name, options),
    window: (name, options) => stores.window(name, options),
    session: (name, options) => stores.session(name, options),
    commit: async () => stores.turns.alone(commit),
    close: () => (closing ??= Promise.resolve(stores.turns.alone(() => commit().finally(() => storage.close())))),
  };
}

function checkOptions(options: OpenStoresOptions): void {
  const refuse = (problem: string): AsofError => new AsofError('script', `openStores: ${problem}`);
  if (typeof options !== 'object' || options === null) {
    throw refuse(`expected options such as { dir: 'state' }, got ${show(options)}`);
  }
  const unknown = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (unknown !== undefined) throw refuse(`unknown option \`${unknown}\`${didYouMean(unknown, OPTION_NAMES)}`);
  const { dir, cacheBytes, autoCommitBytes } = options;
  if (dir !== undefined && (typeof dir !== 'string' || dir === '')) {
    throw refuse(`\`dir\` must be the path of a folder, got ${show(dir)}; leave it out for stores in memory`);
  }
  if (
    options.cassandra !== undefined &&
    (dir === undefined || typeof options.application !== 'string' || !options.application)
  ) {
    throw refuse(
      '`cassandra` needs an `application` to name the stores by, and a `dir` for the log that makes a commit atomic',
    );
  }
  if (options.cassandra === undefined && options.application !== undefined) {
    throw refuse('`application` names stores in Cassandra; add `cassandra`, or leave it out');
  }
  for (const [name, bytes] of Object.entries({ cacheBytes, autoCommitBytes })) {
    if (bytes !== undefined && !(typeof bytes === 'number' && bytes >= 0)) {
      throw refuse(`\`${name}\` must be a number of bytes, got ${show(bytes)}`);
    }
  }
}
