/** The routes' parameters, which are checked against these, and their answers, which the OpenAPI document describes. */
import { type Static, type TBoolean, type TOptional, type TSchema, type TString, type TUnknown, Type } from 'typebox';
import { MISS_REASONS } from '../state/versions/miss-reasons.js';

export const PAGE_ENTRIES = { usual: 1000, most: 10_000 };

const KEY = 'as text, or a JSON array if it has several parts';
const TIME = "as '2026-03-01 10:00:00', in ISO 8601 or in epoch milliseconds";
const CLOSED = { additionalProperties: false };

const text = (description: string): TOptional<TString> => Type.Optional(Type.String({ description }));
const flag = (description: string): TOptional<TBoolean> => Type.Optional(Type.Boolean({ description }));

export const StoreParams = Type.Object({ name: Type.String({ description: "The store's name" }) });
export const KeyParams = Type.Object({
  ...StoreParams.properties,
  key: Type.String({ description: `The key, ${KEY}` }),
});

const asOf = {
  at: text(`The versions that are valid at this time, or the windows that hold it, ${TIME}`),
  orEarliest: flag("Before a key's first version, that version"),
  within: Type.Optional(
    Type.Number({ minimum: 0, description: 'Only a version that starts at most so many milliseconds from `at`' }),
  ),
};
const times = {
  timeFrom: text(`The earliest start of a window, end of a session, or moment of a history, ${TIME}`),
  timeTo: text('The latest start of a window, a session or a version'),
};
const range = {
  from: text(`The lowest key, inclusive, ${KEY}; its first parts are enough`),
  to: text('The highest key, inclusive'),
  prefix: text('The start of a string key, or the first parts of a key'),
};
const paging = {
  reverse: flag('From the last entry to the first'),
  order: Type.Optional(
    Type.Enum(['key', 'partition'], { description: 'Merged by key, or one partition after the other' }),
  ),
  limit: Type.Optional(
    Type.Integer({
      minimum: 1,
      description: `Of a page: ${PAGE_ENTRIES.usual} unless given, at most ${PAGE_ENTRIES.most}`,
    }),
  ),
  cursor: text('From the page before. It holds the query, so nothing else need be repeated'),
  format: Type.Optional(Type.Enum(['json', 'jsonl'], { description: '`jsonl` streams all entries, one on each line' })),
};
const deletes = flag('Lists deletes too, with a null value and a reason');

export const KeyQuery = Type.Object({ ...asOf, ...times, ...paging }, CLOSED);
export const HistoryQuery = Type.Object(
  { ...times, from: text('The same as timeFrom'), to: text('The same as timeTo'), deletes, ...paging },
  CLOSED,
);
export const EntriesQuery = Type.Object({ ...range, ...asOf, ...times, ...paging }, CLOSED);
export const CountQuery = Type.Object({ ...range, ...asOf, ...times }, CLOSED);

export type ScanParameters = Static<typeof EntriesQuery> & { readonly deletes?: boolean };

const optional = (description: string): TOptional<TUnknown> => Type.Optional(Type.Unknown({ description }));

export const Entry = Type.Object(
  {
    key: Type.Unknown({ description: 'An array if it has several parts. Integers and decimals have all their digits' }),
    value: Type.Unknown({ description: "A table's or a view's row, or a store's value" }),
    validFrom: optional('Where a version starts'),
    validTo: optional('Where a version ends, or null'),
    start: optional('Of a window or a session'),
    end: optional('Of a window or a session'),
    reason: optional('Of a delete in a history'),
  },
  { description: 'An entry' },
);

export const Page = Type.Object(
  {
    entries: Type.Array(Entry),
    cursor: Type.Union([Type.String(), Type.Null()], { description: 'Null on the last page' }),
  },
  { description: 'A page of entries' },
);

export const PageOrLines = {
  description: 'A page of entries, or all of them as JSON Lines',
  content: { 'application/json': { schema: Page }, 'application/x-ndjson': { schema: Entry } },
};

const Column = Type.Object({ name: Type.Optional(Type.String()), type: Type.String() });

export const Store = Type.Object(
  {
    name: Type.String(),
    kind: Type.Enum(['keyValue', 'versioned', 'window', 'session', 'table']),
    key: Type.Array(Column),
    columns: Type.Optional(Type.Array(Column)),
    value: text('The codec of the values, where they are not rows'),
    time: text("The type of a table's times"),
    size: Type.Optional(Type.Number({ description: 'Of a window, in milliseconds' })),
  },
  { description: 'A store' },
);

function refusal(description: string, reasons: readonly string[]): TSchema {
  return Type.Object({ error: Type.String(), reason: Type.Optional(Type.Enum([...reasons])) }, { description });
}

export const NOT_READY = {
  503: refusal('Not ready: ask again, unless the reason is `closed`', ['not-ready', 'closed']),
};

export const REFUSALS = {
  400: refusal('A bad key, time, cursor or other parameter', ['bad-query']),
  404: refusal('No such store, or no value for the key', ['unknown-store', ...MISS_REASONS]),
  ...NOT_READY,
};
