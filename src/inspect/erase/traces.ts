// Follows a table's key, and the data that goes with it, through the columns of a plan.
import { type Expr, sameExpression } from '../../expr/expression.js';
import { layoutOf, type NamedColumn } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import { copiedId, type Derivation, idsReadBy } from '../../operators/passes/derivation.js';
import type { DimensionNode, TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { ScanNode } from '../../plan/nodes.js';
import { definitionOf } from '../../plan/operators.js';
import { sourcesOf } from '../../plan/tree.js';
import { upstreamOf } from '../../runtime/create-operator.js';
import { unreachable } from '../../types/errors.js';
import type { Part } from './versions.js';

/** The columns, by id, that tell of one key in a row. A row that joins a buyer and a seller has two traces. */
export interface Trace {
  /** For each part of the key, the columns that equal it. */
  readonly keys: readonly Set<number>[];
  /** The columns that are those of a version in `store`, with their places there. */
  readonly copies: Map<number, number>;
  readonly store?: string;
  /** The columns that are computed from any of these. */
  readonly derived: Set<number>;
  /** It has only what a join computes its key from. */
  readonly isKeySource?: boolean;
}

type Step = PlanNode | DimensionNode;

export function isIn({ keys, copies, derived }: Trace, id: number): boolean {
  return derived.has(id) || copies.has(id) || keys.some((ids) => ids.has(id));
}

export class Traces {
  /** Ids are unique in a plan, so one list serves all its steps. */
  readonly all: Trace[] = [];
  /** The stores that are erased, with where each has the key; undefined if it does not. */
  readonly #stores: ReadonlyMap<string, readonly Part[] | undefined>;
  readonly #partCount: number;
  /** For each table, what a reading of it starts with. Its ids are indexes into the table's fields. */
  readonly #ofTables: [table: string, trace: Trace][] = [];
  readonly #computedKeys = new Map<TemporalJoinNode, NamedColumn[]>();
  readonly #visited = new Set<Step>();

  constructor(steps: readonly Step[], stores: ReadonlyMap<string, readonly Part[] | undefined>, partCount: number) {
    this.#stores = stores;
    this.#partCount = partCount;
    const origins = new Origins(steps);
    for (const step of steps) {
      if (step.kind === 'dimension' && stores.has(step.store)) this.#startAtVersions(step, origins);
      if (step.kind === 'temporal-join') this.#startAtEvents(step, origins);
    }
    for (const step of steps) this.#visit(step);
  }

  /** Columns that stand for the values of the join's keys, if it looks the erased key up. */
  keyColumnsOf(join: TemporalJoinNode): readonly NamedColumn[] {
    return this.#computedKeys.get(join) ?? [];
  }

  #newTrace(more?: Partial<Trace>): Trace {
    const keys = Array.from({ length: this.#partCount }, () => new Set<number>());
    return { keys, copies: new Map(), derived: new Set(), ...more };
  }

  #keyIdsOf({ store, keys, stored }: DimensionNode): (number | undefined)[] {
    const parts = this.#stores.get(store) ?? [];
    return parts.map(({ isOfKey, index }) => (isOfKey ? copiedId(keys[index]) : stored[index].id));
  }

  /** The tables that the versions come from are about the key in every column, wherever they are read. */
  #startAtVersions(dimension: DimensionNode, origins: Origins): void {
    const keyed = origins.keysByTable(this.#keyIdsOf(dimension), this.#partCount);
    const tables = keyed.size > 0 ? keyed.keys() : sourcesOf(dimension.input).map(({ table }) => table);
    for (const table of tables) {
      const isKnown = this.#ofTables.some(([name, { derived }]) => name === table && derived.has(EVERY_FIELD));
      if (isKnown && !keyed.has(table)) continue;
      const keys = keyed.get(table) ?? this.#newTrace().keys;
      this.#ofTables.push([table, this.#newTrace({ keys, derived: new Set([EVERY_FIELD]) })]);
    }
  }

  /** The tables of the events hold the key, also before the join and apart from it. */
  #startAtEvents(join: TemporalJoinNode, origins: Origins): void {
    const exprs = this.#eventKeysOf(join);
    for (const [table, keys] of origins.keysByTable(exprs.map(copiedId), this.#partCount))
      this.#ofTables.push([table, this.#newTrace({ keys })]);
    for (const { table, field } of idsReadBy(exprs.filter((expr) => copiedId(expr) === undefined)).flatMap((id) =>
      origins.of(id),
    ))
      this.#ofTables.push([table, this.#newTrace({ derived: new Set([field]), isKeySource: true })]);
  }

  #eventKeysOf({ dimension, keys }: TemporalJoinNode): Expr[] {
    const parts = this.#stores.get(dimension.store) ?? [];
    return parts.every(({ isOfKey }) => isOfKey) ? parts.map(({ index }) => keys[index]) : [];
  }

  #visit(step: Step): void {
    if (this.#visited.has(step)) return;
    this.#visited.add(step);
    for (const input of upstreamOf(step)) this.#visit(input);
    if (step.kind === 'dimension') return;
    if (step.kind === 'scan') this.#read(step);
    if (step.kind === 'temporal-join') this.#join(step);
    for (const derivation of definitionOf(step).derivations(step)) this.#follow(derivation);
  }

  #follow(derivation: Derivation): void {
    const { id } = derivation.column;
    switch (derivation.kind) {
      case 'computed':
        return this.#assign(id, derivation.expr);
      case 'merged':
        return this.#unite(id, layoutOf(derivation.sources));
      case 'derived':
        for (const trace of this.#tracesIn(derivation.from)) trace.derived.add(id);
        return;
      case 'mixed':
        return this.#mix(id, derivation.from, derivation.partitionBy.map(copiedId));
      default:
        return unreachable(derivation);
    }
  }

  #read({ table, wanted, output }: ScanNode): void {
    const idsAt = (fields: ReadonlySet<number>): Set<number> =>
      new Set(wanted.flatMap((field, at) => (fields.has(field) || fields.has(EVERY_FIELD) ? output[at].id : [])));
    for (const [name, { keys, derived, isKeySource }] of this.#ofTables) {
      if (name === table)
        this.all.push(this.#newTrace({ keys: keys.map(idsAt), derived: idsAt(derived), isKeySource }));
    }
  }

  #assign(id: number, expr: Expr): void {
    const from = copiedId(expr);
    if (from === id) return;
    for (const trace of this.all) {
      const place = expr.kind === 'column' ? trace.copies.get(expr.id) : undefined;
      const parts = trace.keys.filter((ids) => from !== undefined && ids.has(from));
      for (const ids of parts) ids.add(id);
      if (place !== undefined) trace.copies.set(id, place);
      else if (parts.length === 0 && idsReadBy([expr]).some((each) => isIn(trace, each))) trace.derived.add(id);
    }
  }

  #tracesIn(exprs: readonly Expr[]): Trace[] {
    const ids = idsReadBy(exprs);
    return this.all.filter((trace) => ids.some((id) => isIn(trace, id)));
  }

  /** Unless each key has its own partition, a row gets values of other keys. */
  #mix(id: number, from: readonly Expr[], partition: readonly (number | undefined)[]): void {
    const traces = this.#tracesIn(from);
    const own = traces.filter(({ keys }) =>
      keys.every((ids) => partition.some((each) => each !== undefined && ids.has(each))),
    );
    for (const trace of own) trace.derived.add(id);
    if (own.length < traces.length) this.all.push(this.#newTrace({ derived: new Set([id]) }));
  }

  /** A column is the key only if it is in every branch. In another branch the same value may be a product's. */
  #unite(id: number, sources: readonly number[]): void {
    const isKey = (part: number): boolean =>
      sources.every((source) => this.all.some(({ keys }) => keys[part].has(source)));
    for (const trace of this.all.filter((each) => sources.some((source) => isIn(each, source)))) {
      const parts = trace.keys.filter((ids, part) => isKey(part) && sources.some((source) => ids.has(source)));
      for (const ids of parts.length > 0 ? parts : [trace.derived]) ids.add(id);
    }
  }

  #join(join: TemporalJoinNode): void {
    const { dimension, versionColumns } = join;
    const ownIds = (isTraced: (id: number) => boolean): Set<number> =>
      new Set(
        versionColumns.filter(({ stored }) => isTraced(dimension.stored[stored].id)).map(({ column }) => column.id),
      );
    if (!this.#stores.has(dimension.store)) {
      // Each join of a shared dimension finds a version of its own.
      for (const trace of this.all.slice()) {
        const isKey = (id: number): boolean => trace.keys.some((ids) => ids.has(id));
        const keys = trace.keys.map((ids) => ownIds((id) => ids.has(id)));
        this.all.push(this.#newTrace({ keys, derived: ownIds((id) => isIn(trace, id) && !isKey(id)) }));
      }
      return;
    }
    const copies = new Map(versionColumns.map(({ column, stored }) => [column.id, stored]));
    const trace = this.#newTrace({ copies, store: dimension.store });
    this.all.push(trace);
    for (const [part, keyId] of this.#keyIdsOf(dimension).entries())
      for (const id of ownIds((each) => each === keyId)) trace.keys[part].add(id);
    const exprs = this.#eventKeysOf(join);
    if (exprs.length === 0) return;
    // No column of a plan has a negative id.
    const first = -1 - [...this.#computedKeys.values()].flat().length;
    const columns = join.keys.map(({ type }, at) => ({ id: first - at, name: '', type }));
    this.#computedKeys.set(join, columns);
    for (const [part, expr] of exprs.entries()) {
      trace.keys[part].add(columns[join.keys.findIndex((key) => sameExpression(key, expr))].id);
      const id = copiedId(expr);
      if (id !== undefined) trace.keys[part].add(id);
    }
  }
}

const EVERY_FIELD = -1;

/** Follows columns back to the fields of tables that they are copies of. */
class Origins {
  readonly #sources = new Map<number, number[]>();
  readonly #fields = new Map<number, { readonly table: string; readonly field: number }>();

  constructor(steps: readonly Step[]) {
    const note = (id: number, sources: readonly (number | undefined)[]): void => {
      const others = sources.filter((source) => source !== undefined).filter((source) => source !== id);
      if (others.length > 0) this.#sources.set(id, others);
    };
    for (const step of steps) {
      for (const made of step.kind === 'dimension' ? [] : definitionOf(step).derivations(step)) {
        if (made.kind === 'computed') note(made.column.id, [copiedId(made.expr)]);
        if (made.kind === 'merged') note(made.column.id, layoutOf(made.sources));
      }
      if (step.kind === 'scan')
        step.wanted.forEach((field, at) => this.#fields.set(step.output[at].id, { table: step.table, field }));
    }
  }

  of(id: number): { readonly table: string; readonly field: number }[] {
    const field = this.#fields.get(id);
    return field ? [field] : (this.#sources.get(id) ?? []).flatMap((source) => this.of(source));
  }

  /** The tables that have every part of a key, each with the fields that are those parts. */
  keysByTable(ids: readonly (number | undefined)[], partCount: number): Map<string, Set<number>[]> {
    const found = ids.map((id) => (id === undefined ? [] : this.of(id)));
    const keysOf = (table: string): Set<number>[] =>
      found.map((origins) => new Set(origins.filter((each) => each.table === table).map(({ field }) => field)));
    const tables = found.length === partCount ? found[0].map(({ table }) => [table, keysOf(table)] as const) : [];
    return new Map(tables.filter(([, keys]) => keys.every(({ size }) => size > 0)));
  }
}
