import type { Options } from '../../../types/options.js';
import type { FileSystem } from './file-system.js';
import { localFileSystem } from './local/file-system.js';
import { isUrl } from './paths.js';

/**
 * The one place where a path picks its file system. Undefined for a URL that none serves. A file system takes what it
 * needs, such as credentials, from the table's options, and touches nothing outside until it is used.
 */
export function fileSystemFor(path: string, _options: Options): FileSystem | undefined {
  return isUrl(path) ? undefined : localFileSystem;
}
