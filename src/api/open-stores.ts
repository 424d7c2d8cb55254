import { backendIn, type CassandraOptions, providerIn } from '../backends/registry.js';
import { show } from '../state/codecs/codec.js';
import { manageStores, type Stores } from '../state/stores/manage-stores.js';
import { AsofError } from '../types/errors.js';
import { didYouMean } from '../types/suggest.js';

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

const OPTION_NAMES = ['dir', 'cacheBytes', 'autoCommitBytes', 'cassandra', 'application', 'onWarning'];

/** Opens ordered stores outside any pipeline. */
export async function openStores(options: OpenStoresOptions = {}): Promise<Stores> {
  checkOptions(options);
  const {
    application: name,
    dir,
    cacheBytes,
    onWarning: warn = (message: string): void => process.emitWarning(message),
  } = options;
  const provider = await providerIn(options, { name, dir, cacheBytes, warn });
  return manageStores(await provider.open(), options.autoCommitBytes);
}

function checkOptions(options: OpenStoresOptions): void {
  const refuse = (problem: string): AsofError => new AsofError('script', `openStores: ${problem}`);
  if (typeof options !== 'object' || options === null) {
    throw refuse(`expected options such as { dir: 'state' }, got ${show(options)}`);
  }
  const unknown = Object.keys(options).find((name) => !OPTION_NAMES.includes(name));
  if (unknown !== undefined) throw refuse(`unknown option \`${unknown}\`${didYouMean(unknown, OPTION_NAMES)}`);
  const { dir, application, cacheBytes, autoCommitBytes } = options;
  if (dir !== undefined && (typeof dir !== 'string' || dir === '')) {
    throw refuse(`\`dir\` must be the path of a folder, got ${show(dir)}; leave it out for stores in memory`);
  }
  const backend = backendIn(options);
  if (backend !== undefined && (dir === undefined || typeof application !== 'string' || application === '')) {
    throw refuse(
      `\`${backend.name}\` needs an \`application\` to name the stores by, and a \`dir\` for the log that makes a commit atomic`,
    );
  }
  if (backend === undefined && application !== undefined) {
    throw refuse('`application` names stores in Cassandra; add `cassandra`, or leave it out');
  }
  for (const [name, bytes] of Object.entries({ cacheBytes, autoCommitBytes })) {
    if (bytes !== undefined && !(typeof bytes === 'number' && bytes >= 0)) {
      throw refuse(`\`${name}\` must be a number of bytes, got ${show(bytes)}`);
    }
  }
}
