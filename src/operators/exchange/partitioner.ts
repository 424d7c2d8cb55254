import { compileExpression, compilePredicate } from '../../expr/compile.js';
import type { Environment } from '../../expr/expression.js';
import { type Batch, rowRange } from '../../types/batch.js';
import { layoutOf } from '../layout.js';
import type { ExchangeNode } from './node.js';
import { rowsByPartition, tasksOfKeys } from './partition.js';

/** For each task, the rows of a batch that go to it, in ascending order. It throws if a key cannot be computed. */
export type Partitioner = (batch: Batch) => Int32Array[];

/** Where the distribution leaves the choice to the transport, all rows go to the first task. */
export function compilePartitioner(
  { distribution, output }: ExchangeNode,
  env: Environment,
  taskCount: number,
): Partitioner {
  if (distribution.kind !== 'hash')
    return ({ length }) => Array.from({ length: taskCount }, (_, task) => rowRange(0, task === 0 ? length : 0));
  const { keys, everywhere } = distribution;
  const layout = layoutOf(output);
  const types = keys.map(({ type }) => type);
  const keyColumns = keys.map((key) => compileExpression(key, layout, env));
  const rowsForAll = everywhere && compilePredicate(everywhere, layout, env);
  return (batch) => {
    const columns = keyColumns.map((columnOf) => columnOf(batch));
    const tasks = tasksOfKeys(types, columns, batch.length, taskCount);
    const forAll = rowsForAll?.(batch) ?? [];
    for (const row of forAll) tasks[row] = -1;
    const shares = rowsByPartition(tasks, taskCount);
    return forAll.length === 0 ? shares : shares.map((own) => Int32Array.from([...own, ...forAll]).sort());
  };
}
