// What shapes the state of a step. Signatures are stored: see docs/stored-format.md.
import type { Expr } from '../../expr/expression.js';
import { keptColumns, layoutOf, type NamedColumn } from '../layout.js';
import type { PlanNode } from '../node.js';

/** Two steps can take up each other's state if these are equal. A field that is absent equals an empty list. */
export type Signature = { readonly [field: string]: readonly string[] | undefined };

/** Spells expressions by the fields of the sources that they come of, so that no table's name and no alias matters. */
export interface Spelling {
  text(expr: Expr): string;
  /** With its type. */
  spell(this: void, expr: Expr): string;
  spellColumns(columns: readonly NamedColumn[]): string[];
}

/** Those of the input's columns that the node gives, or reads from the rows that it keeps. */
export function spellKept(
  node: PlanNode,
  input: PlanNode,
  spelling: Spelling,
  reads: readonly (Expr | undefined)[] = [],
): string[] {
  return spelling.spellColumns(keptColumns(input.output, layoutOf(node.output), reads));
}

export function spelled(spelling: Spelling, ...exprs: readonly (Expr | undefined)[]): string[] {
  return exprs.flatMap((expr) => (expr ? spelling.spell(expr) : []));
}

/** The names of the settings that are on, and the others with their values. */
export function listed(settings: Readonly<Record<string, string | number | bigint | boolean | undefined>>): string[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    if (value === undefined || value === false || value === Infinity) return [];
    return value === true ? name : `${name} ${value}`;
  });
}
