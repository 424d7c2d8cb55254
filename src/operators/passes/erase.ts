// What a step stores, as rows that can be looked at and removed. See docs/stored-format.md.
import type { Environment, Expr } from '../../expr/expression.js';
import { ALL_KEYS, type ByteString, toByteString } from '../../state/byte-string.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import type { Storage } from '../../state/storage.js';
import type { DataType, Field } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { keyPartOf } from '../aggregate/publisher.js';
import type { NamedColumn, Row } from '../layout.js';
import type { DimensionNode } from '../temporal-join/node.js';
import { copiedId } from './derivation.js';

/** A stored row. It gives each column as a text that is equal where the values are. */
export type Cells = (at: number) => string | null;

/** Whether a row stays. With no cells, it cannot be read. */
export type Sieve = (cells: Cells | undefined) => boolean;

export interface Holding {
  /** What it is, if that is not just the step's state. */
  readonly label?: string;
  readonly columns: readonly NamedColumn[];
  /** The ids of further columns that it holds in a form that cannot be read back. */
  readonly opaque: readonly number[];
  /** Removes the rows that do not stay, and says how many. */
  sift(stays: Sieve): Promise<number>;
}

export interface StepPlace {
  readonly storage: Storage;
  readonly env: Environment;
  readonly name: string;
  /** Of a temporal join: columns for its keys, if they are to be computed. */
  readonly keyColumns: readonly NamedColumn[];
  /** Removes the versions whose keys and stored columns do not stay, and says how many. */
  siftVersions(this: void, dimension: DimensionNode, stays: (row: Row) => boolean): Promise<number>;
}

export function textOf(value: Value | undefined, type: DataType): string | null {
  return textOfPart(keyPartOf(value ?? null, type));
}

export function textOfPart(part: unknown): string | null {
  if (part instanceof Uint8Array) return toByteString(part);
  return part === null ? null : String(part as string | number | bigint | boolean);
}

export function cellsOf(columns: readonly Field[], row: Row): Cells {
  return (at) => textOf(row[at], columns[at].type);
}

export function typesOf(columns: readonly { readonly type: DataType }[]): DataType[] {
  return columns.map(({ type }) => type);
}

/** A key that is computed gets an id that no column has. */
export function columnsOfKeys(exprs: readonly Expr[]): NamedColumn[] {
  return exprs.map((expr) => ({ id: copiedId(expr) ?? Number.NaN, name: '', type: expr.type }));
}

export async function siftMap(
  map: OrderedMap,
  stays: (key: ByteString, value: ByteString) => boolean,
  range = ALL_KEYS,
): Promise<number> {
  let count = 0;
  for (const cursor = map.cursor(range); await cursor.next(); ) {
    if (stays(cursor.key, cursor.value)) continue;
    map.delete(cursor.key);
    count++;
  }
  return count;
}
