import { compilePredicate } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import type { PackedKeys } from '../../state/rows/column-keys.js';
import { decodeRows } from '../../state/rows/row-codec.js';
import { type BatchMatches, matchAll, payloadsOf } from '../../state/versions/batch-lookup.js';
import { entryOrMiss, historyIn } from '../../state/versions/histories.js';
import { fallBack, looksForward, type MatchRule } from '../../state/versions/match-rule.js';
import { Miss } from '../../state/versions/miss-reasons.js';
import { type Batch, keepRows, withColumns } from '../../types/batch.js';
import { type Column, fillAtNulls } from '../../types/column.js';
import { OWN_ARRAYS, type Allocator } from '../../types/allocator.js';
import type { Layout, NamedColumn } from '../layout.js';
import { compileKeys } from './keys.js';
import { factColumn, type MatchFact } from './match-facts.js';
import type { MatchRules } from './rules.js';
import { boundsOf, type Candidates, TieBreaker } from './ties.js';
import type { Times } from './times.js';
import type { Versions } from './versions.js';

export interface MatchSpec {
  readonly keys: readonly Expr[];
  readonly versionColumns: readonly { readonly column: NamedColumn; readonly stored: number }[];
  readonly facts: readonly { readonly column: NamedColumn; readonly fact: MatchFact }[];
  readonly condition?: Expr;
  readonly rules: MatchRules;
}

/** What a join adds to an event. */
export function resultColumnsOf({ versionColumns, facts }: MatchSpec): NamedColumn[] {
  return [...versionColumns, ...facts].map(({ column }) => column);
}

/** `matched` is what is left after the condition too. The entries hold until the table next changes. */
export interface Matches extends BatchMatches {
  readonly packedKeys: PackedKeys;
  /** Their ids in the index. */
  readonly keys: Int32Array;
}

/** Finds each event's version, by what the table holds now. */
export class Matcher {
  readonly looksForward: boolean;
  readonly keysOf: (batch: Batch, times: Times, allocator?: Allocator) => PackedKeys;
  readonly #versions: Pick<Versions, 'table' | 'prunedUpTo'>;
  readonly #rules: MatchRules;
  readonly #passing: ((batch: Batch) => Int32Array) | undefined;
  readonly #ties: TieBreaker | undefined;
  readonly #facts: MatchSpec['facts'];
  readonly #stored: readonly number[];
  readonly #decodedKinds: readonly Column['kind'][];

  constructor(
    versions: Pick<Versions, 'table' | 'prunedUpTo' | 'storedKinds'>,
    spec: MatchSpec,
    input: Layout,
    env: Environment,
  ) {
    this.looksForward = looksForward(spec.rules);
    this.#versions = versions;
    this.#rules = spec.rules;
    this.keysOf = compileKeys(spec.keys, input, env);
    const { condition } = spec;
    const versionIds = spec.versionColumns.map(({ column }) => column.id);
    this.#passing = condition && compilePredicate(condition, [...input, ...versionIds], env);
    const bounds = condition && spec.rules.fallsBack ? boundsOf(condition, versionIds) : [];
    this.#ties = condition && bounds.length > 0 ? new TieBreaker(bounds, condition, input, versionIds, env) : undefined;
    this.#facts = spec.facts;
    this.#stored = spec.versionColumns.map(({ stored }) => stored);
    this.#decodedKinds = versions.storedKinds.slice(0, Math.max(-1, ...this.#stored) + 1);
  }

  /** The keys of events before the horizon are pruned first, so that `expired` does not depend on when a sweep came by. */
  async match(batch: Batch, times: Times, horizon: number, allocator = OWN_ARRAYS): Promise<Matches> {
    const { table, prunedUpTo = -Infinity } = this.#versions;
    const packed = this.keysOf(batch, times, allocator);
    const keys = await table.load(packed, false, allocator);
    table.settle();
    const keptFrom = Math.max(horizon, prunedUpTo);
    if (keptFrom > -Infinity) {
      for (let row = 0; row < keys.length; row++)
        if (keys[row] >= 0 && times.values[row] < keptFrom) table.prune(keys[row], keptFrom);
    }
    return this.matchLoaded(batch, packed, keys, times, allocator);
  }

  /** As `match`, given the keys and their ids in the settled index. A version that `isElsewhere` is given untested. */
  matchLoaded(
    batch: Batch,
    packed: PackedKeys,
    keys: Int32Array,
    times: Times,
    allocator: Allocator,
    rule: MatchRule = this.#rules,
    isElsewhere?: (row: number, entry: number) => boolean,
  ): Matches {
    const { table } = this.#versions;
    const found = matchAll(table.index, keys, times.values, times.fines, rule, allocator);
    const { nearest } = found;
    fillAtNulls(nearest, packed.nulls, Miss.nullKey);
    if (found.matched !== nearest) fillAtNulls(found.matched, packed.nulls, Miss.nullKey);
    if (this.#passing === undefined) return { packedKeys: packed, keys, ...found };
    const matched = found.matched.slice();
    this.#applyCondition(this.#passing, batch, keys, matched, isElsewhere);
    return { packedKeys: packed, keys, nearest, matched, payloads: payloadsOf(table.index, matched) };
  }

  /** The columns of `resultColumnsOf`, for each event. It takes ownership of `payloads`: do not read that afterwards. */
  resultOf({ keys, matched, payloads }: Matches, allocator?: Allocator): Column[] {
    const { index } = this.#versions.table;
    const facts = this.#facts.map(({ fact, column }) => factColumn(fact, column.type, index, keys, matched));
    return [...this.#columnsAt(payloads, allocator), ...facts];
  }

  #columnsAt(payloads: Uint32Array, allocator?: Allocator): Column[] {
    const arena = this.#versions.table.index.payloads;
    arena.prefetch(payloads, payloads.length);
    const columns = decodeRows(this.#decodedKinds, arena.bytes, payloads, allocator);
    return this.#stored.map((stored) => columns[stored]);
  }

  /** Tests all candidates at once, and again for those events that fall back to another version. */
  #applyCondition(
    passing: (batch: Batch) => Int32Array,
    batch: Batch,
    keys: Int32Array,
    matched: Int32Array,
    isElsewhere?: (row: number, entry: number) => boolean,
  ): void {
    const { index } = this.#versions.table;
    const testable = (rows: Int32Array): Int32Array =>
      isElsewhere ? rows.filter((row) => !isElsewhere(row, matched[row])) : rows;
    let rows = testable(rowsWithEntries(matched));
    while (rows.length > 0) {
      const passed = this.#test(
        passing,
        batch,
        rows,
        rows.map((row) => matched[row]),
      );
      let retried = 0;
      for (let at = 0; at < rows.length; at++) {
        if (passed[at] === 1) continue;
        const row = rows[at];
        matched[row] = this.#rules.fallsBack
          ? entryOrMiss(fallBack(historyIn(index, keys[row]), matched[row], this.#rules))
          : Miss.condition;
        if (matched[row] >= 0) rows[retried++] = row;
      }
      rows = testable(rows.subarray(0, retried));
    }
    const candidates: Candidates = {
      index,
      columnsOf: (entries) => this.#columnsAt(payloadsOf(index, entries)),
      test: (predicate, events, entries) => this.#test(predicate, batch, events, entries),
    };
    this.#ties?.choose(candidates, keys, matched);
  }

  /** 1 for each of these events that passes with its entry. */
  #test(predicate: (batch: Batch) => Int32Array, batch: Batch, rows: Int32Array, entries: Int32Array): Uint8Array {
    const events = keepRows(batch, rows);
    const versions = this.#columnsAt(payloadsOf(this.#versions.table.index, entries));
    const passed = new Uint8Array(rows.length);
    for (const at of predicate(withColumns(events, [...events.columns, ...versions]))) passed[at] = 1;
    return passed;
  }
}

export function rowsWithEntries(entries: Int32Array): Int32Array {
  const rows = new Int32Array(entries.length);
  let count = 0;
  for (let row = 0; row < entries.length; row++) if (entries[row] >= 0) rows[count++] = row;
  return rows.subarray(0, count);
}
