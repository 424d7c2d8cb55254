import type { Connector } from '../connectors/connector.js';
import type { Progress } from '../operators/progress.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import type { Plan } from '../plan/plan.js';
import { isBounded, sourcesOf } from '../plan/tree.js';
import { UNFINISHED_MAP, WHOLE_SUFFIX } from '../state/backends/flags.js';
import type { OrderedMap } from '../state/ordered-map.js';
import type { Storage, StorageReader } from '../state/storage.js';
import type { Dataflow } from './dataflow.js';
import { notReady } from './queries/errors.js';
import type { StoreShape } from './queries/source.js';
import { ownerPrefixOf } from './state-names.js';

const MARK = '';

/** Its name goes with the table's other state, so that a rebuild drops it. */
export function wholeMapOf(store: string): string {
  return ownerPrefixOf({ kind: 'dimension', store }).slice(0, -1) + WHOLE_SUFFIX;
}

/** Refuses a store that would give a part for the whole. */
export async function checkComplete(reader: StorageReader, store: StoreShape): Promise<void> {
  const map = store.kind === 'table' ? wholeMapOf(store.record.store) : UNFINISHED_MAP;
  const isMarked = (await reader.map(map).raw.get(MARK)) !== undefined;
  if (store.kind === 'table' && !isMarked) throw notReady(`\`${store.name}\` has not been read to its end yet`);
  if (store.kind !== 'table' && isMarked) {
    throw notReady(`\`${store.name}\` is whole only when the batch run has ended (stream mode shows it as it grows)`);
  }
}

/** Marks in a task's state which stores are whole. The marks commit with the data, so every reader can trust them. */
export class Completeness {
  readonly #dataflow: Dataflow;
  readonly #unmarked = new Map<
    DimensionNode,
    { readonly map: OrderedMap; readonly isWhole: (progress: Progress) => boolean }
  >();
  #batch: OrderedMap | undefined;

  constructor(
    plan: Plan,
    dataflow: Dataflow,
    storage: Storage,
    storageOf: (node: DimensionNode) => Storage,
    isBatch: boolean,
  ) {
    this.#dataflow = dataflow;
    for (const node of dataflow.operators.keys()) {
      if (node.kind !== 'dimension') continue;
      const map = storageOf(node).map(wholeMapOf(node.store)).raw;
      const feeds = liveFeedsOf(node, plan);
      // An iterable has no position: each run finds a queue of its own.
      if (feeds !== undefined) map.delete(MARK);
      this.#unmarked.set(node, { map, isWhole: testOf(node, feeds) });
    }
    const batch = storage.map(UNFINISHED_MAP).raw;
    if (isBatch) (this.#batch = batch).put(MARK, '1');
    else batch.delete(MARK);
  }

  /** Says whether a store has become whole since the last call. */
  mark(isDone: boolean): boolean {
    const before = this.#unmarked.size;
    for (const [node, { map, isWhole }] of this.#unmarked) {
      if (!isWhole(this.#dataflow.outletOf(node.input).progress)) continue;
      map.put(MARK, '1');
      this.#unmarked.delete(node);
    }
    if (isDone) {
      this.#batch?.delete(MARK);
      this.#batch = undefined;
    }
    return this.#unmarked.size < before;
  }
}

/** The iterables of a table that a program feeds, and that has no other source. */
function liveFeedsOf({ input }: DimensionNode, { connectors }: Plan): Connector[] | undefined {
  const sources = sourcesOf(input);
  const feeds = sources
    .flatMap(({ connector }) => connectors.get(connector.id) ?? [])
    .filter((each) => 'hasBacklog' in each && !each.capabilities.bounded);
  return feeds.length > 0 && feeds.length === sources.length ? feeds : undefined;
}

/** A log is whole once it is read to an end that it had, and a live feed once it has given what was queued. */
function testOf({ input }: DimensionNode, feeds: Connector[] | undefined): (progress: Progress) => boolean {
  if (isBounded(input)) return ({ ended }) => ended;
  return ({ ended, caughtUpAt }) =>
    ended || caughtUpAt > -Infinity || (feeds !== undefined && !feeds.some((feed) => feed.hasBacklog?.()));
}
