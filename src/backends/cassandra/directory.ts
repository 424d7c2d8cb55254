import { randomUUID } from 'node:crypto';
import { AsofError } from '../../types/errors.js';
import { BTree } from '../../state/b-tree.js';
import { type ByteString, type KeyRange, keyAfter, toByteString, toBytes } from '../../state/byte-string.js';
import { uuidOf } from './schema.js';
import type { CassandraSession, Statement } from './session.js';

/** One task's state. */
export interface Place {
  readonly session: CassandraSession;
  readonly generation: string;
  readonly task: number;
}

/** A range of one map's keys, which is one Cassandra partition. */
export interface Bucket extends KeyRange {
  readonly id: string;
}

export class StateRemoved extends AsofError {
  constructor() {
    super('state', 'the state in Cassandra has been removed, by a reset or by a later run of the same name');
  }
}

/** As the driver gives a uuid. */
export interface Id {
  toString(): string;
}

interface DirectoryRow {
  readonly owner: Id | null;
  readonly version: Id | null;
  readonly spare: Id[] | null;
  readonly map: string | null;
  readonly first_key: Buffer;
  readonly bucket: Id;
}

/** The owner of a task that is being removed. */
export const NOBODY = '00000000-0000-0000-0000-000000000000';
const WHERE = 'WHERE generation = ? AND task = ?';

/**
 * Which bucket holds which keys, for each map of a task. Only its last claimant can change it: these rows are written
 * by lightweight transactions alone, and only when a task is opened or a bucket replaced.
 */
export class Directory {
  /** Changes whenever a bucket is replaced. */
  version: string | undefined;
  readonly owner: string | undefined;
  /** Buckets that are not in use, and may hold rows of a replacement that was cut short. */
  readonly spare: readonly string[];
  readonly #place: Place;
  readonly #maps = new Map<string, BTree<string>>();

  private constructor(place: Place, rows: readonly DirectoryRow[]) {
    this.#place = place;
    this.version = rows.at(0)?.version?.toString();
    this.owner = rows.at(0)?.owner?.toString();
    this.spare = rows.at(0)?.spare?.map(String) ?? [];
    for (const { map, first_key, bucket } of rows) {
      if (map !== null) this.#treeOf(map).set(toByteString(first_key), bucket.toString());
    }
  }

  static async read(place: Place): Promise<Directory> {
    const { session, generation, task } = place;
    const query = `SELECT owner, version, spare, map, first_key, bucket FROM ${session.tables.buckets} ${WHERE}`;
    for (;;) {
      const rows = await session.read<DirectoryRow>(query, [generation, task]);
      // It may have changed between two pages.
      if (String(rows.at(0)?.version) === String(rows.at(-1)?.version)) return new Directory(place, rows);
    }
  }

  /** Stops every earlier claimant from changing it. Once {@link NOBODY} has claimed it, nobody else can. */
  static async claim(place: Place, owner: string = randomUUID()): Promise<Directory> {
    const { session, generation, task } = place;
    const query = `UPDATE ${session.tables.buckets} SET owner = ? ${WHERE} IF owner != ?`;
    for (;;) {
      await session.writeIf({ query, params: [owner, generation, task, NOBODY] });
      const directory = await Directory.read(place);
      if (directory.owner === owner || owner === NOBODY) return directory;
      if ((directory.owner ?? NOBODY) === NOBODY) throw new StateRemoved();
    }
  }

  /** Who owns it in Cassandra now, and in which version. */
  async look(): Promise<{ owner: string | undefined; version: string | undefined }> {
    const { session, generation, task } = this.#place;
    const query = `SELECT DISTINCT owner, version FROM ${session.tables.buckets} ${WHERE}`;
    const row = (await session.read<DirectoryRow>(query, [generation, task])).at(0);
    const owner = row?.owner?.toString();
    // A task that nobody has opened yet has no owner either.
    if (owner === NOBODY || (owner === undefined && this.owner !== undefined)) throw new StateRemoved();
    return { owner, version: row?.version?.toString() };
  }

  bucketOf(map: string, key: ByteString): Bucket {
    return this.bucketBefore(map, keyAfter(key));
  }

  /** The bucket of the keys just before `below`, or else the last. */
  bucketBefore(map: string, below: ByteString | undefined): Bucket {
    const tree = this.#treeOf(map);
    const { key, value } = tree.before(below) as { key: ByteString; value: string };
    return { id: value, from: key, below: tree.after(key, false)?.key };
  }

  idsOf(map: string): string[] {
    return this.#treeOf(map).toArrays().values;
  }

  /** Notes buckets before they are filled, so that none is ever lost sight of. False if the claim is gone. */
  reserve(ids: readonly string[]): Promise<boolean> {
    return this.#place.session.writeIf(this.#update(ids, this.version));
  }

  /** Puts reserved buckets in the place of one. With none, the bucket before it takes over its range. */
  async replace(map: string, old: Bucket, pieces: readonly Pick<Bucket, 'id' | 'from'>[]): Promise<boolean> {
    const { session, generation, task } = this.#place;
    const { buckets } = session.tables;
    const rows: Statement[] = pieces.map(({ id, from }) => ({
      query: `UPDATE ${buckets} SET bucket = ? ${WHERE} AND map = ? AND first_key = ?`,
      params: [id, generation, task, map, toBytes(from)],
    }));
    const removal = {
      query: `DELETE FROM ${buckets} ${WHERE} AND map = ? AND first_key = ?`,
      params: [generation, task, map, toBytes(old.from)],
    };
    const version = randomUUID();
    if (!(await session.writeIf(this.#update([old.id], version), ...(rows.length > 0 ? rows : [removal]))))
      return false;
    const tree = this.#treeOf(map);
    tree.delete(old.from);
    for (const { id, from } of pieces) tree.set(from, id);
    this.version = version;
    return true;
  }

  #update(spare: readonly string[], version: string | undefined): Statement {
    const { session, generation, task } = this.#place;
    return {
      query: `UPDATE ${session.tables.buckets} SET spare = ?, version = ? ${WHERE} IF owner = ?`,
      params: [spare, version ?? null, generation, task, this.owner],
    };
  }

  /** A map's first bucket needs no row. */
  #treeOf(map: string): BTree<string> {
    let tree = this.#maps.get(map);
    if (tree === undefined) {
      this.#maps.set(map, (tree = new BTree()));
      tree.set('', uuidOf(this.#place.generation, this.#place.task, map));
    }
    return tree;
  }
}
