import { columnExpr, type Expr } from '../../expr/expression.js';
import { losesPadding } from '../../expr/key-marks.js';
import { keptColumns, layoutOf, type NamedColumn } from '../layout.js';
import type { PlanNode } from '../node.js';

/** How a description spells what it names. */
export interface Words {
  expr(expr: Expr): string;
  exprs(exprs: readonly Expr[]): string;
  columns(columns: readonly NamedColumn[]): string;
  duration(ms: number): string;
}

export interface Description {
  readonly title: string;
  readonly details?: readonly (string | false | undefined)[];
}

/** Of state that lives by `table.exec.state.ttl`. */
export function expiryOf({ ttlMs }: { readonly ttlMs?: number }, what: 'key' | 'row', words: Words): string | false {
  return ttlMs !== undefined && ttlMs < Infinity && `forgets a ${what} after: ${words.duration(ttlMs)}`;
}

/** The columns whose values a step holds in its state. */
export function keepsOf(columns: readonly NamedColumn[], words: Words): string {
  return `keeps: ${words.columns(columns)}`;
}

/** The signatures of format version 1 lack these two, and `upgrade.ts` goes by that. */
export const UNPADDED_NOTE = 'CHAR keys compare without their padding';

export const NANOSECOND_NOTE = ' to the nanosecond';

export function paddingOf(keys: readonly Expr[]): string | false {
  return keys.some(losesPadding) && UNPADDED_NOTE;
}

/** Those of the input's columns that the node gives, or reads from the rows that it keeps. */
export function keptOf(input: PlanNode, node: PlanNode, reads: readonly (Expr | undefined)[], words: Words): string {
  return words.exprs(keptColumns(input.output, layoutOf(node.output), reads).map(columnExpr));
}
