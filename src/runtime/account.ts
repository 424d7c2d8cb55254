import type { RejectedRecord } from '../connectors/connector.js';
import type { Expr } from '../expr/expression.js';
import { plainJson } from '../operators/aggregate/plain-json.js';
import { byReason } from '../operators/temporal-join/join-counts.js';
import { keyFieldsOf, keyValuesOf } from '../operators/temporal-join/keys.js';
import type { ByteString } from '../state/byte-string.js';
import { assert } from '../types/errors.js';
import type { Json } from '../types/value.js';
import type { Feed } from './feed.js';
import type { StepFigures } from './figures.js';
import type { NamedNode } from './state-names.js';
import type { JoinStats, SourceStats } from './stats.js';

/** The figures of a run that no one operator holds. */
export class Account {
  readonly counters = new Map<string, number>();
  readonly #rejected = new Map<string, number>();
  readonly #lastPlaces = new Map<string, number>();

  get rejected(): number {
    return [...this.#rejected.values()].reduce((sum, count) => sum + count, 0);
  }

  count(name: string, amount: number): void {
    if (amount !== 0) this.counters.set(name, (this.counters.get(name) ?? 0) + amount);
  }

  /** Whether the record is new. A table that the plan reads twice meets each of its bad records twice. */
  isFirstSight(table: string, { origin, line, column }: RejectedRecord): boolean {
    const key = JSON.stringify([table, origin]);
    const place = line + column / 2 ** 25;
    if (place <= (this.#lastPlaces.get(key) ?? -Infinity)) return false;
    this.#lastPlaces.set(key, place);
    return true;
  }

  countRejected(table: string): void {
    this.#rejected.set(table, (this.#rejected.get(table) ?? 0) + 1);
  }

  sourceStats(feeds: readonly Feed[]): SourceStats[] {
    const byTable = new Map<string, SourceStats>();
    for (const { table, rows, progress } of feeds) {
      if (table === undefined || rows < (byTable.get(table)?.rows ?? 0)) continue;
      byTable.set(table, { table, rows, rejected: this.#rejected.get(table) ?? 0, futureRows: progress.futureRows });
    }
    return [...byTable.values()];
  }
}

export function keyAsJson(key: ByteString, exprs: readonly Expr[]): Json {
  const types = exprs.map(({ type }) => type);
  const parts = keyValuesOf(keyFieldsOf(exprs), key).map((value, index) => plainJson(value, types[index]));
  return parts.length === 1 ? parts[0] : parts;
}

export function joinStatsOf(nodes: Iterable<NamedNode>, figuresOf: (node: NamedNode) => StepFigures): JoinStats[] {
  return [...nodes].flatMap((node) => {
    if (node.kind !== 'temporal-join') return [];
    const { join, waitingRows } = figuresOf(node);
    const { table } = figuresOf(node.dimension);
    assert(join !== undefined && table !== undefined, 'a join and its table have figures');
    const { versions, stateBytes, lateVersions, unusableVersions } = table;
    return {
      table: node.dimension.table,
      alias: node.alias,
      matched: join.outcomes[0],
      unmatched: byReason(join, (outcome) => join.outcomes[outcome]),
      sampleKeys: byReason(join, (outcome) => join.sampleKeys[outcome].map((key) => keyAsJson(key, node.keys))),
      lateEvents: join.lateEvents,
      lateVersions,
      releasedByWait: join.releasedByWait,
      corrected: join.corrected,
      waiting: waitingRows,
      versions,
      stateBytes,
      unusableVersions,
    };
  });
}
