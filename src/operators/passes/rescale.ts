import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import { type ByteString, toBytes } from '../../state/byte-string.js';
import { FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { decodeKey } from '../../state/rows/value-keys.js';
import type { Batch } from '../../types/batch.js';
import { valueAt } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { layoutOf, type NamedColumn } from '../layout.js';
import type { DimensionNode, TemporalJoinNode } from '../temporal-join/node.js';
import type { Dealer, Merge } from './dealer.js';

export type ValuePlacer = (values: readonly Value[], count: number) => number;

/** The new task of each row of a batch that is now in `task`. */
export type RowPlacer = (batch: Batch, task: number) => number[];

/** One step's part in a change of the number of tasks. The deployment says where each key belongs. */
export interface Rescaling {
  readonly dealer: Dealer;
  readonly env: Environment;
  /** Of the step's state. */
  readonly name: string;
  /** What its rows are hashed by: nothing if one task has all. Undefined if they stay in the task that reads them. */
  readonly keys: readonly Expr[] | undefined;
  hashOf(keys: readonly Expr[]): ValuePlacer;
  versionPlacerOf(dimension: DimensionNode): ValuePlacer;
  eventPlacerOf(join: TemporalJoinNode): RowPlacer;
  /** The value that a program's one stands for, or undefined if it is not of the type. */
  valueOf(plain: unknown, type: DataType): Value | undefined;
}

/** The maps whose keys end in the step's key, each with the number of times that come before that. */
export type KeyedMaps = Readonly<Record<string, number>>;

/** Deals the maps out, and merges each figure of the step's progress by its rule. */
export async function dealByKey(
  rescaling: Rescaling,
  maps: KeyedMaps,
  progress: readonly Merge[],
  decode = (keys: readonly Expr[], key: ByteString): readonly Value[] =>
    decodeKey(
      keys.map(({ type }) => type),
      toBytes(key),
      true,
    ),
): Promise<void> {
  const { dealer, name, keys } = rescaling;
  if (keys !== undefined) {
    const place = rescaling.hashOf(keys);
    for (const [map, times] of Object.entries(maps))
      await dealer.deal(`${name}/${map}`, (key, count) => place(decode(keys, key.slice(times * FLOAT_BYTES)), count));
  }
  await dealer.merge(`${name}/progress`, ...progress);
}

/** For a step that only the first task runs. */
export function stayInFirstTask(_: unknown, { dealer, name }: Pick<Rescaling, 'dealer' | 'name'>): Promise<void> {
  dealer.dealt.add(name);
  return Promise.resolve();
}

export function byKeys(
  keys: readonly Expr[],
  place: (values: readonly Value[]) => number,
  columns: readonly NamedColumn[],
  env: Environment,
): RowPlacer {
  const compiled = keys.map((key) => compileExpression(key, layoutOf(columns), env));
  return (batch) => {
    const evaluated = compiled.map((evaluate) => evaluate(batch));
    return Array.from({ length: batch.length }, (_, row) =>
      place(evaluated.map((column, at) => valueAt(column, keys[at].type, row))),
    );
  };
}
