import type { ServerResponse } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { Row } from '../inspect/queries/cursors.js';
import { notReady } from '../runtime/queries/errors.js';
import type { PlacedRow, RowBatches } from '../inspect/queries/merge.js';
import type { StoreQuery } from '../inspect/queries/store-query.js';
import type { ServerContext } from './context.js';
import { FAULT, refusalOf } from './errors.js';

const PAGE_CHARS_MAX = 4 * 2 ** 20;
const OPEN_SCANS_MAX = 256;

export function entryJson({ forms: { keys, values, times }, hasVersions }: StoreQuery, row: Row): string {
  const entry = `{"key":${keys.json(row.position)},"value":${row.miss ? 'null' : values.json(row.value)}`;
  if (row.start === undefined || row.end === undefined) return `${entry}}`;
  const [from, to] = [times.json(row.start), times.json(row.end)];
  if (!hasVersions) return `${entry},"start":${from},"end":${to}}`;
  return `${entry},"validFrom":${from},"validTo":${to}${row.miss ? `,"reason":"${row.miss}"` : ''}}`;
}

/** Counts a scan while it runs. Each holds a page of every partition, so their number has a limit. */
export async function asOpenScan<T>(context: ServerContext, scan: () => Promise<T>): Promise<T> {
  if (context.openScans >= OPEN_SCANS_MAX) throw notReady(`${OPEN_SCANS_MAX} scans are under way, which is the limit`);
  context.openScans++;
  try {
    return await scan();
  } finally {
    context.openScans--;
  }
}

export interface Page {
  readonly entries: readonly string[];
  /** The last row, if more follow it. */
  readonly last: PlacedRow | undefined;
}

export async function readPage(
  query: StoreQuery,
  batches: RowBatches,
  limit: number,
  response: ServerResponse,
): Promise<Page> {
  const entries: string[] = [];
  let chars = 0;
  let last: PlacedRow | undefined;
  for await (const rows of batches) {
    if (response.destroyed) break;
    for (const placed of rows) {
      if (entries.length === limit || chars > PAGE_CHARS_MAX) return { entries, last };
      const entry = entryJson(query, placed.row);
      entries.push(entry);
      chars += entry.length;
      last = placed;
    }
  }
  return { entries, last: undefined };
}

export interface Stream {
  readonly query: StoreQuery;
  readonly batches: RowBatches;
  readonly limit: number;
  readonly cursorOf: (last: PlacedRow) => string;
}

/**
 * Writes JSON Lines as fast as the client reads them. A failure before the first line is thrown. One after it ends the
 * stream with a line that says so, and breaks the response off, so that it cannot pass for a whole one.
 */
export async function streamLines(
  reply: FastifyReply,
  context: ServerContext,
  { query, batches, limit, cursorOf }: Stream,
): Promise<void> {
  const response = reply.raw;
  const begin = (): void => {
    if (response.headersSent) return;
    reply.type('application/x-ndjson').hijack();
    for (const [name, value] of Object.entries(reply.getHeaders()))
      if (value !== undefined) response.setHeader(name, value);
    response.writeHead(200);
  };
  let left = reply.request.method === 'HEAD' ? 0 : limit;
  let last: PlacedRow | undefined;
  try {
    for await (const found of batches) {
      const rows = found.length > left ? found.slice(0, left) : found;
      if (rows.length > 0) {
        const lines = rows.map(({ row }) => `${entryJson(query, row)}\n`).join('');
        begin();
        last = rows.at(-1);
        left -= rows.length;
        if (!response.write(lines)) await drained(response);
      }
      if (left === 0 || response.destroyed) break;
    }
  } catch (error) {
    if (last === undefined) throw error;
    const refusal = refusalOf(error);
    if (refusal === undefined) context.report(error);
    const { error: message, reason } = refusal ?? FAULT;
    response.write(`${JSON.stringify({ error: message, reason, cursor: cursorOf(last) })}\n`, () => response.destroy());
    return;
  }
  begin();
  response.end();
}

function drained(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const go = (): void => {
      response.off('drain', go).off('close', go);
      resolve();
    };
    response.on('drain', go).on('close', go);
    if (response.destroyed) go();
  });
}
