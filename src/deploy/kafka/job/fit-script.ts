import { isDeepStrictEqual } from 'node:util';
import { topicConfig } from '../../../connectors/kafka/client/admin.js';
import { type Cluster, partitionsOf } from '../../../connectors/kafka/client/cluster.js';
import { listOffsets } from '../../../connectors/kafka/client/offsets.js';
import type { KafkaTable } from '../../../connectors/kafka/table.js';
import type { TopicWatch } from '../../../connectors/kafka/topic-watch.js';
import type { DimensionNode } from '../../../operators/temporal-join/node.js';
import { type Application, kafkaTableOf } from '../application.js';
import { distribute, type TaskPlan } from '../../../plan/distribute.js';
import type { ScanNode } from '../../../plan/nodes.js';
import type { Plan } from '../../../plan/plan.js';
import { sourcesOf } from '../../../plan/tree.js';
import { AsofError } from '../../../types/errors.js';
import { openBookmarks, positionsMapOf } from '../../../runtime/bookmarks.js';
import { type Claim, type ClaimOptions, claimState, without } from '../../../runtime/claim/claim.js';
import { idIn, type JobRecord, kindOf, PRINTED } from '../../../runtime/claim/job-record.js';
import { checkClaim, dropSetting, isDropped, isPassage } from '../../../runtime/claim/misfits.js';
import { covers, JOINED } from '../../../runtime/claim/row-shapes.js';
import { differingFields } from '../../../runtime/claim/signatures.js';
import { withTableIds } from '../../../runtime/claim/table-ids.js';
import { misfit } from '../../../runtime/manifest/differences.js';
import { fitState } from '../../../runtime/manifest/fit-state.js';
import { ownerPrefixOf } from '../../../runtime/state-names.js';
import { checkLayout, describePlacement, IN_PLACE } from '../layout.js';
import type { Traces } from './first-task.js';
import type { StoredJob } from './found-job.js';
import type { Edition, JobState } from './job-log.js';

/** A script, fitted to an application's state. */
export interface FittedScript {
  readonly plan: TaskPlan;
  readonly claim: Claim;
  /** The very one that was given, if the script changes nothing. */
  readonly edition: Edition;
  /** The versioned tables that are read again. */
  readonly reread: readonly string[];
}

export interface Script {
  readonly cluster: Cluster;
  readonly application: Application;
  readonly plan: Plan;
  readonly sources: ReadonlyMap<KafkaTable, TopicWatch>;
}

const ANEW = "give this script a 'pipeline.name' and a group of its own, or start afresh with `asof reset`";

export function partitionCountIn(sources: Script['sources'], plan: Plan): (scan: ScanNode) => number {
  return (scan) => {
    const table = kafkaTableOf(scan, plan);
    return Math.max(1, ...((table && sources.get(table)?.topics) ?? []).map(({ leaders }) => leaders.length));
  };
}

/** The plan of a task, and the state that its steps take up. It refuses nothing. */
export function claimTaskState(
  { plan: written, sources }: Pick<Script, 'plan' | 'sources'>,
  stored: JobRecord | undefined,
  more: ClaimOptions = {},
): { plan: TaskPlan; claim: Claim; options: ClaimOptions } {
  const { plan: identified, tables } = withTableIds(written, stored);
  const inPlace = stored?.states.filter(({ signature }) => signature?.placement?.[0].startsWith(IN_PLACE)) ?? [];
  const inPlaceStores = inPlace.flatMap(({ role, serves }) => (role === 'dimension' ? idIn(serves[0]) : []));
  const plan = distribute(identified, partitionCountIn(sources, written), inPlaceStores);
  const options: ClaimOptions = {
    ...more,
    tables,
    placing: {
      isVolatile: (node) => node.kind !== 'sink' && plan.volatile.has(node),
      placementOf: (node) => describePlacement(plan.placements.get(node) ?? { kind: 'whole' }, { plan, sources }),
    },
  };
  return { plan, claim: claimState(plan, stored, options), options };
}

/** Refuses a script that does not fit the application's state. It writes nothing. */
export async function fitScript(
  script: Script,
  state: JobState,
  { record: stored, traces }: StoredJob,
): Promise<FittedScript> {
  const { edition: before, isDrained = false } = state;
  const retiredTopics = before?.retiredTopics ?? [];
  const first = claimTaskState(script, stored, { since: stored && script.cluster.clock.wallMs(), retiredTopics });
  const { plan, options } = first;
  const reread = await tablesToReread(script, first.claim);
  const owners = reread.map((node) => ownerPrefixOf(node));
  const claim =
    stored && owners.length > 0
      ? claimState(plan, without(stored, owners), {
          ...options,
          retiredTopics: [...retiredTopics, ...topicsOf(stored)],
        })
      : first.claim;
  const job = await checkClaim(claim, {
    pauses: false,
    cures: { drain: 'stop the application with `asof drain` and the earlier script first', anew: ANEW },
    isEmpty: (record, shape) => Promise.resolve(isDrained && isPassage(record) && shape?.of !== JOINED),
    changedTable({ node }, difference) {
      const table = node.kind === 'dimension' ? node.table : '';
      return misfit(
        `${table} has changed: ${difference}`,
        `to drop its stored versions and read those that its source still has, add ${dropSetting(claim, [table])}`,
      );
    },
  });
  if (traces !== undefined && stored?.states.some(({ signature }) => signature === undefined))
    await checkTraces(script, plan, claim, traces);

  const { groupId } = script.application;
  const fitted = { plan, claim, reread: reread.map(({ table }) => table) };
  if (before?.groupId === groupId && isDeepStrictEqual(JSON.parse(JSON.stringify(job)), before.job))
    return { ...fitted, edition: before };
  const revision = (before?.revision ?? 0) + 1;
  const gone = (stored ? topicsOf(stored) : []).filter((topic) => !topicsOf(job).includes(topic));
  const floor = before !== undefined && canWorkBeside(before.job, job) ? before.floor : revision;
  return { ...fitted, edition: { revision, floor, groupId, job, retiredTopics: [...retiredTopics, ...gone] } };
}

function topicsOf({ states }: JobRecord): string[] {
  return states.flatMap(({ topic }) => topic ?? []);
}

/** Stored versions lack a new column although their records may have had it, so NULL would be wrong for them. */
async function tablesToReread(script: Script, { steps }: Claim): Promise<DimensionNode[]> {
  const found: DimensionNode[] = [];
  for (const { node, now, before } of steps) {
    if (node.kind !== 'dimension' || before?.signature === undefined) continue;
    const fields = differingFields(before.signature, now.signature ?? {});
    if (fields.length === 0) continue;
    const isHarmless = String(fields) === 'columns' && (await hasWholeHistory(script, node));
    if (isHarmless || isDropped(script, node.table)) found.push(node);
  }
  return found;
}

/** Whether its topics are sure to give again all that they ever gave. */
async function hasWholeHistory({ cluster, plan, sources }: Script, { input }: DimensionNode): Promise<boolean> {
  for (const table of sourcesOf(input).flatMap((scan) => kafkaTableOf(scan, plan) ?? [])) {
    if (table.start?.mode === 'latest-offset' || table.offsetReset === 'latest') return false;
    for (const topic of sources.get(table)?.topics ?? []) {
      const starts = await listOffsets(cluster, partitionsOf(topic), 'start');
      if ([...starts.values()].some((start) => start > 0)) return false;
      if ((await topicConfig(cluster, topic.name, 'cleanup.policy'))?.includes('compact')) return false;
    }
  }
  return true;
}

/** Whether a task can be run by either script, whichever runs the others. */
export function canWorkBeside(before: JobRecord, now: JobRecord): boolean {
  const isKept = before.states.every((earlier) => {
    const later = now.states.find(({ name, since }) => name === earlier.name && since === earlier.since);
    return (
      later !== undefined &&
      earlier.published === later.published &&
      differingFields(earlier.signature ?? {}, later.signature ?? {}).length === 0 &&
      (earlier.shapes ?? []).every((shape) => {
        const own = earlier.shapes?.find(({ of }) => of === shape.of) ?? shape;
        const wider = later.shapes?.find(({ of }) => of === shape.of);
        return wider !== undefined && covers(wider, own);
      })
    );
  });
  // The earlier script's rows would pass by a new step in their way.
  const known = new Set(before.states.map(({ name }) => name));
  const isInTheWay = now.states.some(({ name, feeds, outputs }) => {
    return !known.has(name) && feeds.some((feed) => known.has(feed)) && outputs.some((each) => each !== PRINTED);
  });
  return isKept && !isInTheWay;
}

/** Format version 1 has no signatures, so its state is held against what it has in their place. */
async function checkTraces(script: Script, plan: TaskPlan, claim: Claim, { storage }: Traces): Promise<void> {
  await checkLayout(storage, { ...script, plan });
  await fitState(storage, new Map(claim.steps.map(({ node, now }) => [node, now.name])), plan.settings.timeZone);
  for (const { node, now } of claim.steps) {
    const table = node.kind === 'scan' && kindOf(now) === 'scan' ? kafkaTableOf(node, plan) : undefined;
    if (table === undefined) continue;
    const names = (await openBookmarks(storage, positionsMapOf(now.name))).names();
    const read = names.flatMap((name) => /^([\w.-]+):\d+$/.exec(name)?.[1] ?? []);
    const { topics } = table;
    if (read.length === 0 || topics instanceof RegExp || read.some((topic) => topics.includes(topic))) continue;
    const problem = `${script.application.id} has read ${table.name} from the topic '${read[0]}', so this script is another job`;
    throw new AsofError('state', `${problem}. Nothing was changed; ${ANEW}`);
  }
}
