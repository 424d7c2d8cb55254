import { createHash } from 'node:crypto';
import { badQuery } from '../runtime/queries/errors.js';
import type { PlacedRow } from '../inspect/queries/merge.js';
import type { ScanRequest } from '../inspect/queries/store-query.js';
import type { ScanParameters } from './schemas.js';

/** What decides which entries a scan has, and in which order. */
export type Selection = Omit<ScanParameters, 'cursor' | 'limit' | 'format'>;

type Contents = [version: number, scope: string, selection: Selection, partition: number, position: string];

const VERSION = 1;
const CHECK_BYTES = 6;

/** A cursor is the query and its last key. No instance keeps anything for it, so it is good on any, at any later time. */
export function writeCursor(scope: string, selection: Selection, { partition, row }: PlacedRow): string {
  const contents: Contents = [VERSION, checkOf(scope).toString('base64'), selection, partition, row.position];
  const body = Buffer.from(JSON.stringify(contents));
  return Buffer.concat([checkOf(body), body]).toString('base64url');
}

/** `scope` names the store, and the key if the scan is of one. What `given` repeats must be as it was. */
export function readCursor(
  text: string,
  scope: string,
  given: Selection,
): { selection: Selection; after: ScanRequest['after'] } {
  const [version, ownScope, selection, partition, position] = contentsOf(Buffer.from(text, 'base64url')) ?? [];
  const isSound = typeof selection === 'object' && selection !== null && typeof position === 'string';
  if (version !== VERSION || !isSound || typeof partition !== 'number') {
    throw badQuery('bad cursor: it is cut short or is none of ours; pass the `cursor` of the page before as it is');
  }
  if (ownScope !== checkOf(scope).toString('base64')) throw badQuery('bad cursor: it belongs to another store or key');
  for (const [name, value] of Object.entries(given)) {
    if (value === (selection[name as keyof Selection] ?? (name === 'order' ? 'key' : false))) continue;
    throw badQuery(`bad cursor: it belongs to a query with another \`${name}\`; keep that, or start without a cursor`);
  }
  return { selection, after: { partition, position } };
}

function contentsOf(bytes: Buffer): Contents | undefined {
  const body = bytes.subarray(CHECK_BYTES);
  if (!checkOf(body).equals(bytes.subarray(0, CHECK_BYTES))) return undefined;
  try {
    const contents: unknown = JSON.parse(body.toString());
    return Array.isArray(contents) ? (contents as Contents) : undefined;
  } catch {
    return undefined;
  }
}

/** Against mistakes, not forgery: a cursor gives nothing that a query could not. */
function checkOf(data: string | Buffer): Buffer {
  return createHash('sha256').update(data).digest().subarray(0, CHECK_BYTES);
}
