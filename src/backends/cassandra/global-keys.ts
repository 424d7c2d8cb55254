import { type ByteString, toBytes } from '../../state/byte-string.js';
import type { Rows } from './bucket-rows.js';
import type { Place } from './directory.js';

const WHERE = 'WHERE generation = ? AND map = ? AND key = ?';

/** The tasks that have written a key of a global store: none, or one unless two wrote it first at the same moment. */
export async function writersOf({ session, generation }: Place, map: string, key: ByteString): Promise<number[]> {
  const query = `SELECT task FROM ${session.tables.global_keys} ${WHERE}`;
  return (await session.read<{ task: number }>(query, [generation, map, toBytes(key)])).map(({ task }) => task);
}

/** Each task has its own row under a key, since the offsets of two tasks cannot be compared. */
export async function writeGlobalKeys(
  { session, generation, task }: Place,
  map: string,
  rows: Rows,
  timestamp: number,
): Promise<void> {
  const table = session.tables.global_keys;
  const claim = `INSERT INTO ${table} (generation, map, key, task) VALUES (?, ?, ?, ?)`;
  const release = `DELETE FROM ${table} ${WHERE} AND task = ?`;
  const entries = rows.keys.entries();
  const drain = async (): Promise<void> => {
    for (const [index, key] of entries) {
      const query = rows.values[index] === null ? release : claim;
      await session.write([{ query, params: [generation, map, toBytes(key), task] }], timestamp);
    }
  };
  await Promise.all(Array.from({ length: Math.ceil(session.settings.requestsMax / 2) }, drain));
}
