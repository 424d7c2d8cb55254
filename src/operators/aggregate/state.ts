import type { Expr } from '../../expr/expression.js';
import { formatExpression } from '../../expr/print.js';
import type { ByteString } from '../../state/byte-string.js';
import type { KeyCodec } from '../../state/codecs/codec.js';
import { codecFor } from '../../state/codecs/codecs.js';
import { FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { mapNameOf, readDefinitions } from '../../state/stores/definition.js';
import type { StateDefinition } from '../definition.js';
import { type EntryPlacer, Immovable, least } from '../passes/dealer.js';
import { idsReadBy } from '../passes/derivation.js';
import { type Holding, type Sieve, siftMap, type StepPlace, textOfPart } from '../passes/erase.js';
import { EXPIRE_KEYS } from '../passes/growth.js';
import { dealByKey, type Rescaling } from '../passes/rescale.js';
import { listed } from '../passes/signature.js';
import { spellWindow } from '../window/state.js';
import type { AggregateCall } from './accumulator.js';
import { exprsOf, formatAggregate } from './aggregates.js';
import type { AggregateNode } from './node.js';
import { plainPartOf } from './publisher.js';
import { GROUP_MAPS, groupsOf } from './stored-groups.js';

export const AGGREGATE_STATE: StateDefinition<AggregateNode> = {
  noun: 'aggregation',
  combinesRows: true,
  growth(node, plan) {
    const { keys, calls, window, limits } = node;
    if (window !== undefined || plan.isBounded(node)) return undefined;
    const grows = `${plan.tableOf(node)}, which has no end, so its state grows for ever; aggregate in a window (GROUP BY window_start, window_end)`;
    if (keys.length === 0) {
      const keeper = calls.find(({ call }) => call.distinct || /^(LIST|ARRAY_)AGG$/.test(call.function.name))?.call;
      return keeper && `${keeper.function.name}${keeper.distinct ? '(DISTINCT)' : ''} keeps the values of ${grows}`;
    }
    if (limits.ttlMs < Infinity) return undefined;
    const names = keys.map(({ expr }) => formatExpression(expr)).join(', ');
    return `${calls.length > 0 ? 'GROUP BY' : 'DISTINCT'} ${names} keeps every key of ${grows}, or ${EXPIRE_KEYS}`;
  },
  signature: ({ keys, calls, window, retracts, limits }, { spell }) => ({
    window: window && spellWindow(window.mark),
    time: window?.sessions && [spell(window.sessions.expr), window.sessions.clock],
    key: keys.map(({ expr }) => spell(expr)),
    aggregates: calls.map(({ call }) => formatAggregate(call, spell)),
    rules: listed({ retracts, ttlMs: limits.ttlMs }),
  }),
  whyImmovable: () => undefined,
  async rescale(node, rescaling) {
    await dealByKey(rescaling, GROUP_MAPS, [least]);
    await dealPublished(node, rescaling);
  },
  holdings(node, place) {
    const keys = node.keys.map(({ column }) => column);
    const groups = groupsOf(place, keys, idsReadBy(node.calls.flatMap(({ call }) => exprsKeptBy(call))));
    return [groups, ...publishedBy(place, groups, node)];
  },
};

/** What an aggregate's state is made of. A plain count keeps nothing of what it counts. */
export function exprsKeptBy(call: AggregateCall): Expr[] {
  return call.function.name === 'COUNT' && !call.distinct ? [] : exprsOf({ ...call, filter: undefined });
}

async function dealPublished({ publication }: AggregateNode, rescaling: Rescaling): Promise<void> {
  const { dealer, name, keys = [] } = rescaling;
  const definition = (await readDefinitions(dealer.storages[0])).find((each) => each.name === publication?.store);
  if (definition === undefined) return;
  const codec = codecFor(definition.key) as KeyCodec<unknown>;
  const place = rescaling.hashOf(keys);
  const placeFrom =
    (at: number): EntryPlacer =>
    (bytes, count) => {
      // The empty key holds the facts of a store of windows.
      if (bytes === '') return undefined;
      const key = codec.readKey({ bytes, at });
      const parts = keys.length > 1 ? (key as unknown[]) : [key];
      const values = keys.map(({ type }, part) => rescaling.valueOf(plainPartOf(parts[part], type), type));
      if (values.every((value) => value !== undefined)) return place(values, count);
      throw new Immovable(`the keys of ${definition.name} do not tell their task`, dealer.from);
    };
  await dealer.deal(mapNameOf(definition.name), placeFrom(0));
  await dealer.deal(`${name}/closed`, placeFrom(FLOAT_BYTES));
}

/** The rows that queries see, among them those of windows that have closed. */
function publishedBy({ storage, name }: StepPlace, groups: Holding, { publication }: AggregateNode): Holding[] {
  if (publication === undefined) return [];
  async function sift(stays: Sieve): Promise<number> {
    const definition = (await readDefinitions(storage)).find((each) => each.name === publication?.store);
    if (definition === undefined) return 0;
    const codec = codecFor(definition.key) as KeyCodec<unknown>;
    const staysFrom = (at: number) => (bytes: ByteString) => {
      // The empty key holds the facts of a store of windows.
      if (bytes === '') return true;
      const key = codec.readKey({ bytes, at });
      return stays((part) => textOfPart(groups.columns.length > 1 ? (key as unknown[])[part] : key));
    };
    await siftMap(storage.map(`${name}/closed`).raw, staysFrom(FLOAT_BYTES));
    return siftMap(storage.map(mapNameOf(definition.name)).raw, staysFrom(0));
  }
  return [{ ...groups, label: `the store ${publication.store}`, sift }];
}
