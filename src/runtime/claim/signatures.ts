// What shapes the state of each kind of step. Signatures are stored: see docs/stored-format.md.
import type { Expr } from '../../expr/expression.js';
import { formatAggregate, formatOrderKey } from '../../operators/aggregate/aggregates.js';
import { keptColumns, layoutOf } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import type { Ordering } from '../../operators/order/entries.js';
import { readsOf } from '../../operators/order/over-rules.js';
import type { SortRules } from '../../operators/order/sort.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { WindowMark } from '../../operators/window/window-mark.js';
import { scansBehind } from '../../plan/kafka/lineage.js';
import { type ByKind, dispatch } from '../../plan/tree.js';
import { totalNanosOf } from '../../types/duration.js';
import { exchangeOf, sourceIdOf, wholeFlowInto } from './flow.js';
import type { Lineage } from './lineage.js';

/** Two steps can take up each other's state if these are equal. A field that is absent equals an empty list. */
export type Signature = { readonly [field: string]: readonly string[] | undefined };

function keptBy(
  node: PlanNode,
  input: PlanNode,
  lineage: Lineage,
  reads: readonly (Expr | undefined)[] = [],
): string[] {
  return lineage.spellColumns(keptColumns(input.output, layoutOf(node.output), reads));
}

function spelled(lineage: Lineage, ...exprs: readonly (Expr | undefined)[]): string[] {
  return exprs.flatMap((expr) => (expr ? lineage.spell(expr) : []));
}

/** The names of the settings that are on, and the others with their values. */
function listed(settings: Readonly<Record<string, string | number | bigint | boolean | undefined>>): string[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    if (value === undefined || value === false || value === Infinity) return [];
    return value === true ? name : `${name} ${value}`;
  });
}

function windowOf({ shape, zoned }: Pick<WindowMark, 'shape' | 'zoned'>): string[] {
  if (shape.kind === 'session') return listed({ session: true, gapMs: shape.gapMs });
  const { kind, sizeMs, stepMs, offsetMs } = shape;
  return listed({ [kind]: true, sizeMs, stepMs, offsetMs, zoned });
}

function orderingOf({ partitionBy, orderBy }: Ordering, lineage: Lineage): Signature {
  return { key: spelled(lineage, ...partitionBy), order: orderBy.map((key) => formatOrderKey(key, lineage.spell)) };
}

function releaseOf({ release, best }: SortRules, lineage: Lineage): string[] {
  return listed({ due: typeof release === 'object' ? lineage.spell(release.time) : release, best });
}

/** Undefined for a step that keeps no state. */
const SIGNATURES: ByKind<Lineage, Signature | undefined> = {
  scan: (node, lineage) => ({ key: spelled(lineage, ...(exchangeOf(node)?.keys ?? [])) }),
  values: () => ({}),
  project: () => undefined,
  filter: () => undefined,
  unnest: () => undefined,
  union: () => undefined,
  exchange: () => undefined,
  limit: () => ({}),
  // Its events wait with all their columns, so any key and any condition can be worked out anew.
  'temporal-join': () => ({}),
  // Its stores check their own codecs, and its code and output are free to change.
  process: ({ keys }, lineage) => ({ key: spelled(lineage, ...keys[0]) }),
  window: (node, lineage) =>
    node.mark.shape.kind === 'session'
      ? {
          window: windowOf(node.mark),
          time: [lineage.spell(node.time.expr), node.time.clock],
          key: lineage.spellColumns(node.partitionBy),
          columns: keptBy(node, node.input, lineage),
        }
      : undefined,
  aggregate: ({ keys, calls, window, retracts, limits }, lineage) => ({
    window: window && windowOf(window.mark),
    time: window?.sessions && [lineage.spell(window.sessions.expr), window.sessions.clock],
    key: keys.map(({ expr }) => lineage.spell(expr)),
    aggregates: calls.map(({ call }) => formatAggregate(call, lineage.spell)),
    rules: listed({ retracts, ttlMs: limits.ttlMs }),
  }),
  changes({ form, keys, isPlain, limits, output }, lineage) {
    if (form === 'label' || (isPlain && form !== 'final')) return undefined;
    return {
      key: lineage.spellColumns(keys),
      columns: lineage.spellColumns(output),
      rules: listed({ [form]: true, ttlMs: form !== 'final' && limits.ttlMs }),
    };
  },
  capture: ({ form, keys, output }, lineage) => ({
    key: lineage.spellColumns(keys),
    columns: keys.length > 0 ? lineage.spellColumns(output) : [],
    rules: [form],
  }),
  join(node, lineage) {
    const { type, inputs, keys, condition, band, dues, build, bounded, padsEarly, ttlMs } = node;
    const freedBy = dues && (dues[0].window ? 'window' : 'interval');
    return {
      key: spelled(lineage, ...keys.flat()),
      condition: spelled(lineage, condition),
      time: band && [...spelled(lineage, ...band.times), `${band.lowMs} to ${band.highMs} ms`],
      columns: inputs.map((input) => `(${keptBy(node, input, lineage, [condition]).join(', ')})`),
      rules: listed({ [type]: true, padsEarly, freedBy, readsFirst: (!dues || bounded) && build, ttlMs }),
    };
  },
  sort: (node, lineage) => ({
    ...orderingOf(node, lineage),
    columns: keptBy(node, node.input, lineage),
    rules: releaseOf(node, lineage),
  }),
  over: (node, lineage) => ({
    ...orderingOf(node, lineage),
    functions: node.calls.map((call) => lineage.spellFunction(call)),
    frame:
      node.frame &&
      listed({ unit: node.frame.unit, from: node.frame.start, to: node.frame.end, nanos: node.frame.inNanos }),
    columns: keptBy(node, node.input, lineage, readsOf(node)),
    rules: [...releaseOf(node, lineage), ...listed({ ttlMs: node.ttlMs })],
  }),
  'top-n': (node, lineage) => ({
    ...orderingOf(node, lineage),
    columns: keptBy(node, node.input, lineage),
    rules: listed({ count: node.count, retracts: node.retracts, ttlMs: node.ttlMs }),
  }),
};

export function signatureOf(node: PlanNode, lineage: Lineage): Signature | undefined {
  return dispatch(SIGNATURES, node, lineage);
}

/** What a step does to the rows that pass it, beyond what the origins of their columns say. */
export function effectOf(node: PlanNode, lineage: Lineage): string[] {
  if (node.kind === 'filter') return [`WHERE ${lineage.spell(node.condition)}`];
  if (node.kind === 'limit') return [`LIMIT ${node.count} OFFSET ${node.offset}`];
  if (node.kind === 'unnest') return listed({ UNNEST: lineage.spell(node.collection), left: node.keepsEmpty });
  if (node.kind === 'window') return windowOf(node.mark);
  if (node.kind === 'temporal-join') {
    const { type, comparison, orEarliest, within, fallsBack } = node.rules;
    const on = spelled(lineage, ...node.keys, node.time, node.condition).join(', ');
    const rules = listed({
      [type]: true,
      comparison,
      orEarliest,
      fallsBack,
      withinNanos: within !== Infinity && totalNanosOf(within),
    });
    return [`JOIN ${node.dimension.store} ON ${on} (${rules.join(', ')})`];
  }
  const signature = node.kind === 'scan' || node.kind === 'values' ? undefined : signatureOf(node, lineage);
  if (signature === undefined) return [];
  const parts = Object.entries(signature).flatMap(([field, value]) => (field === 'columns' ? [] : (value ?? [])));
  return [`${node.kind === 'process' ? node.program.name : node.kind} (${parts.join(', ')})`];
}

export function dimensionSignatureOf(node: DimensionNode, lineage: Lineage): Signature {
  const { keys, time, end, stored, rules, input } = node;
  return {
    columns: lineage.spellColumns(stored),
    key: spelled(lineage, ...keys),
    time: spelled(lineage, time, end),
    history: [rules.currentOnly ? 'the current version' : rules.keepsTies ? 'every row' : 'one version for each time'],
    source: scansBehind(input).map(sourceIdOf),
    derivation: wholeFlowInto(input).flatMap((step) => effectOf(step, lineage)),
  };
}

export function differingFields(stored: Signature, now: Signature): string[] {
  const textOf = (value: Signature[string]): string => JSON.stringify(value ?? []);
  return Object.keys({ ...stored, ...now }).filter((field) => textOf(stored[field]) !== textOf(now[field]));
}

/** In words, if they differ. */
export function signatureDifference(stored: Signature, now: Signature): string | undefined {
  const field = differingFields(stored, now).at(0);
  if (field === undefined) return undefined;
  const [before, after] = [stored, now].map((signature) => signature[field]?.join(', ') || 'none');
  const [was, is] = field.endsWith('s') ? ['were', 'are'] : ['was', 'is'];
  return `its ${field} ${was} ${before} and ${is} now ${after}`;
}
