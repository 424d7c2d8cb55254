import { isDeepStrictEqual } from 'node:util';
import type { PlanNode } from '../../operators/node.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { explainStep } from '../../plan/explain.js';
import { ALL_KEYS } from '../../state/byte-string.js';
import type { Storage } from '../../state/storage.js';
import { mapNameOf, readDefinitions } from '../../state/stores/definition.js';
import type { Claim } from '../../runtime/claim/claim.js';
import { environmentOf } from '../../runtime/environment.js';
import { dimensionDifference } from '../../runtime/manifest/differences.js';
import { type DimensionRecord, dimensionRecordOf, type Manifest, manifestOf } from '../../runtime/manifest/manifest.js';
import { holdingsOf } from './holdings.js';
import { sift, type Subject } from './sift.js';
import { Tally } from './tally.js';
import { isIn, Traces } from './traces.js';
import type { KeyedStore } from './versions.js';

export interface StepsToErase {
  readonly claim: Claim;
  readonly manifest: Manifest;
  /** The stores that are made from the table, and those of them that have its key. */
  readonly records: readonly DimensionRecord[];
  readonly stores: readonly KeyedStore[];
  readonly subject: Subject;
}

/** Removes the key's rows from the steps around the table's joins, and names those in which it cannot tell them. */
export async function eraseFromSteps(
  { claim, manifest, records, stores, subject }: StepsToErase,
  tally: Tally,
): Promise<void> {
  const { storage } = subject;
  const { plan, names } = claim;
  const steps = [...names].filter((entry): entry is [PlanNode | DimensionNode, string] => entry[0].kind !== 'sink');
  const planned = manifestOf(names, manifest.timeZone);
  // Stored rows can be read only by the plan that wrote them.
  const foreign = new Set([
    ...manifest.steps
      .filter((step) => !planned.steps.some((each) => isDeepStrictEqual(each, step)))
      .map(([name]) => name),
    ...manifest.joins
      .map(([name]) => name)
      .filter((name) => isProcessor(name) || !planned.joins.some(([each]) => each === name)),
  ]);
  for (const name of foreign) {
    const reason = isProcessor(name) ? 'whose state only its own code can read' : OF_ANOTHER_SCRIPT;
    if (await holdsRows(storage, manifest, name)) tally.unreached.add(`the step ${name}, ${reason}`);
  }

  const isAsStored = (node: DimensionNode): boolean =>
    manifest.dimensions.every(
      (each) => each.store !== node.store || !dimensionDifference(each, dimensionRecordOf(node)),
    );
  const dimensions = steps.map(([step]) => step).filter((step) => step.kind === 'dimension');
  const edited = dimensions.filter((node) => !isAsStored(node)).map(({ store }) => store);
  const partsOf = (store: string): KeyedStore['parts'] | undefined =>
    edited.includes(store) ? undefined : stores.find(({ record }) => record.store === store)?.parts;
  const erasedStores = new Map(records.map(({ store }) => [store, partsOf(store)]));
  const traces = new Traces(
    steps.map(([step]) => step),
    erasedStores,
    records[0].keys.length,
  );
  const isTraced = ({ id }: { readonly id: number }): boolean => traces.all.some((trace) => isIn(trace, id));

  for (const [step, name] of steps) {
    if (foreign.has(name) || (step.kind === 'dimension' && erasedStores.has(step.store))) continue;
    if (step.kind === 'dimension' && edited.includes(step.store)) {
      if (step.stored.some(isTraced)) tally.unreached.add(`the store ${step.store}, ${OF_ANOTHER_SCRIPT}`);
      continue;
    }
    const keyColumns = step.kind === 'temporal-join' ? traces.keyColumnsOf(step) : [];
    const own = traces.all.filter(({ isKeySource }) => !isKeySource || keyColumns.length === 0);
    for (const holding of holdingsOf(step, { storage, env: environmentOf(plan), name, keyColumns })) {
      const { count, isUnsure } = await sift(holding, own, subject);
      const label = holding.label ?? `the step ${name} (${step.kind === 'dimension' ? step.store : explainStep(step)})`;
      Tally.add(tally.rows, label, count);
      if (isUnsure) tally.unreached.add(`${label}, in which the key's data cannot be told from that of others`);
    }
  }
}

const OF_ANOTHER_SCRIPT = 'which was stored by another script, or with another --print or --var';

function isProcessor(name: string): boolean {
  return name.includes('/process:');
}

/** Whether a step keeps more than its own figures. */
async function holdsRows(storage: Storage, { maps }: Manifest, name: string): Promise<boolean> {
  const own = maps.filter((map) => map.startsWith(`${name}/`) && !/\/(progress|corrections)$/.test(map));
  const stores = isProcessor(name) ? (await readDefinitions(storage)).filter(({ sql }) => !sql) : [];
  for (const map of [...own, ...stores.map((store) => mapNameOf(store.name))]) {
    if (await storage.map(map).raw.cursor(ALL_KEYS).next()) return true;
  }
  return false;
}
