import { type Static, Type } from 'typebox';
import { MISS_REASONS } from '../state/versions/miss-reasons.js';
import { badQuery } from '../runtime/queries/errors.js';
import { patiently } from '../inspect/queries/queries.js';
import { answerJson } from '../inspect/why/answer.js';
import { askWhy } from '../inspect/why/ask.js';
import { type AddRoutes, PATIENCE_MS } from './context.js';
import { HttpError, sendJson } from './errors.js';
import { asOpenScan } from './scans.js';
import { PAGE_ENTRIES, REFUSALS } from './schemas.js';

/** The pipeline shares its thread with the search for a key's near misses. */
const SCANNED_KEYS_MAX = 50_000;

const Query = Type.Object(
  {
    dimension: Type.String({ description: 'The table that is joined, or the alias of a join' }),
    alias: Type.Optional(Type.String({ description: 'Chooses among several joins of the table' })),
    key: Type.Optional(Type.String({ description: 'As text, as a JSON array if it has several parts, or NULL' })),
    at: Type.Optional(Type.String({ description: "The event's time" })),
    event: Type.Optional(
      Type.Array(Type.String(), { description: 'COLUMN=VALUE, for each column of the event that the condition reads' }),
    ),
    limit: Type.Optional(
      Type.Integer({
        minimum: 0,
        description: `Versions to list, around the time: ${PAGE_ENTRIES.usual} unless given`,
      }),
    ),
  },
  { additionalProperties: false },
);

const Answer = Type.Object(
  {
    match: Type.Unknown({ description: "The version's row, or null" }),
    reason: Type.Union([Type.Enum([...MISS_REASONS]), Type.Null()]),
    versions: Type.Array(
      Type.Object({
        validFrom: Type.Unknown(),
        validTo: Type.Unknown(),
        value: Type.Unknown(),
        deleted: Type.Boolean(),
        matched: Type.Boolean(),
      }),
    ),
    explanation: Type.Unknown({ description: 'The same in words, as `asof why` prints it' }),
  },
  { description: 'The match or the reason for none' },
);

export const addWhyRoute: AddRoutes = (app, context) => {
  const schema = {
    operationId: 'why',
    summary: "What the pipeline's join gives an event, and why",
    tags: ['stores'],
    querystring: Query,
    response: { 200: Answer, ...REFUSALS },
  };
  app.get<{ Querystring: Static<typeof Query> }>('/why', { schema }, async ({ query, url }, reply) => {
    const question = {
      ...query,
      // Here an empty key is one that was given.
      key: query.key ?? new URLSearchParams(url.slice(url.indexOf('?'))).get('key') ?? undefined,
      event: new Map(query.event?.map(readAssignment)),
      limit: query.limit ?? PAGE_ENTRIES.usual,
    };
    const answer = await patiently(() => {
      const { plan, status, queries } = context.served();
      if (plan === undefined || status === undefined)
        throw new HttpError(
          404,
          'this process only reads the state, and knows no join; ask one that runs the pipeline',
        );
      const { stats, steps } = status();
      const watermarks = steps.flatMap(({ watermark }) => watermark ?? []);
      const watermark = watermarks.length > 0 ? Math.max(...watermarks) : undefined;
      const options = { mode: stats.mode, watermark, scannedKeysMax: SCANNED_KEYS_MAX };
      return asOpenScan(context, () => askWhy(plan, queries.source, question, options));
    }, PATIENCE_MS);
    return sendJson(reply, answerJson(answer));
  });
};

function readAssignment(text: string): [string, string] {
  const at = text.indexOf('=');
  if (at < 1) throw badQuery('bad `event`: write it as COLUMN=VALUE');
  return [text.slice(0, at), text.slice(at + 1)];
}
