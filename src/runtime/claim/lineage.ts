import { createHash } from 'node:crypto';
import type { Expr } from '../../expr/expression.js';
import { losesPadding } from '../../expr/key-marks.js';
import { formatExpression } from '../../expr/print.js';
import type { NamedColumn } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import type { Derivation } from '../../operators/passes/derivation.js';
import type { Spelling } from '../../operators/passes/signature.js';
import type { TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { ScanNode } from '../../plan/nodes.js';
import { definitionOf } from '../../plan/operators.js';
import { inputsOf } from '../../plan/tree.js';
import { formatType } from '../../types/data-type.js';
import { sourceIdOf } from '../state-names.js';

/** Nested views can double the length of an origin with each level. */
const ORIGIN_CHARS_MAX = 200;

export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/** Says how each column comes of the fields of the sources, in words that no table's name and no alias is part of. */
export class Lineage implements Spelling {
  readonly #origins = new Map<number, string>();
  readonly #fields = new Map<number, readonly string[]>();
  readonly #seen = new Set<PlanNode>();

  constructor(roots: readonly PlanNode[]) {
    for (const root of roots) this.#visit(root);
  }

  originOf({ id, name }: Pick<NamedColumn, 'id' | 'name'>): string {
    return this.#origins.get(id) ?? name;
  }

  /** The fields, as `SOURCE.FIELD`, of which the column is a mere copy. */
  fieldsOf({ id }: Pick<NamedColumn, 'id'>): readonly string[] | undefined {
    return this.#fields.get(id);
  }

  /** With its type. */
  readonly spell = (expr: Expr): string =>
    `${this.text(expr)} ${formatType(expr.type)}${losesPadding(expr) ? ' without padding' : ''}`;

  spellColumns(columns: readonly NamedColumn[]): string[] {
    return columns.map((column) => `${this.originOf(column)} ${formatType(column.type)}`);
  }

  text(expr: Expr): string {
    return formatExpression(expr, (column) => this.originOf(column));
  }

  #set({ id }: Pick<NamedColumn, 'id'>, origin: string, fields?: readonly string[]): void {
    if (this.#origins.has(id)) return;
    this.#origins.set(id, origin.length > ORIGIN_CHARS_MAX ? `#${digestOf(origin)}` : origin);
    if (fields !== undefined) this.#fields.set(id, fields);
  }

  #visit(node: PlanNode): void {
    if (this.#seen.has(node)) return;
    this.#seen.add(node);
    for (const input of inputsOf(node)) this.#visit(input);
    if (node.kind === 'scan') this.#noteFields(node);
    if (node.kind === 'temporal-join') this.#noteVersions(node);
    for (const derivation of definitionOf(node).derivations(node)) this.#note(derivation);
    // What is left is named by the step that makes it.
    for (const column of node.output) this.#set(column, `$${node.kind}`);
  }

  #noteFields(scan: ScanNode): void {
    const { output, wanted, metadata } = scan;
    output.forEach((column, at) => {
      if (at < wanted.length) this.#set(column, column.name, [`${sourceIdOf(scan)}.${column.name}`]);
      else this.#set(column, `METADATA '${metadata[at - wanted.length]}'`);
    });
  }

  #noteVersions({ dimension: { input, stored, store }, versionColumns }: TemporalJoinNode): void {
    this.#visit(input);
    for (const { column, stored: at } of versionColumns)
      this.#set(column, `${store}.${this.originOf(stored[at])}`, this.fieldsOf(stored[at]));
  }

  #note(derivation: Derivation): void {
    const { column } = derivation;
    if (derivation.kind === 'computed') {
      const { expr } = derivation;
      if (expr.kind === 'column') this.#set(column, this.originOf(expr), this.fieldsOf(expr));
      else this.#set(column, `(${this.text(expr)})`);
    } else if (derivation.kind === 'merged') {
      const fields = derivation.sources.map((each) => this.fieldsOf(each));
      const origins = [...new Set(derivation.sources.map((each) => this.originOf(each)))].sort();
      this.#set(column, origins.join(' | '), fields.every((each) => each !== undefined) ? fields.flat() : undefined);
    } else this.#set(column, derivation.origin(this));
  }
}
