import { columnIdsOf } from '../../expr/expression.js';
import { layoutOf } from '../../operators/layout.js';
import type { OperatorContext } from '../../operators/operator.js';
import { inTurns } from '../../operators/rows/partitioned-join.js';
import { Dimension } from '../../operators/temporal-join/dimension.js';
import { keyFieldsOf, keyValuesOf } from '../../operators/temporal-join/keys.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { toByteString } from '../../state/byte-string.js';
import { MemoryBudget, type MemoryLimits } from '../../state/memory/budget.js';
import { memoryStorage, type Storage } from '../../state/storage.js';
import { NewVersion, type VersionIndex } from '../../state/versions/version-index.js';
import type { Batch } from '../../types/batch.js';
import type { Moment } from '../queries/times.js';
import { spellDistance, spellMoment, spellStoredRow } from '../why/history.js';
import { spellKey } from '../why/near-keys.js';
import { shortened } from '../../runtime/words.js';
import type { Tally } from './findings.js';

const ROW_CHARS_MAX = 100;

function compare(a: Moment, b: Moment): number {
  return a.time === b.time ? a.fine - b.fine : a.time - b.time;
}

/** What shows only when a key's versions are side by side. They are kept by the join's own operator, ties and all. */
export class VersionSurvey {
  readonly #node: DimensionNode;
  readonly #storage: Storage = memoryStorage();
  readonly #dimension: Dimension;
  /** Whether the join is meant to choose among rows of equal time, so that they are no finding. */
  readonly #expectsTies: boolean;

  constructor(node: DimensionNode, env: OperatorContext['env'], memory: MemoryLimits) {
    // A row that comes again with an end, as when it is closed, has no other values.
    const ending = node.end ? columnIdsOf(node.end) : new Set<number>();
    const stored = node.stored.filter(({ id }) => !ending.has(id));
    this.#expectsTies = node.rules.keepsTies;
    this.#node = { ...node, stored, rules: { ...node.rules, keepsTies: true, currentOnly: false } };
    const context: OperatorContext = {
      streaming: false,
      env,
      storage: this.#storage,
      memory: new MemoryBudget(memory),
      now: () => env.now(),
      believableUpTo: () => Infinity,
      count() {},
    };
    const nowhere = { push: () => Promise.resolve(), advance: () => Promise.resolve() };
    this.#dimension = new Dimension(nowhere, context, { ...this.#node, name: node.store }, layoutOf(node.input.output));
  }

  add(batch: Batch): Promise<void> {
    return this.#dimension.push(0, batch);
  }

  /** Returns the number of keys, and frees its spill files. */
  async finish(tally: Tally): Promise<number> {
    try {
      return await this.#surveyTable(tally);
    } finally {
      await this.#storage.close();
    }
  }

  async #surveyTable(tally: Tally): Promise<number> {
    const { table, partitioned } = this.#dimension;
    if (partitioned === undefined) {
      table.settle();
      return this.#surveyKeys(table.index, tally);
    }
    partitioned.keepKeysWhole();
    await inTurns(partitioned.seal());
    let keyCount = 0;
    for (const partition of partitioned.partitions.logs.keys()) {
      partitioned.load(partition);
      keyCount += this.#surveyKeys(partitioned.table.index, tally);
    }
    return keyCount;
  }

  #surveyKeys(index: VersionIndex, tally: Tally): number {
    for (let key = 0; key < index.keys.size; key++) this.#surveyKey(index, key, tally);
    return index.keys.size;
  }

  #surveyKey(index: VersionIndex, key: number, tally: Tally): void {
    const { entries } = index;
    const { keys, time } = this.#node;
    if (time === undefined) return;
    const types = keys.map(({ type }) => type);
    const about = (text: string): string =>
      types.length === 0
        ? text
        : `key ${spellKey(keyValuesOf(keyFieldsOf(keys), toByteString(index.keys.keyOf(key))), types)}: ${text}`;
    const spell = (moment: Moment): string => (moment.time === Infinity ? 'no end' : spellMoment(moment, time.type));
    const last = index.firstOf(key) + index.countOf(key) - 1;
    /** The furthest that the rows so far reach. */
    let covered: Moment | undefined;
    for (let first = index.firstOf(key), entry = first; entry <= last; first = ++entry) {
      while (entry < last && entries.sameStart(entry, entry + 1)) entry++;
      const start = { time: entries.time(entry), fine: entries.fine(entry) };
      const loser = this.#expectsTies ? undefined : firstUnlike(index, first, entry);
      if (loser !== undefined)
        tally.add('equal-times', () =>
          about(`at ${spell(start)}, (${this.#row(index, entry)}) wins over (${this.#row(index, loser)})`),
        );
      if (!index.shape.hasEnds || entries.isDelete(entry)) continue;

      const end = { time: entries.end(entry), fine: entries.endFine(entry) };
      if (compare(end, start) < 0) tally.add('end-before-start', () => about(`from ${spell(start)} to ${spell(end)}`));
      if (compare(end, start) <= 0) continue;
      const before = covered ?? start;
      if (compare(before, start) > 0) {
        const earlier = (): string => (before.time === Infinity ? 'has no end' : `ends at ${spell(before)}`);
        tally.add('overlap', () => about(`a row starts at ${spell(start)}, and an earlier one ${earlier()}`));
      } else if (compare(before, start) < 0) {
        tally.add('gap', () =>
          about(`${spellDistance(before, start, time.type)}, from ${spell(before)} to ${spell(start)}`),
        );
      }
      covered = compare(before, end) > 0 ? before : end;
    }
  }

  #row(index: VersionIndex, entry: number): string {
    if (index.entries.isDelete(entry)) return 'a delete';
    return shortened(spellStoredRow(this.#node.stored, payloadOf(index, entry)), ROW_CHARS_MAX);
  }
}

/** Of the entries from `first` on, one that differs from the last. */
function firstUnlike(index: VersionIndex, first: number, last: number): number | undefined {
  const { entries } = index;
  for (let entry = first; entry < last; entry++) {
    const isAlike =
      entries.isDelete(entry) === entries.isDelete(last) && payloadOf(index, entry).equals(payloadOf(index, last));
    if (!isAlike) return entry;
  }
  return undefined;
}

function payloadOf(index: VersionIndex, entry: number): Buffer {
  const { payload, payloadStart, payloadEnd } = index.read(entry, new NewVersion());
  return payload.subarray(payloadStart, payloadEnd);
}
