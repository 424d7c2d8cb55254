// What the states of ORDER BY, OVER and top-N have in common.
import type { Expr } from '../../expr/expression.js';
import { formatExpression } from '../../expr/print.js';
import { type ByteString, toBytes } from '../../state/byte-string.js';
import { FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { decodeKey } from '../../state/rows/value-keys.js';
import { rowAt } from '../../types/batch.js';
import { formatOrderKey } from '../aggregate/aggregates.js';
import type { NamedColumn, Row } from '../layout.js';
import type { PlanNode } from '../node.js';
import { idsReadBy } from '../passes/derivation.js';
import { cellsOf, columnsOfKeys, type Holding, type Sieve, siftMap, type StepPlace, typesOf } from '../passes/erase.js';
import { EXPIRE_KEYS } from '../passes/growth.js';
import type { KeyedMaps } from '../passes/rescale.js';
import { listed, type Signature, spelled, type Spelling } from '../passes/signature.js';
import type { SortRules } from '../sort/sort.js';
import { EntryCodec, type Ordering, partitionOf } from './entries.js';

export function orderingSignatureOf({ partitionBy, orderBy }: Ordering, spelling: Spelling): Signature {
  return { key: spelled(spelling, ...partitionBy), order: orderBy.map((key) => formatOrderKey(key, spelling.spell)) };
}

export function releaseRulesOf({ release, best }: SortRules, spelling: Spelling): string[] {
  return listed({ due: typeof release === 'object' ? spelling.spell(release.time) : release, best });
}

export function partitionGrowth({ partitionBy }: Ordering, kept: 'row' | 'key', table: string): string {
  const keys = partitionBy.map((key) => formatExpression(key)).join(', ');
  return `OVER (${keys && `PARTITION BY ${keys} `}...) keeps every ${kept} of ${table}, which has no end, so its state grows for ever; add window_start and window_end to PARTITION BY, or ${EXPIRE_KEYS}`;
}

export function orderedRowsOf(
  { storage, env, name }: StepPlace,
  node: Ordering & { readonly input: PlanNode },
  kept: readonly NamedColumn[],
): Holding {
  const codec = new EntryCodec(node, node.input.output, kept, env);
  const partition = columnsOfKeys(node.partitionBy);
  const columns = [...partition, ...kept];
  const rowOf = (entry: ByteString): Row => [
    ...decodeKey(typesOf(partition), toBytes(partitionOf(entry)), true),
    ...rowAt(codec.decode([entry]), typesOf(kept), 0),
  ];
  return {
    columns,
    opaque: idsReadBy([...node.partitionBy, ...[...node.orderBy, ...node.ties].map(({ expr }) => expr)]),
    sift: (stays) => siftMap(storage.map(`${name}/rows`).raw, (entry) => stays(cellsOf(columns, rowOf(entry)))),
  };
}

/** It counts the entries of the first of `maps`. */
export function partitionsOf(
  { storage, name }: StepPlace,
  { partitionBy }: Ordering,
  maps: KeyedMaps,
  held: readonly Expr[],
): Holding {
  const columns = columnsOfKeys(partitionBy);
  async function sift(stays: Sieve): Promise<number> {
    const counts: number[] = [];
    for (const [map, times] of Object.entries(maps)) {
      const rowOf = (key: ByteString): Row =>
        decodeKey(typesOf(columns), toBytes(key.slice(times * FLOAT_BYTES)), true);
      counts.push(await siftMap(storage.map(`${name}/${map}`).raw, (key) => stays(cellsOf(columns, rowOf(key)))));
    }
    return counts[0];
  }
  return { columns, opaque: idsReadBy([...partitionBy, ...held]), sift };
}
