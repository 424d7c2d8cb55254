// Why the rows that a branch has given may no longer be those of one fresh run.
import type { SourcePast } from '../../connectors/past.js';
import type { Touch } from '../../operators/temporal-join/dependence.js';
import { timeValue } from '../../operators/temporal-join/match-facts.js';
import type { TemporalJoinNode } from '../../operators/temporal-join/node.js';
import { TemporalJoin } from '../../operators/temporal-join/temporal-join.js';
import { assert } from '../../types/errors.js';
import type { MaybePromise } from '../../types/value.js';
import { formatScalar } from '../../types/value-text.js';
import { keyAsJson } from '../account.js';
import type { Dataflow } from '../dataflow.js';
import type { Feed } from '../feed.js';
import { savedWatermarkIn } from '../source-progress.js';
import { type Branch, mindsArrival } from './branches.js';
import type { EarlierState, History } from './history.js';
import { earlierLayoutOf } from './rebuild.js';
import { START } from './savepoints.js';

export interface Obstacle {
  readonly problem: string;
  readonly cure?: string;
}

export interface Cause {
  /**
   * - `input`: what was read is no longer so.
   * - `last-line`: the same, of a half-written line alone.
   * - `late`: new input or a new step bears on rows that were given. `--keep-past` leaves those as they are.
   * - `doubt`: nothing is known to be wrong, so the run goes on where it cannot go back.
   */
  readonly kind: 'input' | 'last-line' | 'late' | 'doubt';
  readonly description: string;
  /** Set if a redo would not mend the rows. */
  readonly obstacle?: Obstacle;
  /** Whether all before that savepoint still holds. It is asked of ever earlier ones. */
  spares(earlier: EarlierState): MaybePromise<boolean>;
}

const KINDS: Readonly<Record<SourcePast['changes'][number]['kind'], Cause['kind']>> = {
  rewritten: 'input',
  continued: 'last-line',
  reordered: 'doubt',
};

export function sourceCauses(branch: Branch, feeds: readonly Feed[]): Cause[] {
  return feeds.flatMap(({ reader, maps }) =>
    (reader.past?.changes ?? [])
      .filter(({ kind }) => kind !== 'reordered' || mindsArrival(branch))
      .map((change) => ({
        kind: KINDS[change.kind],
        description: change.description,
        spares: (earlier: EarlierState) => change.spares(earlier.bookmarks(maps.positions)),
      })),
  );
}

export function editCauses(branch: Branch, history: History): Cause[] {
  const description =
    'the script has a new step, such as GROUP BY, OVER or corrections, that needs the earlier rows too';
  return history.of(branch).addedSteps ? [fromStart('late', description)] : [];
}

/** Call it once the branch's tables have been read. It counts the versions that have come late. */
export async function versionCauses(branch: Branch, dataflow: Dataflow, history: History): Promise<Cause[]> {
  const { doubt, missedJoins } = history.of(branch);
  const causes: Cause[] = [];
  if (doubt === 'ended')
    causes.push(fromStart('doubt', 'the state is of format 1, which closed what was open at the end of each run'));
  for (const node of branch.joins) {
    const { table, store, rules } = node.dimension;
    const baseline = history.baselineOf(store);
    const join = dataflow.operators.get(node);
    assert(join instanceof TemporalJoin, 'a join has another operator');
    if (baseline === undefined || rules.currentOnly || branch.nodes.has(node.dimension)) continue;
    // What was printed is not kept, and `--print` leaves it out in any run that asks for something else.
    if (missedJoins?.includes(dataflow.nameOf(node)) && !branch.sinks.some(({ isPrinted }) => isPrinted))
      causes.push(fromStart('late', `${table} changed while the script left out a join with it`));
    if (doubt === 'absent' || (doubt === 'unrecorded' && (await baseline.hasChanged()))) {
      causes.push(fromStart('doubt', `the state does not tell which rows the changes to ${table} bear on`));
    }
    const columns = history.baselineColumnsOf(store);
    const { count, first } = await join.touchedBy(baseline, columns && earlierLayoutOf(columns, node.dimension));
    const dimension = dataflow.dimensionOf(node.dimension);
    dimension.lateVersions = Math.max(dimension.lateVersions, count);
    if (first === undefined) continue;
    const description = describeTouch(node, first, count);
    const obstacle = (await history.lacksEarlierInput(store))
      ? {
          problem: `--rebuild has not found all the input that ${table} was read from`,
          cure: 'put that input back, or leave out --rebuild',
        }
      : undefined;
    causes.push({ kind: 'late', description, obstacle, spares: ({ savepoint }) => savepoint.epoch <= first.epoch });
  }
  return causes;
}

/** A step has met a row that comes after it gave a result which the row would change. */
export function latenessCause(feeds: readonly Feed[]): Cause {
  const behind = feeds.filter(({ progress }) => progress.earliestLate < Infinity);
  const tables = [...new Set((behind.length > 0 ? behind : feeds).flatMap(({ table }) => table ?? []))];
  const description = `${tables.join(' or ')} has a row that belongs to a result which was already given`;
  if (behind.length === 0) return fromStart('late', description);
  const spares = (earlier: EarlierState): boolean =>
    behind.every(({ progress, maps }) => savedWatermarkIn(earlier.bookmarks(maps.watermarks)) <= progress.earliestLate);
  return { kind: 'late', description, spares };
}

export function fromStart(kind: Cause['kind'], description: string): Cause {
  return { kind, description, spares: ({ savepoint }) => savepoint.epoch === START.epoch };
}

function describeTouch({ dimension, keys }: TemporalJoinNode, { key, time }: Touch, count: number): string {
  const type = dimension.time?.type;
  const whose = keys.length === 0 ? '' : ` of ${JSON.stringify(keyAsJson(key, dimension.keys))}`;
  const when =
    type === undefined || !Number.isFinite(time) ? '' : ` from ${formatScalar(timeValue(time, 0, type), type)} on`;
  const others = count > 1 ? `, as have those of ${count - 1} more ${count > 2 ? 'keys' : 'key'}` : '';
  return `the versions${whose} in ${dimension.table} have changed${when}${others}`;
}
