import type { Place } from './directory.js';

/** How far a task's log is applied. */
export interface Mark {
  /** All of the log before this offset is in Cassandra. */
  readonly offset: number;
  /** What the log's keeper wants to remember with it. */
  readonly note: string | undefined;
  /** False until the first commit, or a first restore, is complete. */
  readonly isWhole: boolean;
  /** Those that may hold rows. */
  readonly maps: ReadonlySet<string>;
}

interface MarkRow {
  readonly applied: { toNumber(): number } | null;
  readonly note: string | null;
  readonly whole: boolean | null;
  readonly maps: string[] | null;
}

const WHERE = 'WHERE generation = ? AND task = ?';

/** Later than any offset's, so that nothing that comes late brings a dropped partition back. */
export const DROP_TIMESTAMP = 2 ** 50;

/** The write timestamp of the state as of an offset. The one before it is for what that commit clears. */
export function timestampOf(offset: number): number {
  return 2 * offset + 1;
}

export async function readMark({ session, generation, task }: Place): Promise<Mark> {
  const query = `SELECT applied, note, whole, maps FROM ${session.tables.marks} ${WHERE}`;
  const row = (await session.read<MarkRow>(query, [generation, task])).at(0);
  return {
    offset: row?.applied?.toNumber() ?? 0,
    note: row?.note ?? undefined,
    isWhole: row?.whole === true,
    maps: new Set(row?.maps),
  };
}

/** `whole` is only ever set. */
export function writeMark(
  { session, generation, task }: Place,
  { offset, note = '', isWhole }: Omit<Mark, 'maps'>,
): Promise<void> {
  const query = `UPDATE ${session.tables.marks} SET applied = ?, note = ?${isWhole ? ', whole = true' : ''} ${WHERE}`;
  return session.write([{ query, params: [offset, note, generation, task] }], timestampOf(offset));
}

export function addMaps({ session, generation, task }: Place, maps: readonly string[]): Promise<void> {
  const query = `UPDATE ${session.tables.marks} SET maps = maps + ? ${WHERE}`;
  return session.write([{ query, params: [maps, generation, task] }], timestampOf(0));
}

export function dropMark({ session, generation, task }: Place): Promise<void> {
  return session.write(
    [{ query: `DELETE FROM ${session.tables.marks} ${WHERE}`, params: [generation, task] }],
    DROP_TIMESTAMP,
  );
}
