import { randomUUID } from 'node:crypto';
import type { PlanNode } from '../../operators/node.js';
import type { OperatorContext } from '../../operators/operator.js';
import { forgetStores } from '../../operators/process/store-owners.js';
import { waitingMapOf } from '../../operators/temporal-join/waiting-events.js';
import { flowInto } from '../../plan/tree.js';
import type { Storage } from '../../state/storage.js';
import { scriptError } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import { type NamedNode, ownerPrefixOf } from '../state-names.js';
import { dimensionDifference, misfit } from './differences.js';
import { type DimensionRecord, type Manifest, manifestOf, readManifest, writeManifest } from './manifest.js';
import { hasChangedKey } from './rekey-versions.js';
import { upgraded } from './upgrade.js';

const START_ANEW = 'go back to the earlier script, or start again with new state';

export interface FittedState {
  readonly id: string;
  /** Whether nothing has been committed to it yet. */
  readonly isNew: boolean;
  /** The context of a step, with what its stored state asks of it. */
  contextOf(node: NamedNode, context: OperatorContext): OperatorContext;
  /** To be called once the task has opened its state. */
  noteOpened(): void;
}

/**
 * Checks that the stored state fits the plan, and forgets the dimensions that are to be rebuilt. Call it before any
 * operator is made. All that it changes waits for the first commit, so a refusal touches nothing.
 */
export async function fitState(
  storage: Storage,
  names: ReadonlyMap<NamedNode, string>,
  timeZone: string,
  rebuild: readonly string[] = [],
): Promise<FittedState> {
  const now = manifestOf(names, timeZone);
  const rebuilt = rebuild.flatMap((table) => dimensionsOf(table, now));
  refuseSharedProcessors(names, rebuilt);
  const found = await readManifest(storage);
  const stored = await forget(storage, found ? await upgraded(storage, found, names) : now, rebuilt);
  await checkFit(storage, stored, now, [...names.values()]);
  const id = stored.id ?? randomUUID();
  const { keepingPadding } = stored;
  const lacking = new Set(stored.dimensions.filter((each) => each.lacksNullKeys).map(({ store }) => store));
  const dimensions = now.dimensions.map((each) => (lacking.has(each.store) ? { ...each, lacksNullKeys: true } : each));
  const contextOf = (node: NamedNode, context: OperatorContext): OperatorContext => {
    if (node.kind === 'temporal-join' && lacking.has(node.dimension.store)) return { ...context, lacksNullKeys: true };
    const keepsPadding = keepingPadding?.includes(names.get(node) ?? '');
    return keepsPadding ? { ...context, env: { ...context.env, keepsPadding } } : context;
  };
  const noteOpened = (): void =>
    writeManifest(storage, {
      ...now,
      id,
      keepingPadding,
      dimensions: [...new Map([...stored.dimensions, ...dimensions].map((each) => [each.store, each])).values()],
      steps: [...new Map([...stored.steps, ...now.steps])],
      joins: [...new Map([...stored.joins, ...now.joins])],
      maps: [...new Set([...stored.maps, ...storage.openedMaps()])],
    });
  return { id, isNew: found === undefined, contextOf, noteOpened };
}

/** Commits what {@link fitState} would change in state of an earlier format, if that state then fits the plan. */
export async function commitUpgrade(
  storage: Storage,
  names: ReadonlyMap<NamedNode, string>,
  timeZone: string,
  rebuild?: readonly string[],
): Promise<void> {
  const found = await readManifest(storage);
  const stored = found && (await upgraded(storage, found, names));
  if (stored === undefined || stored === found) return;
  const kept = keptOf(stored, keeping(rebuiltStores(names, rebuild)));
  await checkFit(storage, kept, manifestOf(names, timeZone), [...names.values()]);
  writeManifest(storage, stored);
  await storage.commit();
}

/** The stores of the tables that are to be rebuilt. */
export function rebuiltStores(names: ReadonlyMap<NamedNode, string>, rebuild: readonly string[] = []): string[] {
  return rebuild.flatMap((table) => dimensionsOf(table, manifestOf(names, ''))).map(({ store }) => store);
}

function dimensionsOf(name: string, { dimensions }: Manifest): DimensionRecord[] {
  const namesOf = ({ table, sources }: DimensionRecord): string[] => [table, ...sources];
  const found = dimensions.filter((each) => namesOf(each).some((table) => table.toLowerCase() === name.toLowerCase()));
  if (found.length > 0) return found;
  const cure = didYouMean(name, dimensions.flatMap(namesOf)) || '; leave it out';
  throw scriptError(`--rebuild names \`${name}\`, and no join of the script looks up such a table${cure}`);
}

/** A processor cannot start again for one of its readers and go on for another. */
function refuseSharedProcessors(names: ReadonlyMap<NamedNode, string>, rebuilt: readonly DimensionRecord[]): void {
  const [again, goingOn] = [new Set<PlanNode>(), new Set<PlanNode>()];
  for (const owner of names.keys()) {
    if (owner.kind !== 'sink' && owner.kind !== 'dimension') continue;
    const isRebuilt = owner.kind === 'dimension' && rebuilt.some(({ store }) => store === owner.store);
    for (const node of flowInto(owner.input)) (isRebuilt ? again : goingOn).add(node);
  }
  for (const node of again) {
    if (node.kind !== 'process' || !goingOn.has(node)) continue;
    throw scriptError(
      `--rebuild would run the processor ${node.program.name} again from the start, and another step reads it too; start again with new state`,
    );
  }
}

/** Drops the dimensions' versions, and the positions and all other state that fed them. */
async function forget(storage: Storage, stored: Manifest, dimensions: readonly DimensionRecord[]): Promise<Manifest> {
  const isKept = keeping(dimensions.map(({ store }) => store));
  for (const name of stored.maps) if (!isKept(name)) storage.drop(name);
  await forgetStores(storage, isKept);
  return keptOf(stored, isKept);
}

/** Whether the state of a name outlasts a rebuild of these stores. */
function keeping(stores: readonly string[]): (name: string) => boolean {
  const prefixes = stores.map((store) => ownerPrefixOf({ kind: 'dimension', store }));
  return (name) => !stores.includes(name) && !prefixes.some((prefix) => name.startsWith(prefix));
}

function keptOf(stored: Manifest, isKept: (name: string) => boolean): Manifest {
  return {
    ...stored,
    dimensions: stored.dimensions.filter(({ store }) => isKept(store)),
    steps: stored.steps.filter(([name]) => isKept(name)),
    joins: stored.joins.filter(([name]) => isKept(name)),
    maps: stored.maps.filter(isKept),
    keepingPadding: stored.keepingPadding?.filter(isKept),
  };
}

async function checkFit(storage: Storage, stored: Manifest, now: Manifest, names: readonly string[]): Promise<void> {
  if (stored.timeZone !== now.timeZone) {
    throw misfit(`the time zone was ${stored.timeZone} and is now ${now.timeZone}`, START_ANEW);
  }
  for (const dimension of now.dimensions) {
    const before = stored.dimensions.find(({ store }) => store === dimension.store);
    const difference =
      before && (dimensionDifference(before, dimension) ?? (await paddedKeyIn(storage, before, dimension)));
    if (difference === undefined) continue;
    const { table } = dimension;
    throw misfit(
      `${table} has changed: ${difference}`,
      `run once with --rebuild ${table} to read that table again; the events keep their positions`,
    );
  }
  const storedSteps = new Map(stored.steps);
  for (const [name, step] of now.steps) {
    const before = storedSteps.get(name) ?? step;
    if (before !== step)
      throw misfit(`a step that keeps state has changed from\n  ${before}\nto\n  ${step}\n`, START_ANEW);
  }
  for (const [name, table] of stored.joins) {
    const owner = name.slice(0, name.indexOf('/') + 1);
    const isOrphan = !names.includes(name) && names.some((each) => each.startsWith(owner));
    if (isOrphan && (await storage.map(waitingMapOf(name)).count()) > 0) {
      throw misfit(
        `${name.includes('/process:') ? 'the processor' : 'the join with'} ${table} is gone, and events still wait in it`,
        'run the earlier script until no events wait, or start again with new state',
      );
    }
  }
}

/** Keys that were stored as they came serve as those of a `CHAR(n)`, unless one of them is padded. */
async function paddedKeyIn(
  storage: Storage,
  stored: DimensionRecord,
  now: DimensionRecord,
): Promise<string | undefined> {
  if (now.keys.every(({ unpadded }, at) => !unpadded || stored.keys[at].unpadded)) return undefined;
  if (!(await hasChangedKey(storage, stored, now))) return undefined;
  return 'its CHAR keys compare without their padding, and some are stored with it';
}
