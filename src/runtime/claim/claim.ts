/**
 * Finds the stored state of each step of a plan. State keeps the name that it got at its first run, and is known by what
 * it is: `table-ids.ts` tells the tables by their places, and this file the steps by their roles, the tables that they
 * serve, and their signatures. `misfits.ts` says what is refused.
 */
import { isDeepStrictEqual } from 'node:util';
import type { Plan } from '../../plan/plan.js';
import { type NamedNode, stateNamesOf } from '../state-names.js';
import { type Holder, holdersOf, type Placing } from './holders.js';
import { idIn, type JobRecord, type StateRecord, type TableRecord, type TableRecords } from './job-record.js';
import { differingFields } from './signatures.js';

export interface Claim {
  readonly plan: Plan;
  /** What each node's state is stored under. */
  readonly names: ReadonlyMap<NamedNode, string>;
  readonly tables: TableRecords;
  readonly stored: JobRecord | undefined;
  /** For each node that keeps state, what it is now, and the record of the state that it takes up. */
  readonly steps: readonly ClaimedStep[];
  readonly unclaimed: readonly StateRecord[];
}

export interface ClaimedStep {
  readonly node: NamedNode;
  readonly now: StateRecord;
  readonly before: StateRecord | undefined;
}

export interface ClaimOptions {
  readonly tables?: TableRecords;
  readonly placing?: Placing;
  /** What new state is marked with. */
  readonly since?: number;
  /** Names of repartition topics that earlier scripts had. */
  readonly retiredTopics?: readonly string[];
}

const NO_TABLES: TableRecords = { sinks: [], sources: [], dimensions: [] };

type Likeness = (holder: Holder, record: StateRecord) => boolean;

const fits: Likeness = ({ signature }, record) => differingFields(record.signature ?? {}, signature).length === 0;

/** Among those of one role and owner, from the surest sign that two are one to the least sure. */
const LIKENESSES: readonly Likeness[] = [
  (holder, record) => fits(holder, record) && isDeepStrictEqual(holder.context, record.context),
  (holder, record) => fits(holder, record) && holder.context[0] === record.context?.[0],
  fits,
  () => true,
];

/** It changes and refuses nothing. `plan` has its tables under their ids. */
export function claimState(plan: Plan, stored: JobRecord | undefined, options: ClaimOptions = {}): Claim {
  const { tables = NO_TABLES, placing, since, retiredTopics = [] } = options;
  const holders = holdersOf(plan.sinks, placing);
  const names = stateNamesOf(plan.sinks, plan.exchanges);
  const unclaimed = new Set(stored?.states);
  const matches = new Map<Holder, StateRecord>();
  const match = (isSame: Likeness): void => {
    for (const holder of holders.filter((each) => !matches.has(each))) {
      const found = [...unclaimed].find((record) => isSame(holder, record));
      if (found !== undefined && unclaimed.delete(found)) matches.set(holder, found);
    }
  };
  for (const isAlike of LIKENESSES) {
    match(
      (holder, record) =>
        record.signature !== undefined &&
        holder.role === record.role &&
        holder.serves.has(record.serves[0]) &&
        isAlike(holder, record),
    );
  }
  match(({ node }, record) => record.signature === undefined && record.name === names.get(node));

  const takenNames = new Set(stored?.states.map(({ name }) => name));
  const takenTopics = new Set([...retiredTopics, ...(stored?.states.flatMap(({ topic }) => topic ?? []) ?? [])]);
  for (const holder of holders) {
    const name = matches.get(holder)?.name ?? takeFree(names.get(holder.node) as string, takenNames, '#');
    names.set(holder.node, name);
  }
  const steps = holders.map((holder): ClaimedStep => {
    const { node, role, serves, outputs, sources, signature, context, shapes } = holder;
    const before = matches.get(holder);
    const now: StateRecord = {
      name: names.get(node) as string,
      role,
      // A step that several read stays with the first of them.
      serves: [...new Set([...(before?.serves.filter((owner) => serves.has(owner)) ?? []), ...serves])],
      outputs: [...outputs].sort(),
      feeds: sources.map((source) => names.get(source) as string),
      signature,
      context,
      shapes: shapes.length > 0 ? shapes : undefined,
      topic: node.kind === 'exchange' ? (before?.topic ?? takeFree(node.name, takenTopics, '_')) : undefined,
      published: node.kind === 'aggregate' ? node.publication?.store : undefined,
      since: before ? before.since : since,
    };
    return { node, now, before };
  });
  return { plan, names, tables, stored, steps, unclaimed: [...unclaimed] };
}

function takeFree(wanted: string, taken: Set<string>, separator: string): string {
  let name = wanted;
  for (let use = 2; taken.has(name); use++) name = `${wanted}${separator}${use}`;
  taken.add(name);
  return name;
}

/** The record without the state of these sinks or versioned tables, and of all that flows into them. */
export function without(job: JobRecord, owners: readonly string[]): JobRecord {
  return { ...job, states: job.states.filter(({ serves }) => !owners.includes(serves[0])) };
}

/** The record of a job that has these states, and the tables that they need. */
export function jobRecordOf({ plan, tables, stored }: Claim, states: readonly StateRecord[]): JobRecord {
  const mentioned = new Set(states.flatMap(({ role, serves }) => [role, ...serves]));
  const merged = (list: keyof TableRecords, kind: string): TableRecord[] => {
    const ids = [...mentioned].filter((each) => each.startsWith(`${kind}:`)).map(idIn);
    const kept = stored?.[list].filter(({ id }) => ids.includes(id) && tables[list].every((now) => now.id !== id));
    return [...tables[list], ...(kept ?? [])];
  };
  return {
    name: plan.settings.pipelineName ?? stored?.name,
    timeZone: plan.settings.timeZone,
    sinks: merged('sinks', 'sink'),
    sources: merged('sources', 'scan'),
    dimensions: merged('dimensions', 'dimension'),
    states,
  };
}
