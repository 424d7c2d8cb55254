import { randomUUID } from 'node:crypto';
import { ALL_KEYS, type ByteString, rangePast } from '../../state/byte-string.js';
import { liveRows } from './bucket-reader.js';
import { dropBucket, pageRowsAfter, type Rows, readRange, rowBytes, writeRows } from './bucket-rows.js';
import type { Bucket, Directory } from './directory.js';
import type { CassandraSession } from './session.js';

/** A scan has to pass the deleted keys in its range, so they count as this many bytes when they are weighed. */
const DEAD_ROW_WEIGHT_BYTES = 8192;
const PIECES_PER_BUCKET = 4;

/** What can still be done to a bucket before it is measured. */
interface Allowance {
  bytes: number;
  deletes: number;
}

interface Survey {
  readonly liveBytes: number;
  readonly liveCount: number;
  readonly deadCount: number;
  /** Where each piece but the first would start. */
  readonly cuts: readonly ByteString[];
}

/**
 * Keeps a task's buckets small. A write does not say whether it adds a row or replaces one, so a bucket is measured once
 * enough has been written to fill it, and then cut into pieces if it is more than half full or mostly deleted.
 */
export class Upkeep {
  readonly #session: CassandraSession;
  readonly #bucketBytes: number;
  /** Fewer deleted keys are not worth a copy. */
  readonly #deadRowsLeast: number;
  readonly #allowances = new Map<string, Allowance>();
  readonly #due = new Map<string, { readonly map: string; readonly bucket: Bucket; readonly isForced?: boolean }>();

  constructor(session: CassandraSession) {
    this.#session = session;
    this.#bucketBytes = session.settings.bucketBytes;
    this.#deadRowsLeast = Math.ceil(this.#bucketBytes / DEAD_ROW_WEIGHT_BYTES);
  }

  noteSize(id: string, liveBytes: number, rowCount: number): void {
    // At the latest when every row may have gone, as in a queue.
    const deletes = Math.min(Math.max(rowCount / 2, this.#deadRowsLeast), rowCount || Infinity);
    this.#allowances.set(id, { bytes: this.#bucketBytes - liveBytes, deletes });
  }

  noteWrite(map: string, bucket: Bucket, key: ByteString, value: ByteString | null): void {
    let left = this.#allowances.get(bucket.id);
    if (left === undefined) {
      // What earlier owners wrote is not known. Starting at random measures it as often as counting on would.
      left = { bytes: (Math.random() * this.#bucketBytes) / 2, deletes: Math.random() * this.#deadRowsLeast };
      this.#allowances.set(bucket.id, left);
    }
    left.bytes -= rowBytes(key, value);
    if (value === null) left.deletes--;
    if ((left.bytes < 0 || left.deletes <= 0) && !this.#due.has(bucket.id)) this.#due.set(bucket.id, { map, bucket });
  }

  /** Has the bucket replaced at the next run, which leaves its deleted keys behind. */
  force(map: string, bucket: Bucket): void {
    this.#due.set(bucket.id, { map, bucket, isForced: true });
  }

  /** Nothing may write meanwhile. `timestamp` is that of the last commit. False if the claim is gone. */
  async run(directory: Directory, timestamp: number): Promise<boolean> {
    for (const [id, { map, bucket, isForced }] of this.#due) {
      if (directory.bucketOf(map, bucket.from).id === id) {
        const survey = await this.#survey(id);
        const { liveBytes, liveCount, deadCount } = survey;
        const isSpent =
          deadCount > Math.max(liveCount, this.#deadRowsLeast) / 2 || (liveCount === 0 && bucket.from !== '');
        if (isForced || isSpent || liveBytes > this.#bucketBytes / 2) {
          if (!(await this.#replace(directory, map, bucket, survey, timestamp))) return false;
        } else {
          this.noteSize(id, liveBytes, liveCount + deadCount);
        }
      }
      this.#due.delete(id);
    }
    return true;
  }

  async #survey(id: string): Promise<Survey> {
    const pieceBytes = this.#bucketBytes / PIECES_PER_BUCKET;
    const survey = { liveBytes: 0, liveCount: 0, deadCount: 0, cuts: [] as ByteString[] };
    let cutAt = pieceBytes;
    for await (const rows of pagesOf(this.#session, id)) {
      const { keys, values } = liveRows(rows);
      survey.liveCount += keys.length;
      survey.deadCount += rows.keys.length - keys.length;
      keys.forEach((key, index) => {
        if (survey.liveBytes >= cutAt) {
          survey.cuts.push(key);
          cutAt = survey.liveBytes + pieceBytes;
        }
        survey.liveBytes += rowBytes(key, values[index]);
      });
    }
    return survey;
  }

  /** The old bucket is whole until the directory has changed, so a crash at any point loses nothing. */
  async #replace(directory: Directory, map: string, old: Bucket, survey: Survey, timestamp: number): Promise<boolean> {
    const session = this.#session;
    const starts = survey.liveCount === 0 && old.from !== '' ? [] : [old.from, ...survey.cuts];
    const pieces = starts.map((from) => ({ id: randomUUID(), from, rowCount: 0 }));
    if (!(await directory.reserve(pieces.map(({ id }) => id)))) return false;
    let at = 0;
    const pieceOf = (key: ByteString): string => {
      while (at + 1 < pieces.length && key >= pieces[at + 1].from) at++;
      pieces[at].rowCount++;
      return pieces[at].id;
    };
    if (survey.liveCount > 0) {
      for await (const rows of pagesOf(session, old.id)) await writeRows(session, liveRows(rows), pieceOf, timestamp);
    }
    if (!(await directory.replace(map, old, pieces))) return false;
    await dropBucket(session, old.id);
    this.#allowances.delete(old.id);
    for (const { id, rowCount } of pieces) this.noteSize(id, this.#bucketBytes / PIECES_PER_BUCKET, rowCount);
    return true;
  }
}

/** All rows of a bucket, the deleted ones too. */
export async function* pagesOf(session: CassandraSession, id: string): AsyncGenerator<Rows, void> {
  let rows: Rows | undefined;
  for (let range = ALL_KEYS; ; ) {
    const limit = pageRowsAfter(rows);
    rows = await readRange(session, id, { ...range, reverse: false, limit });
    yield rows;
    if (rows.keys.length < limit) return;
    range = rangePast(range, rows.keys[limit - 1], false);
  }
}
