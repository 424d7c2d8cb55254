import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import { rowsByPartition, tasksOfKeys } from '../../operators/exchange/partition.js';
import type { Layout } from '../../operators/layout.js';
import { type Batch, rowRange, takeRows } from '../../types/batch.js';
import type { Column } from '../../types/column.js';
import type { DataType } from '../../types/data-type.js';
import { failuresOf } from '../../types/row-failures.js';

/** So many that few of a batch's keys share one. */
const BUCKET_COUNT = 2 ** 30;

/** Divides the rows of a batch by their keys. */
export class KeySplitter {
  readonly #types: readonly DataType[];
  readonly #keysOf: (batch: Batch) => Column[];

  constructor(keys: readonly Expr[], input: Layout, env: Environment) {
    const compiled = keys.map((key) => compileExpression(key, input, env));
    this.#types = keys.map(({ type }) => type);
    this.#keysOf = (batch) => compiled.map((evaluate) => evaluate(batch));
  }

  /** The rows of each task, in their order. */
  split(batch: Batch, taskCount: number): Int32Array[] {
    return rowsByPartition(this.#tasksOf(batch, taskCount), taskCount).map((rows) => rows.slice());
  }

  keyCountOf(batch: Batch): number {
    return new Set(this.#tasksOf(batch, BUCKET_COUNT)).size;
  }

  /** A row whose key cannot be computed goes to the first task, where it fails as it would have here. */
  #tasksOf(batch: Batch, taskCount: number): Int32Array {
    try {
      return tasksOfKeys(this.#types, this.#keysOf(batch), batch.length, taskCount);
    } catch (error) {
      const failed = new Set(failuresOf(batch, this.#keysOf, error).map(({ row }) => row));
      const rest = rowRange(0, batch.length).filter((row) => !failed.has(row));
      const tasks = new Int32Array(batch.length);
      this.#tasksOf(takeRows(batch, rest), taskCount).forEach((task, at) => (tasks[rest[at]] = task));
      return tasks;
    }
  }
}
