import { digestOf } from '../../runtime/claim/lineage.js';
import { kafkaTableOf } from './application.js';
import { describeDistribution } from './explain.js';
import type { Placement } from '../../plan/distribute.js';
import type { Storage } from '../../state/storage.js';
import { formatType } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { openBookmarks } from '../../runtime/bookmarks.js';
import { stateNamesOf } from '../../runtime/state-names.js';
import type { Deployment } from './deployment.js';

type Placed = Pick<Deployment, 'plan' | 'sources'>;

const LAYOUT_MAP = 'pipeline/layout';
const SENTENCES = 'v1';
const TASK_COUNT = 'tasks';
export const IN_PLACE = 'joined in place';

/** These words are stored. */
export function describePlacement(placement: Placement, { plan, sources }: Placed): string {
  if (placement.kind === 'whole') return 'read whole by every task';
  const types = placement.keys.map(({ type }) => formatType(type)).join(', ');
  if (placement.kind === 'repartitioned') return `repartitioned by (${types})`;
  const table = kafkaTableOf(placement.scan, plan);
  return `${IN_PLACE} among ${table && sources.get(table)?.topics.at(0)?.leaders.length} partitions, by (${types})`;
}

/** Each task notes it, so that it outlasts the loss of the job log. */
export async function noteTaskCount(storage: Storage, count: number): Promise<void> {
  const layout = await openBookmarks(storage, LAYOUT_MAP);
  if (layout.get(TASK_COUNT) !== count) layout.set(TASK_COUNT, count);
}

export async function storedTaskCount(storage: Storage): Promise<number | undefined> {
  return (await openBookmarks(storage, LAYOUT_MAP)).get(TASK_COUNT) as number | undefined;
}

/** What decides which task has which state, as format version 1 says it. */
function layoutOf({ plan, sources }: Placed): string[] {
  const tables = [...plan.placements].flatMap(([node, placement]) =>
    node.kind === 'dimension' && !plan.volatile.has(node)
      ? `${node.store} ${describePlacement(placement, { plan, sources })}`
      : [],
  );
  return [
    ...tables,
    ...plan.exchanges.map(({ name, distribution }) => `${name} ${describeDistribution(distribution)}`),
  ].sort();
}

/** What members of format version 1 compare, to tell whether they can share tasks. */
export function shapeOf(deployment: Deployment): string {
  const { plan, sinks } = deployment;
  const parts = [
    [...stateNamesOf(plan.sinks, plan.exchanges)]
      .filter(([{ kind }]) => kind === 'scan' || kind === 'exchange')
      .map(([, name]) => name)
      .filter((name) => !name.startsWith('printed/')),
    [...sinks.values()].map(({ topics }) => topics[0].name),
    layoutOf(deployment),
  ];
  return digestOf(parts);
}

/** Refuses a script that would look for state of format version 1 in other tasks than those that hold it. */
export async function checkLayout(
  storage: Storage,
  deployment: Placed & Pick<Deployment, 'application'>,
): Promise<void> {
  const now = layoutOf(deployment);
  const before = ((await openBookmarks(storage, LAYOUT_MAP)).get(SENTENCES) as string[] | undefined) ?? now;
  const [gone, added] = [before.filter((each) => !now.includes(each)), now.filter((each) => !before.includes(each))];
  if (gone.length + added.length === 0) return;
  const changes = [...gone.map((each) => `\n  before: ${each}`), ...added.map((each) => `\n  now: ${each}`)].join('');
  const cure =
    "Nothing was changed; go back to the earlier script, or start afresh with `asof reset` or a new 'pipeline.name'.";
  throw new AsofError(
    'state',
    `the script spreads its keys over the tasks in another way than the state of ${deployment.application.id}:${changes}\n${cure}`,
  );
}
