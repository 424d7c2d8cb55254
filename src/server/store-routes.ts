import type { FastifyReply } from 'fastify';
import { type Static, Type } from 'typebox';
import type { MissReason } from '../state/versions/miss-reasons.js';
import { badQuery } from '../runtime/queries/errors.js';
import { infoOf } from '../inspect/queries/forms.js';
import type { PlacedRow } from '../inspect/queries/merge.js';
import { patiently } from '../inspect/queries/queries.js';
import type { ScanRequest, StoreQuery } from '../inspect/queries/store-query.js';
import { type AddRoutes, PATIENCE_MS, type ServerContext } from './context.js';
import { HttpError, refuse, sendJson } from './errors.js';
import { readCursor, type Selection, writeCursor } from './page-cursor.js';
import { asOpenScan, entryJson, readPage, streamLines } from './scans.js';
import * as schemas from './schemas.js';

const JSON_LINES = /\bapplication\/(x-ndjson|ndjson|jsonl|x-jsonlines)\b/i;

const MISSES: Readonly<Record<MissReason, string>> = {
  'null-key': 'a NULL key matches nothing',
  'unknown-key': 'there is no such key',
  'before-first': "the time is before the key's first version",
  deleted: 'the key has been deleted by then',
  gap: 'no version of the key is valid then',
  stale: 'the version that is valid then starts further away than `within`',
  condition: "the version that is valid then does not pass the view's filter",
  expired: 'the history of the key is no longer kept for that time',
};

type Route<Params, Query = unknown> = { Params: Params; Querystring: Query };
type OfStore<Query = unknown> = Route<Static<typeof schemas.StoreParams>, Query>;
type OfKey<Query> = Route<Static<typeof schemas.KeyParams>, Query>;

export const addStoreRoutes: AddRoutes = (app, context) => {
  const { StoreParams, KeyParams, REFUSALS, PageOrLines } = schemas;
  const withStore = <T>(name: string, answer: (query: StoreQuery) => Promise<T>): Promise<T> =>
    patiently(async () => answer(await context.served().queries.store(name)), PATIENCE_MS);
  const described = (operationId: string, summary: string, answer: object, more: object): { schema: object } => ({
    schema: { operationId, summary, tags: ['stores'], response: { 200: answer, ...REFUSALS }, ...more },
  });

  const Stores = Type.Object({ stores: Type.Array(schemas.Store) }, { description: 'The stores, by name' });
  app.get('/stores', described('listStores', 'The stores', Stores, {}), async (_, reply) =>
    sendJson(
      reply,
      JSON.stringify({ stores: await patiently(async () => context.served().queries.list(), PATIENCE_MS) }),
    ),
  );

  app.get<OfStore>(
    '/stores/:name',
    described('describeStore', "A store's kind and types", schemas.Store, { params: StoreParams }),
    ({ params }, reply) => withStore(params.name, async ({ shape }) => sendJson(reply, JSON.stringify(infoOf(shape)))),
  );

  app.get<OfKey<Static<typeof schemas.KeyQuery>>>(
    '/stores/:name/keys/:key',
    described(
      'getKey',
      "A key's value or version, or a page of its windows or sessions",
      { description: 'An entry, or a page of windows', anyOf: [schemas.Entry, schemas.Page] },
      {
        params: KeyParams,
        querystring: schemas.KeyQuery,
      },
    ),
    ({ params, query: parameters }, reply) =>
      withStore(params.name, async (query) => {
        if (query.hasWindows) return answerScan(reply, context, query, parameters, params.key);
        const other = Object.keys(parameters).find(
          (name) => name !== 'at' && name !== 'orEarliest' && name !== 'within',
        );
        if (other !== undefined)
          throw badQuery(`bad \`${other}\`: a key of \`${query.shape.name}\` has one value at a time`);
        const found = await query.lookup(query.forms.keys.fromText(params.key, 'key'), parameters);
        if (typeof found === 'string') return refuse(reply, { status: 404, error: MISSES[found], reason: found });
        return sendJson(reply, entryJson(query, found));
      }),
  );

  app.get<OfKey<Static<typeof schemas.HistoryQuery>>>(
    '/stores/:name/keys/:key/history',
    described('getHistory', "A key's versions, the oldest first", PageOrLines, {
      params: KeyParams,
      querystring: schemas.HistoryQuery,
    }),
    ({ params, query: { from, to, ...parameters } }, reply) =>
      withStore(params.name, async (query) => {
        if (!query.hasVersions)
          throw badQuery(`\`${query.shape.name}\` is a store of kind '${query.shape.kind}', which has no history`);
        if ((from && parameters.timeFrom) || (to && parameters.timeTo))
          throw badQuery('here `from` and `to` are the same as `timeFrom` and `timeTo`; give each bound once');
        return answerScan(
          reply,
          context,
          query,
          { ...(from && { timeFrom: from }), ...(to && { timeTo: to }), ...parameters },
          params.key,
        );
      }),
  );

  app.get<OfStore<Static<typeof schemas.EntriesQuery>>>(
    '/stores/:name/entries',
    described('scan', 'Entries, versions, windows or sessions in key order', PageOrLines, {
      params: StoreParams,
      querystring: schemas.EntriesQuery,
    }),
    ({ params, query: parameters }, reply) =>
      withStore(params.name, (query) => answerScan(reply, context, query, parameters)),
  );

  const Count = Type.Object({ count: Type.Integer() }, { description: 'The exact number' });
  app.get<OfStore<Static<typeof schemas.CountQuery>>>(
    '/stores/:name/count',
    described('count', 'How many entries a scan would give', Count, {
      params: StoreParams,
      querystring: schemas.CountQuery,
    }),
    ({ params, query: parameters }, reply) =>
      withStore(params.name, (query) =>
        asOpenScan(context, async () => ({
          count: await query.count(requestOf(query, parameters), () => !reply.raw.destroyed),
        })),
      ),
  );
};

function requestOf({ forms: { keys } }: StoreQuery, selection: Selection, key?: string): ScanRequest {
  const parsed = (text: string | undefined, role: string): unknown =>
    text === undefined ? text : keys.fromText(text, role);
  const { from, to, prefix } = selection;
  return {
    ...selection,
    key: parsed(key, 'key'),
    from: parsed(from, '`from` key'),
    to: parsed(to, '`to` key'),
    prefix: parsed(prefix, 'prefix'),
  };
}

async function answerScan(
  reply: FastifyReply,
  context: ServerContext,
  query: StoreQuery,
  { cursor, limit, format, ...given }: schemas.ScanParameters,
  key?: string,
): Promise<FastifyReply> {
  const scope = JSON.stringify([query.shape.name, key]);
  const { selection, after } =
    cursor === undefined ? { selection: given, after: undefined } : readCursor(cursor, scope, given);
  const request = { ...requestOf(query, selection, key), after };
  const cursorOf = (last: PlacedRow): string => writeCursor(scope, selection, last);
  const isStream = format === undefined ? JSON_LINES.test(reply.request.headers.accept ?? '') : format === 'jsonl';
  const { usual, most } = schemas.PAGE_ENTRIES;
  if (!isStream && limit !== undefined && limit > most) {
    throw badQuery(
      `bad \`limit\`: a page has at most ${most} entries; follow its cursor, or stream all with format=jsonl`,
    );
  }
  return asOpenScan(context, async () => {
    if (key !== undefined && cursor === undefined) await checkKnown(query, request.key, reply);
    const batches = query.scan(request);
    if (isStream) {
      await streamLines(reply, context, { query, batches, limit: limit ?? Infinity, cursorOf });
    } else {
      const { entries, last } = await readPage(query, batches, limit ?? usual, reply.raw);
      sendJson(reply, `{"entries":[${entries.join(',')}],"cursor":${last ? `"${cursorOf(last)}"` : 'null'}}`);
    }
  }).then(() => reply);
}

/** A key that has nothing at any time is a 404. One that has nothing in the span that is asked for is an empty page. */
async function checkKnown(query: StoreQuery, key: unknown, reply: FastifyReply): Promise<void> {
  const { entries } = await readPage(query, query.scan({ key, deletes: true }), 1, reply.raw);
  if (entries.length === 0) throw new HttpError(404, MISSES['unknown-key'], 'unknown-key');
}
