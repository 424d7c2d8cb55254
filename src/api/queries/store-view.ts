import type { Row } from '../../inspect/queries/cursors.js';
import { badQuery } from '../../runtime/queries/errors.js';
import type { StoreInfo } from '../../inspect/queries/forms.js';
import { ScanPace } from '../../runtime/queries/pace.js';
import type { Queries } from '../../inspect/queries/queries.js';
import type { AsOfRequest, ScanRequest, StoreQuery } from '../../inspect/queries/store-query.js';
import type { Scan } from '../../state/stores/scan.js';
import type { AsOfOptions } from '../../state/stores/versioned-store.js';
import { refuseUnknownOptions } from '../known-options.js';
import type { ScanOrder } from './views.js';

type Kind = StoreInfo['kind'];

const VERSIONED: readonly Kind[] = ['versioned', 'table'];
const WINDOWED: readonly Kind[] = ['window', 'session'];

/** Local answers need no turn of the event loop, so a loop of queries would otherwise never let the pipeline go on. */
const PACE = new ScanPace();

/** The one class behind every kind of view. It finds its store anew for each query, and so outlasts a restore. */
export class StoreView {
  readonly name: string;
  readonly #queries: Queries;
  readonly #kind: Kind | undefined;
  readonly #order: ScanOrder;

  constructor(queries: Queries, name: string, kind: Kind | undefined, order: ScanOrder = 'key') {
    this.name = name;
    this.#queries = queries;
    this.#kind = kind;
    this.#order = order;
  }

  inOrder(order: ScanOrder): StoreView {
    return new StoreView(this.#queries, this.name, this.#kind, order);
  }

  async get(key: unknown, time?: unknown, more?: unknown): Promise<unknown> {
    const query = await this.#query();
    if (query.hasWindows) return getWindow(query, key, time, more);
    const found = await query.lookup(key, asOf(time, more as AsOfOptions | undefined));
    if (typeof found === 'string') return undefined;
    return query.hasVersions ? versionOf(query, found) : query.forms.values.decode(found.value);
  }

  async lookup(key: unknown, time?: unknown, options?: AsOfOptions): Promise<unknown> {
    const query = await this.#query(VERSIONED, 'lookup');
    const found = await query.lookup(key, asOf(time, options));
    return typeof found === 'string' ? { reason: found } : versionOf(query, found);
  }

  async count(): Promise<number> {
    return (await this.#query()).count();
  }

  all(time?: unknown): Scan<unknown> {
    return this.#scan({ at: time });
  }

  reverseAll(time?: unknown): Scan<unknown> {
    return this.#scan({ at: time, reverse: true });
  }

  range(from?: unknown, to?: unknown, time?: unknown, options?: AsOfOptions): Scan<unknown> {
    return this.#scan({ from, to, ...asOf(time, options) });
  }

  reverseRange(from?: unknown, to?: unknown, time?: unknown, options?: AsOfOptions): Scan<unknown> {
    return this.#scan({ from, to, ...asOf(time, options), reverse: true });
  }

  prefixScan(prefix: unknown, time?: unknown): Scan<unknown> {
    return this.#scan({ prefix: required(prefix, 'prefix'), at: time });
  }

  history(key: unknown, timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#scan({ key: required(key, 'key'), timeFrom, timeTo }, VERSIONED, 'history');
  }

  reverseHistory(key: unknown, timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#scan({ key: required(key, 'key'), timeFrom, timeTo, reverse: true }, VERSIONED, 'history');
  }

  fetch(key: unknown, timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#fetch({ key: required(key, 'key'), timeFrom, timeTo });
  }

  fetchRange(from?: unknown, to?: unknown, timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#fetch({ from, to, timeFrom, timeTo });
  }

  fetchAll(timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#fetch({ timeFrom, timeTo });
  }

  backwardFetch(key: unknown, timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#fetch({ key: required(key, 'key'), timeFrom, timeTo, reverse: true });
  }

  backwardFetchRange(from?: unknown, to?: unknown, timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#fetch({ from, to, timeFrom, timeTo, reverse: true });
  }

  backwardFetchAll(timeFrom?: unknown, timeTo?: unknown): Scan<unknown> {
    return this.#fetch({ timeFrom, timeTo, reverse: true });
  }

  #fetch(request: ScanRequest): Scan<unknown> {
    return this.#scan(request, WINDOWED, 'fetch');
  }

  async *#scan(request: ScanRequest, kinds?: readonly Kind[], method?: string): Scan<unknown> {
    const query = await this.#query(kinds, method);
    const spell = query.hasVersions && request.key !== undefined ? versionOf : entryOf;
    for await (const rows of query.scan({ ...request, order: this.#order })) {
      for (const { row } of rows) yield spell(query, row);
    }
  }

  async #query(kinds?: readonly Kind[], method?: string): Promise<StoreQuery> {
    if (PACE.isDue()) await PACE.pause();
    const query = await this.#queries.store(this.name);
    const { kind } = query.shape;
    const refuse = (problem: string): Error => badQuery(`\`${this.name}\` is a store of kind '${kind}', ${problem}`);
    if (this.#kind !== undefined && this.#kind !== kind) throw refuse(`not '${this.#kind}'`);
    if (kinds !== undefined && !kinds.includes(kind)) throw refuse(`which has no \`${method}\``);
    return query;
  }
}

function required(given: unknown, role: string): unknown {
  if (given === undefined) throw badQuery(`the ${role} is missing`);
  return given;
}

function asOf(at: unknown, options: AsOfOptions = {}): AsOfRequest {
  refuseUnknownOptions(options, ['orEarliest', 'within']);
  return { at, ...options };
}

/** Of duplicates, the last. */
async function getWindow(query: StoreQuery, key: unknown, start: unknown, end: unknown): Promise<unknown> {
  const { times, values } = query.forms;
  const from = times.read(required(start, 'start'), 'start').time;
  const until = query.shape.kind === 'session' ? times.read(required(end, 'end'), 'end').time : undefined;
  const request = { key: required(key, 'key'), timeFrom: until === undefined ? start : end, timeTo: start };
  for await (const rows of query.scan({ ...request, reverse: true })) {
    const found = rows.find(({ row }) => row.start?.time === from && (until === undefined || row.end?.time === until));
    if (found !== undefined) return values.decode(found.row.value);
  }
  return undefined;
}

function versionOf({ forms: { values, times } }: StoreQuery, { value, start, end }: Row): object {
  return { value: values.decode(value), validFrom: start && times.decode(start), validTo: end && times.decode(end) };
}

function entryOf(query: StoreQuery, row: Row): object {
  const { keys, values, times } = query.forms;
  const key = keys.decode(row.position);
  if (query.hasVersions) return { key, ...versionOf(query, row) };
  const value = values.decode(row.value);
  return row.start && row.end
    ? { key, start: times.decode(row.start), end: times.decode(row.end), value }
    : { key, value };
}
