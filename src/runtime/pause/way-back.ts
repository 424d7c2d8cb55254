// How far a branch must go back, and whether it can.
import { AsofError, assert } from '../../types/errors.js';
import type { Feed } from '../feed.js';
import type { SinkEnd } from '../sink-end.js';
import { type Branch, isOneTable } from './branches.js';
import type { Cause, Obstacle } from './causes.js';
import type { EarlierState, History } from './history.js';
import { START } from './savepoints.js';

export interface WayBack {
  readonly to: EarlierState;
  /** The cause that reaches furthest back. */
  readonly cause: Cause;
  readonly obstacle: Obstacle | undefined;
}

export interface Traveller {
  readonly branch: Branch;
  readonly feeds: readonly Feed[];
  readonly sinks: readonly SinkEnd[];
  readonly history: History;
}

/** The latest savepoint that all the causes spare. */
export async function wayBack(traveller: Traveller, causes: readonly Cause[]): Promise<WayBack> {
  const { branch, feeds, sinks, history } = traveller;
  let open = causes;
  for await (const to of history.earlierStates(branch, [
    ...feeds.flatMap(({ maps }) => [maps.positions, maps.watermarks]),
    ...sinks.map(({ positions }) => positions),
  ])) {
    const [cause] = open;
    const spared = to.savepoint.epoch === START.epoch || (await Promise.all(open.map(async (each) => each.spares(to))));
    open = spared === true ? [] : open.filter((_, index) => !spared[index]);
    if (open.length > 0) continue;
    const blocked = causes.find(({ obstacle }) => obstacle !== undefined);
    const obstacle =
      blocked?.obstacle ??
      (await inputObstacle(traveller, to)) ??
      outputObstacle(traveller, to, causes) ??
      (await pathObstacle(traveller, to));
    return { to, cause: blocked ?? cause, obstacle };
  }
  assert(false, 'every branch has a start');
}

/** Why the rows since then cannot be read again, if so. */
export async function inputObstacle(
  { branch, feeds, history }: Traveller,
  to: EarlierState,
): Promise<Obstacle | undefined> {
  const { isDrained, fleeting } = history.of(branch);
  if (isDrained) return { problem: '--drain has made them final' };
  if (history.isErased(branch) && to.savepoint.epoch === START.epoch) {
    const cure = `take the key out of the input and run once with --rebuild ${tablesOf(branch)}`;
    return {
      problem: 'reading the input again would bring back what asof erase has removed',
      cure: isOneTable(branch) ? cure : undefined,
    };
  }
  const unrepeatable = feeds.filter(({ reader }) => reader.past === undefined).map(({ table }) => table);
  if (fleeting > to.savepoint.fleeting && unrepeatable.length > 0) {
    return { problem: `the rows of ${unrepeatable.join(' and ')} cannot be read again` };
  }
  const missing = new Set<string>();
  for (const { reader, maps } of feeds) {
    for (const name of (await reader.past?.missingSince(to.bookmarks(maps.positions))) ?? []) missing.add(name);
  }
  if (missing.size === 0) return undefined;
  return { problem: `that needs input which is gone: ${listed([...missing])}`, cure: 'put that input back' };
}

const NAMED_MAX = 3;

function listed(names: readonly string[]): string {
  const more = names.length > NAMED_MAX ? ` and ${names.length - NAMED_MAX} more` : '';
  return names.slice(0, NAMED_MAX).join(', ') + more;
}

/** A sink cuts back only what is at its present path. The rows at an earlier one would stay, stale, beside their redo. */
async function pathObstacle({ sinks }: Traveller, to: EarlierState): Promise<Obstacle | undefined> {
  const paths: string[] = [];
  for (const { writer, positions } of sinks)
    paths.push(...((await writer?.strandedSince?.(to.bookmarks(positions))) ?? []));
  if (paths.length === 0) return undefined;
  return {
    problem: `some of them were written while the table had another path, and would stay in ${listed(paths)} too`,
    cure: 'move that output away, to have the redone rows at the present path alone',
  };
}

function outputObstacle(
  { branch, history }: Traveller,
  { savepoint }: EarlierState,
  causes: readonly Cause[],
): Obstacle | undefined {
  const { read, given } = history.of(branch);
  const sink = branch.sinks.find(({ connector }) => connector.output !== 'revocable');
  if (sink === undefined || given === savepoint.given) return undefined;
  const isOnlyShown = branch.sinks.every(({ connector }) => connector.output !== 'permanent');
  // Such a line's row counts as provisional, and is shown again.
  if (isOnlyShown && read - savepoint.read <= 1 && causes.every(({ kind }) => kind === 'last-line')) return undefined;
  return { problem: `${sink.connector.description} cannot take rows back` };
}

export function tablesOf({ sinks, dimensions }: Branch): string {
  return [...new Set([...sinks.map(({ name }) => name), ...dimensions.map(({ table }) => table)])].join(', ');
}

export function refusal(branch: Branch, { cause }: WayBack, { problem, cure }: Obstacle, hasBegun: boolean): AsofError {
  const cures = [
    cure,
    cause.kind === 'late' ? 'run once with --keep-past to leave the earlier rows as they are' : 'undo that change',
    'start afresh with a new state folder',
  ].filter((each) => each !== undefined);
  return new AsofError(
    'state',
    `${cause.description}, so rows of ${tablesOf(branch)} must be redone, but ${problem}. ${hasBegun ? 'The run stops before that row' : 'Nothing was changed'}; ${cures.join(', or ')}`,
  );
}
