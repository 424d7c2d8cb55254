import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import { hasMark, NULL_SAFE, UNPADDED, unmarked, withoutPadding } from '../../expr/key-marks.js';
import { formatExpression } from '../../expr/print.js';
import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { encodeKeys, type PackedKeys } from '../../state/rows/column-keys.js';
import { decodeKey, encodeKey } from '../../state/rows/value-keys.js';
import type { Batch } from '../../types/batch.js';
import { fillAtNulls } from '../../types/column.js';
import type { Field } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import type { Allocator } from '../../types/allocator.js';
import type { Value } from '../../types/value.js';
import type { Layout } from '../layout.js';
import type { Times } from './times.js';

/** A part of a versioned table's key, named by its expression. */
export interface KeyField extends Field {
  /** It is joined by `IS NOT DISTINCT FROM`. */
  readonly matchesNull?: boolean;
  /** It is joined as a `CHAR(n)`, and so stored without the spaces at its end. */
  readonly unpadded?: boolean;
}

export function keyFieldsOf(exprs: readonly Expr[]): KeyField[] {
  return exprs.map((expr) => ({
    name: formatExpression(unmarked(expr)),
    type: expr.type,
    ...(hasMark(expr, NULL_SAFE) && { matchesNull: true }),
    ...(hasMark(expr, UNPADDED) && { unpadded: true }),
  }));
}

function nullableOf(fields: readonly KeyField[]): boolean[] {
  return fields.map(({ matchesNull }) => matchesNull === true);
}

/** A key, or its first parts, as it is stored. Undefined if it has a NULL that matches nothing. */
export function storedKeyOf(fields: readonly KeyField[], values: readonly Value[]): ByteString | undefined {
  if (values.some((value, at) => value === null && !fields[at].matchesNull)) return undefined;
  const parts = values.map((value, at) => (fields[at].unpadded && value ? withoutPadding(value as string) : value));
  return toByteString(
    encodeKey(
      fields.map(({ type }) => type),
      parts,
      nullableOf(fields),
    ),
  );
}

export function keyValuesOf(fields: readonly KeyField[], stored: ByteString): Value[] {
  return decodeKey(
    fields.map(({ type }) => type),
    toBytes(stored),
    nullableOf(fields),
  );
}

/** A row has no key if its time is NULL, or a part of its key in which NULL matches nothing. */
export function compileKeys(
  exprs: readonly Expr[],
  layout: Layout,
  env: Environment,
): (batch: Batch, times: Times, allocator?: Allocator) => PackedKeys {
  const types = exprs.map((expr) => expr.type);
  const nullable = nullableOf(keyFieldsOf(exprs));
  const compiled = exprs.map((expr) => compileExpression(expr, layout, env));
  return (batch, times, allocator) => {
    const columns = compiled.map((evaluate) => evaluate(batch));
    const keys = encodeKeys(types, columns, batch.length, nullable, allocator);
    fillAtNulls(keys.nulls, times.nulls, 1);
    return keys;
  };
}

/** Stops at an event whose key has a NULL that matches NULL, for a table that has lost the versions of such keys. */
export function refusingNullKeys(
  exprs: readonly Expr[],
  layout: Layout,
  env: Environment,
  table: string,
): (batch: Batch) => void {
  const parts = exprs.filter((expr) => hasMark(expr, NULL_SAFE)).map((expr) => compileExpression(expr, layout, env));
  return (batch) => {
    if (!parts.some((evaluate) => evaluate(batch).nulls.subarray(0, batch.length).includes(1))) return;
    throw new AsofError(
      'state',
      `an event has a NULL key, and the release that stored ${table} kept no versions of such keys; run once with --rebuild ${table} to read that table again, or on Kafka write = for IS NOT DISTINCT FROM`,
    );
  };
}
