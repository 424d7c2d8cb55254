import type { FileStatus } from './file-system/file-system.js';

/** Differs whenever a file was touched, so that an untouched one need not be read to be trusted. */
export function stampOf({ id, size, modifiedAtMs, changedAtMs }: FileStatus): string {
  return `${id}:${size}:${modifiedAtMs}:${changedAtMs}`;
}

export function statusInStamp(stamp: string): Pick<FileStatus, 'id' | 'size' | 'modifiedAtMs'> {
  const [id, size, modifiedAtMs] = stamp.split(':');
  return { id, size: Number(size), modifiedAtMs: Number(modifiedAtMs) };
}
