import { createHash } from 'node:crypto';
import { unmarked } from '../../expr/key-marks.js';
import { formatExpression } from '../../expr/print.js';
import type { PlanNode } from '../../operators/node.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { formatType } from '../../types/data-type.js';
import type { SinkNode } from '../nodes.js';
import { mapInputs } from '../tree.js';

/** Makes joins against the same rows, by the same keys and rules, share one dimension, and names its store. */
export function shareDimensions(sinks: readonly SinkNode[]): SinkNode[] {
  const identities = new Map<unknown, number>();
  const shared = new Map<string, DimensionNode>();
  const stores = new Set<string>();

  const share = (node: PlanNode): PlanNode => {
    const changed = mapInputs(node, share);
    if (changed.kind !== 'temporal-join') return changed;
    const own = { ...changed.dimension, input: share(changed.dimension.input) };
    const signature = signatureOf(own, identities);
    const dimension = shared.get(signature) ?? { ...own, store: storeNameOf(own, stores) };
    shared.set(signature, dimension);
    return { ...changed, dimension };
  };
  return sinks.map((sink) => ({ ...sink, input: share(sink.input) }));
}

function ordinalIn(ordinals: Map<unknown, number>, value: unknown): number {
  const ordinal = ordinals.get(value) ?? ordinals.size;
  ordinals.set(value, ordinal);
  return ordinal;
}

/** Equal for dimensions that differ only in their column ids. */
function signatureOf(dimension: DimensionNode, identities: Map<unknown, number>): string {
  const ids = new Map<unknown, number>();
  return JSON.stringify(dimension, (key, value: unknown) => {
    if (key === 'span') return undefined;
    if (key === 'id') return ordinalIn(ids, value);
    if (key === 'connector' || key === 'dimension') return ordinalIn(identities, value);
    return typeof value === 'bigint' || typeof value === 'number' ? `${typeof value} ${value}` : value;
  });
}

/** The first dimension of a table has its name. A further one is named by what sets it apart, not by its position. */
function storeNameOf({ table, keys, time, rules }: DimensionNode, taken: Set<string>): string {
  let name = table;
  const shape = [...keys, ...(time ? [time] : [])].map(
    (expr) => `${formatExpression(unmarked(expr))} ${formatType(expr.type)}`,
  );
  for (let attempt = 0; taken.has(name); attempt++) {
    const hash = createHash('sha256').update(JSON.stringify([shape, rules.keepsTies, rules.currentOnly, attempt]));
    name = `${table}-${hash.digest('hex').slice(0, 6)}`;
  }
  taken.add(name);
  return name;
}
