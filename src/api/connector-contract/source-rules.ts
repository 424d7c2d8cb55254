import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { shown } from '../../connectors/custom/guard.js';
import type { ColumnFilter, Source, SourceRequest, SplitReader } from '../../connectors/custom/types.js';
import type { Comparison } from '../../connectors/filters.js';
import { isNested } from '../../expr/cast.js';
import { fromJavaScript, type PlainRow } from '../../formats/objects.js';
import { compareValues } from '../../types/compare.js';
import type { Field } from '../../types/data-type.js';
import { UTC } from '../../types/time-zone.js';
import type { Json } from '../../types/value.js';
import { expectRows, missingFrom, type Rule, type Trial } from './trial.js';

const COMPARISONS: Readonly<Record<Comparison, (order: number) => boolean>> = {
  '=': (order) => order === 0,
  '<>': (order) => order !== 0,
  '<': (order) => order < 0,
  '<=': (order) => order <= 0,
  '>': (order) => order > 0,
  '>=': (order) => order >= 0,
};

/** How many of each column's values are tried in filters. */
const FILTERED_VALUES_MAX = 3;

/** A reader, driven as a run drives it. */
class Reading {
  readonly #trial: Trial;
  readonly #reader: SplitReader;
  readonly #columns: readonly string[];
  readonly #changes: boolean;

  private constructor(trial: Trial, reader: SplitReader, columns: readonly string[], changes: boolean) {
    this.#trial = trial;
    this.#reader = reader;
    this.#columns = columns;
    this.#changes = changes;
  }

  static async open(trial: Trial, hints: Partial<SourceRequest> = {}): Promise<Reading> {
    const { source, changes = false } = trial.connect();
    const request = { columns: trial.fields.map(({ name }) => name), filters: [], signal: trial.signal, ...hints };
    const reader = await trial.open((guard) => guard.openReader(source as Source, request));
    return new Reading(trial, reader, request.columns, changes);
  }

  /** Opens one, and closes it after `use`. */
  static async with<T>(
    trial: Trial,
    use: (reading: Reading) => Promise<T>,
    hints?: Partial<SourceRequest>,
  ): Promise<T> {
    const reading = await Reading.open(trial, hints);
    const result = await use(reading);
    await trial.close(reading.#reader);
    return result;
  }

  splits(): Promise<readonly string[]> {
    return this.#trial.guard.splitsOf(this.#reader);
  }

  async chunks(split: string, from: Json | undefined): Promise<{ rows: PlainRow[]; position: Json }[]> {
    const trial = this.#trial;
    const chunks = [];
    for await (const { rows, position } of trial.guard.chunksOf(this.#reader, split, from, this.#changes)) {
      chunks.push({ rows: trial.normalized(rows, this.#columns), position });
      // This lets the time limit end a read that goes on for ever.
      await setImmediate(undefined, { signal: trial.signal });
    }
    return chunks;
  }

  /** The rows after `positions`, which it moves. */
  async rest(positions = new Map<string, Json>()): Promise<PlainRow[]> {
    const rows: PlainRow[] = [];
    for (const split of await this.splits()) {
      for (const chunk of await this.chunks(split, positions.get(split))) {
        rows.push(...chunk.rows);
        positions.set(split, chunk.position);
      }
    }
    return rows;
  }
}

function readAll(trial: Trial, hints?: Partial<SourceRequest>): Promise<PlainRow[]> {
  return Reading.with(trial, (reading) => reading.rest(), hints);
}

function sourceRule(name: string, test: Rule['test']): Rule {
  return { name, appliesTo: ({ source }) => source !== undefined, test };
}

function passes(row: PlainRow, { name, type }: Field, { operator, value }: ColumnFilter): boolean {
  const [left, right] = [row[name], value].map((each) => fromJavaScript(each, type, UTC, name));
  return left !== null && COMPARISONS[operator](compareValues(type)(left, right));
}

export const SOURCE_RULES: readonly Rule[] = [
  sourceRule('a source gives each row once, and returns at its end', async (trial) => {
    await trial.add(trial.rows);
    expectRows('what was read', await readAll(trial), trial.rows);
  }),

  sourceRule('a new reader goes on exactly from any position', async (trial) => {
    for (const row of trial.rows) await trial.add([row]);
    const first = await Reading.open(trial);
    for (const split of await first.splits()) {
      const chunks = await first.chunks(split, undefined);
      for (const [done, from] of [undefined, ...chunks.map(({ position }) => position)].entries()) {
        const again = await Reading.with(trial, (reading) => reading.chunks(split, from));
        const [actual, expected] = [again, chunks.slice(done)].map((each) => each.flatMap(({ rows }) => rows));
        const subject = `a read of the split '${split}' from ${shown(from)}`;
        expectRows(subject, actual, expected);
        if (!isDeepStrictEqual(actual, expected)) throw new Error(`${subject} has its rows in another order`);
      }
    }
  }),

  sourceRule('a later run finds just the rows that were added', async (trial) => {
    const positions = new Map<string, Json>();
    for (const row of trial.rows) {
      await trial.add([row]);
      expectRows('what the later run read', await Reading.with(trial, (reading) => reading.rest(positions)), [row]);
    }
  }),

  {
    name: 'an open reader of an endless source finds the rows that are added',
    appliesTo: ({ source }) => source?.bounded === false,
    async test(trial) {
      const reading = await Reading.open(trial);
      const positions = new Map<string, Json>();
      expectRows('a read of the empty table', await reading.rest(positions), []);
      for (const row of trial.rows) {
        await trial.add([row]);
        expectRows('the next read', await reading.rest(positions), [row]);
      }
    },
  },

  sourceRule('splits keep their order, and new ones come last', async (trial) => {
    let before: readonly string[] = [];
    for (const row of trial.rows) {
      await trial.add([row]);
      const now = await Reading.with(trial, (reading) => reading.splits());
      const kept = before.filter((split) => now.includes(split));
      if (kept.some((split, at) => now[at] !== split))
        throw new Error(`the splits were ${shown(before)}, and then ${shown(now)}`);
      before = now;
    }
  }),

  sourceRule('a source gives all its rows, whichever columns are wanted', async (trial) => {
    await trial.add(trial.rows);
    for (const wanted of [undefined, ...trial.fields]) {
      // A run always reads the NOT NULL columns.
      const columns = trial.fields.filter((field) => field === wanted || field.notNull).map(({ name }) => name);
      const subject = `a read of the columns ${shown(columns)}`;
      expectRows(subject, await readAll(trial, { columns }), trial.normalized(trial.rows, columns));
    }
  }),

  {
    name: 'a filter leaves out no row that passes it',
    appliesTo: ({ source, changes }) => source !== undefined && !changes,
    async test(trial) {
      await trial.add(trial.rows);
      for (const field of trial.fields.filter(({ type }) => !isNested(type))) {
        const values = trial.rows.map((row) => row[field.name]).filter((value) => value !== null);
        for (const value of new Set(values.slice(0, FILTERED_VALUES_MAX))) {
          for (const operator of Object.keys(COMPARISONS) as Comparison[]) {
            const filter = { column: field.name, operator, value };
            const passing = trial.rows.filter((row) => passes(row, field, filter));
            const missing = missingFrom(await readAll(trial, { filters: [filter] }), passing);
            if (missing.length > 0)
              throw new Error(`a read where ${field.name} ${operator} ${shown(value)} lacks ${shown(missing)}`);
          }
        }
      }
    },
  },
];
