import { createHash } from 'node:crypto';
import type { Expr } from '../../expr/expression.js';
import { losesPadding } from '../../expr/key-marks.js';
import { formatExpression } from '../../expr/print.js';
import { formatAggregate } from '../../operators/aggregate/aggregates.js';
import type { NamedColumn } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import type { OverFunction } from '../../operators/order/over-rules.js';
import { formatType } from '../../types/data-type.js';
import { exchangeOf, feedersOf, sourceIdOf } from './flow.js';

/** Nested views can double the length of an origin with each level. */
const ORIGIN_CHARS_MAX = 200;
const BOUNDS = ['window_start', 'window_end', 'window_time'];

export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}

/** Says how each column comes of the fields of the sources, in words that no table's name and no alias is part of. */
export class Lineage {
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
    `${this.#text(expr)} ${formatType(expr.type)}${losesPadding(expr) ? ' without padding' : ''}`;

  spellColumns(columns: readonly NamedColumn[]): string[] {
    return columns.map((column) => `${this.originOf(column)} ${formatType(column.type)}`);
  }

  spellFunction(call: OverFunction): string {
    if (call.kind === 'aggregate') return formatAggregate(call.call, this.spell);
    if (call.kind === 'shift') return `SHIFT(${this.spell(call.value)}, ${call.offset}, ${this.spell(call.fallback)})`;
    return call.kind === 'tile' ? `NTILE(${call.count})` : `${call.name}()`;
  }

  #text(expr: Expr): string {
    return formatExpression(expr, (column) => this.originOf(column));
  }

  #set({ id }: Pick<NamedColumn, 'id'>, origin: string, fields?: readonly string[]): void {
    if (this.#origins.has(id)) return;
    this.#origins.set(id, origin.length > ORIGIN_CHARS_MAX ? `#${digestOf(origin)}` : origin);
    if (fields !== undefined) this.#fields.set(id, fields);
  }

  #compute(column: NamedColumn, expr: Expr): void {
    if (expr.kind === 'column') this.#set(column, this.originOf(expr), this.fieldsOf(expr));
    else this.#set(column, `(${this.#text(expr)})`);
  }

  #visit(node: PlanNode): void {
    if (this.#seen.has(node)) return;
    this.#seen.add(node);
    for (const input of feedersOf(node)) this.#visit(input);
    this.#noteMadeBy(node);
    // What is left is named by the step that makes it, or is a processor's own.
    for (const column of node.output) this.#set(column, node.kind === 'process' ? column.name : `$${node.kind}`);
  }

  #noteMadeBy(node: PlanNode): void {
    if (node.kind === 'scan' && !exchangeOf(node)) {
      node.output.forEach((column, at) => {
        if (at < node.wanted.length) this.#set(column, column.name, [`${sourceIdOf(node)}.${column.name}`]);
        else this.#set(column, `METADATA '${node.metadata[at - node.wanted.length]}'`);
      });
    } else if (node.kind === 'values') {
      node.output.forEach((column, at) => this.#set(column, `VALUES[${at + 1}]`));
    } else if (node.kind === 'project') {
      node.output.forEach((column, at) => this.#compute(column, node.exprs[at]));
    } else if (node.kind === 'union') {
      node.output.forEach((column, at) => {
        const branches = node.inputs.map(({ output }) => output[at]);
        const fields = branches.map((each) => this.fieldsOf(each));
        const origins = [...new Set(branches.map((each) => this.originOf(each)))].sort();
        this.#set(column, origins.join(' | '), fields.every((each) => each !== undefined) ? fields.flat() : undefined);
      });
    } else if (node.kind === 'unnest') {
      node.elements.forEach((column, at) => this.#set(column, `UNNEST(${this.#text(node.collection)})[${at + 1}]`));
    } else if (node.kind === 'window') {
      node.made.forEach((column, at) => this.#set(column, `${BOUNDS[at]}(${this.#text(node.time.expr)})`));
    } else if (node.kind === 'aggregate') {
      for (const { column, expr } of node.keys) this.#compute(column, expr);
      for (const { column, call } of node.calls) this.#set(column, formatAggregate(call, this.spell));
      const { start, end, time } = node.window ?? {};
      [start, end, time].forEach((column, at) => column && this.#set(column, BOUNDS[at]));
    } else if (node.kind === 'over') {
      for (const call of node.calls) this.#set(call.column, this.spellFunction(call));
    } else if (node.kind === 'temporal-join') {
      const { input, stored, store } = node.dimension;
      this.#visit(input);
      for (const { column, stored: at } of node.versionColumns)
        this.#set(column, `${store}.${this.originOf(stored[at])}`, this.fieldsOf(stored[at]));
      for (const { column, fact } of node.facts) this.#set(column, `${fact}(${store})`);
    }
  }
}
