/** What `node:path` does, for paths that may be URLs such as `s3://bucket/folder/file`. */
import native, { posix } from 'node:path';

const ORIGIN = /^[a-z][a-z\d+.-]+:\/\/[^/]*/i;
const SEPARATOR = native.sep === '/' ? '/' : /[\\/]/;

/** Such as `s3://bucket`. Empty on the local disk. */
export function originOf(path: string): string {
  return ORIGIN.exec(path)?.[0] ?? '';
}

export function isUrl(path: string): boolean {
  return ORIGIN.test(path);
}

export function isAbsolute(path: string): boolean {
  return isUrl(path) || native.isAbsolute(path);
}

export function segmentsOf(path: string): string[] {
  return path.split(SEPARATOR);
}

export function dirname(path: string): string {
  return isUrl(path) ? originOf(path) + posix.dirname(afterOrigin(path)) : native.dirname(path);
}

export function join(folder: string, name: string): string {
  return isUrl(folder) ? originOf(folder) + posix.join(afterOrigin(folder), name) : native.join(folder, name);
}

export function resolve(base: string, path: string): string {
  if (isUrl(path)) return originOf(path) + posix.resolve(afterOrigin(path));
  if (!isUrl(base)) return native.resolve(base, path);
  return native.isAbsolute(path) ? path : originOf(base) + posix.resolve(afterOrigin(base), path);
}

/** Gives `to` itself if it is in another file system. */
export function relative(from: string, to: string): string {
  if (originOf(from) !== originOf(to)) return to;
  return isUrl(from) ? posix.relative(afterOrigin(from), afterOrigin(to)) : native.relative(from, to);
}

/** Whether `path` is the folder, or lies below it. */
export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return !isAbsolute(way) && segmentsOf(way)[0] !== '..';
}

function afterOrigin(url: string): string {
  return url.replace(ORIGIN, '') || '/';
}
