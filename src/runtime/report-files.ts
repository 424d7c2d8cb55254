import { closeSync, existsSync, openSync, readSync, statSync } from 'node:fs';
import { attempt } from '../connectors/local-disk.js';
import { scriptError } from '../types/errors.js';

/** How each kind of report begins. */
const STARTS = {
  stats: /^\{\s*"mode": ?"(batch|stream)",[^]*"elapsedMs":/,
  rejects: /^\{"table":"([^"\\]|\\.)*","(origin|reason)":"/,
};

const START_BYTES = 4096;

/** A report replaces only an empty file, or an earlier report of its kind. */
export function refuseOtherFile(kind: keyof typeof STARTS, path: string): void {
  const start = attempt('write', path, () => startOf(path));
  if (start === '' || STARTS[kind].test(start)) return;
  throw scriptError(`--${kind} would overwrite ${path}, which is not such a report; name another file, or remove it`);
}

function startOf(path: string): string {
  if (!existsSync(path) || !statSync(path).isFile()) return '';
  const file = openSync(path, 'r');
  const start = Buffer.alloc(START_BYTES);
  try {
    return start.toString('utf8', 0, readSync(file, start));
  } finally {
    closeSync(file);
  }
}
