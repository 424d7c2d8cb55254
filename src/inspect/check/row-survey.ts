import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import type { Layout } from '../../operators/layout.js';
import { compileTimes, type Times } from '../../operators/temporal-join/times.js';
import { type Batch, RowKind } from '../../types/batch.js';
import { valueAt } from '../../types/column.js';
import { isMoment } from '../../types/data-type.js';
import { spellMoment } from '../why/history.js';
import { spellKey } from '../why/near-keys.js';
import { formatCount, spellDuration } from '../../runtime/words.js';
import type { Tally } from './findings.js';

export interface RowSurveySpec {
  readonly layout: Layout;
  readonly keys: readonly Expr[];
  readonly time: Expr | undefined;
  /** Rows that are further out of order than this are found. Undefined if their order means nothing. */
  readonly delayMs: number | undefined;
  /** Later times are far in the future. */
  readonly believableUpTo: number;
}

/** What can be seen of events or versions as they go by: NULL keys, times in the future, and disorder. */
export class RowSurvey {
  rows = 0;
  /** The furthest that a row is behind an earlier one of its file or partition. Undefined if the times are no clock's. */
  disorderMs: number | undefined;
  readonly #spec: RowSurveySpec;
  readonly #tally: Tally;
  readonly #keysOf: readonly ReturnType<typeof compileExpression>[];
  readonly #timesOf: (batch: Batch) => Times;
  readonly #newestIn = new Map<string, number>();

  constructor(spec: RowSurveySpec, tally: Tally, env: Environment) {
    const { keys, time, layout } = spec;
    this.#spec = spec;
    this.#tally = tally;
    this.#keysOf = keys.map((key) => compileExpression(key, layout, env));
    this.#timesOf = compileTimes(time, layout, env, 0);
    this.disorderMs = time !== undefined && isMoment(time.type) ? 0 : undefined;
  }

  add(batch: Batch, partition: string): void {
    const { keys, time, delayMs = Infinity, believableUpTo } = this.#spec;
    const types = keys.map(({ type }) => type);
    const columns = this.#keysOf.map((keysOf) => keysOf(batch));
    const { nulls, values, fines } = this.#timesOf(batch);
    let row = 0;
    const example = (): string => {
      const key = types.map((type, at) => valueAt(columns[at], type, row));
      const when =
        time && (nulls[row] === 1 ? 'NULL' : spellMoment({ time: values[row], fine: fines?.[row] ?? 0 }, time.type));
      const parts = [
        key.length > 0 && `key ${spellKey(key, types)}`,
        when && `at ${when}`,
        partition && `in ${partition}`,
      ];
      return parts.filter(Boolean).join(' ') || `row ${formatCount(this.rows)}`;
    };
    const isNullHere = (column: { readonly nulls: Uint8Array }): boolean => column.nulls[row] === 1;
    let newest = this.#newestIn.get(partition) ?? -Infinity;
    const exampleBehind = (): string => `${example()}, ${spellDuration(newest - values[row])} behind`;
    for (; row < batch.length; row++) {
      // The old image of an update has the time of the version before.
      if (batch.kinds?.[row] === RowKind.retract) continue;
      this.rows++;
      if (nulls[row] === 1 || columns.some(isNullHere)) this.#tally.add('null-key', example);
      if (nulls[row] === 1 || this.disorderMs === undefined) continue;
      if (values[row] > believableUpTo) {
        this.#tally.add('far-future', example);
        continue;
      }
      if (newest - values[row] > delayMs) this.#tally.add('disorder', exampleBehind);
      this.disorderMs = Math.max(this.disorderMs, newest - values[row]);
      newest = Math.max(newest, values[row]);
    }
    this.#newestIn.set(partition, newest);
  }
}
