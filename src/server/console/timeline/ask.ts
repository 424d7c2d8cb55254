import type { Status } from '../../../runtime/status.js';
import type { Explanation } from '../../../inspect/why/answer.js';
import { getData, Refusal, storePath } from '../api.js';
import { type Data, itemsOf, jsonOf, memberOf, optionalText } from '../data.js';
import type { Params } from '../params.js';
import type { Scale } from './scale.js';

export interface Subject {
  readonly store: string;
  readonly key: string;
  /** Whether a join of the script decides, and not the store's plain lookup. */
  readonly isJoined: boolean;
  readonly join?: JoinName;
  /** COLUMN=VALUE, for the event's columns that the join's condition reads. */
  readonly event: readonly string[];
}

export interface Version {
  readonly from?: string;
  readonly to?: string;
  readonly value: Data;
  /** Of an entry that holds no value. */
  readonly absence?: string;
  readonly matched: boolean;
}

export interface Finding {
  readonly at?: string;
  readonly reason?: string;
  /** Those around the moment. */
  readonly versions: readonly Version[];
  readonly isPartial: boolean;
  readonly explanation?: Explanation;
}

const VERSIONS_MAX = 200;
const TRIES_MAX = 24;

/** A join as `/why` knows it. A table that is joined by several keys has a store for each. */
export interface JoinName {
  readonly table: string;
  readonly store: string;
  /** Its alias, numbered where the joins of a table have the same. */
  readonly label: string;
}

/** In the order of `stats.joins`. */
export function joinNamesOf({ stats: { joins }, steps }: Status): JoinName[] {
  const stores = steps.filter(({ kind }) => kind === 'temporal-join').map(({ store }) => store);
  return joins.map(({ table, alias }, index) => {
    const use = joins.slice(0, index + 1).filter((other) => other.table === table && other.alias === alias).length;
    return { table, store: stores.at(index) ?? table, label: use === 1 ? alias : `${alias}#${use}` };
  });
}

export function ask(subject: Subject, at: string | undefined): Promise<Finding> {
  return subject.isJoined ? askJoin(subject, at) : askStore(subject, at);
}

/** With no moment given: one at which the key misses for `reason`, if there is one, or else its last version's start. */
export async function askAnywhere(subject: Subject, scale: Scale, reason: string | undefined): Promise<Finding> {
  const probe = await ask(subject, scale.timeAt(scale.origin));
  const starts = probe.versions.flatMap(({ from }) => from ?? []);
  if (starts.length === 0) return probe;
  if (reason !== undefined) {
    const [first, last] = [starts[0], starts[starts.length - 1]].map((time) => scale.positionOf(time));
    const step = scale.stepOf((last - first || scale.margin) / 20);
    const before = (time: string): string => scale.timeAt(scale.positionOf(time) - step);
    const bounds = probe.versions.toReversed().flatMap(({ from, to }) => [from ?? [], to ?? []].flat());
    const moments = [before(starts[0]), ...bounds.flatMap((time) => [time, before(time)])];
    for (const at of [...new Set(moments)].slice(0, TRIES_MAX)) {
      const finding = await ask(subject, at);
      if (finding.reason === reason) return finding;
    }
    if (probe.reason === reason) return probe;
  }
  return ask(subject, scale.show(starts[starts.length - 1]));
}

async function askJoin({ store, join, key, event }: Subject, at: string | undefined): Promise<Finding> {
  const answer = await getData('why', {
    dimension: join?.table ?? store,
    alias: join?.label,
    key,
    at,
    event,
    limit: String(VERSIONS_MAX),
  });
  const explanation = JSON.parse(jsonOf(memberOf(answer, 'explanation'))) as Explanation;
  const versions = itemsOf(answer, 'versions').map((entry) => ({
    ...versionOf(entry),
    absence: memberOf(entry, 'deleted') ? 'deleted' : undefined,
    matched: memberOf(entry, 'matched') === true,
  }));
  const isPartial = versions.length < explanation.versionCount;
  return { at, reason: optionalText(answer, 'reason'), versions, isPartial, explanation };
}

async function askStore({ store, key }: Subject, at: string | undefined): Promise<Finding> {
  const orMiss = (error: unknown): string => {
    if (error instanceof Refusal && error.status === 404 && error.reason && error.reason !== 'unknown-store')
      return error.reason;
    throw error;
  };
  const history = (span: Params): Promise<Data> =>
    getData(storePath(store, 'keys', key, 'history'), {
      ...span,
      deletes: 'true',
      limit: String(VERSIONS_MAX / 2),
    }).catch(orMiss);
  const [found, ...pages] = await Promise.all([
    getData(storePath(store, 'keys', key), { at }).catch(orMiss),
    history({ to: at, reverse: 'true' }),
    history({ from: at }),
  ]);
  const entries = [...itemsOf(pages[0], 'entries').reverse(), ...itemsOf(pages[1], 'entries')];
  const versions = Array.from(new Map(entries.map((entry) => [jsonOf(entry), entry])), ([json, entry]) => ({
    ...versionOf(entry),
    absence: optionalText(entry, 'reason'),
    matched: json === jsonOf(found),
  }));
  const isPartial = pages.some((page) => memberOf(page, 'cursor') !== null);
  return { at, reason: typeof found === 'string' ? found : undefined, versions, isPartial };
}

function versionOf(entry: Data): Pick<Version, 'from' | 'to' | 'value'> {
  return {
    from: optionalText(entry, 'validFrom'),
    to: optionalText(entry, 'validTo'),
    value: memberOf(entry, 'value'),
  };
}
