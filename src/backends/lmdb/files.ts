import { existsSync } from 'node:fs';
import { open, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { damaged, draftIn, FILE_MODE } from '../../state/backends/state-folder.js';

export const DATA_FILE = 'data.mdb';
export const OWNER_FILE = 'owner.mdb';
/** More than the files of a new folder take. */
const ROOM_BYTES = 64 * 1024;

/** LMDB maps its lock files before they have any blocks, so on a full disk it would end the process with a bus error. */
export async function checkRoom(dir: string): Promise<void> {
  const probe = draftIn(dir);
  try {
    await writeFile(probe, Buffer.alloc(ROOM_BYTES, 1), { mode: FILE_MODE });
  } finally {
    await rm(probe, { force: true });
  }
}

/** The binding crashes the process on a file of another kind, so each is looked at first. */
export async function checkFiles(dir: string): Promise<void> {
  for (const file of [DATA_FILE, OWNER_FILE]) {
    const path = join(dir, file);
    if (existsSync(path) && !(await startsLikeLmdb(path))) throw damaged(dir, file);
  }
}

const LMDB_MAGIC = Buffer.from(Uint32Array.of(0xbeefc0de).buffer);

/** An empty file passes: it is a creation that was cut short. */
async function startsLikeLmdb(path: string): Promise<boolean> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(8192), 0, 8192, 0);
    return bytesRead === 0 || (bytesRead === buffer.length && buffer.subarray(0, 32).includes(LMDB_MAGIC));
  } finally {
    await file.close();
  }
}
