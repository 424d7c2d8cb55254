import { compileExpression } from '../../../expr/compile.js';
import type { Environment, Expr } from '../../../expr/expression.js';
import { layoutOf, type NamedColumn } from '../../../operators/layout.js';
import { Memo } from '../../../operators/memo.js';
import { NO_PROGRESS } from '../../../operators/progress.js';
import { packTexts, unpackRows } from '../../../operators/rows/byte-strings.js';
import { JoinedEvents } from '../../../operators/temporal-join/joined-events.js';
import { compileTimes } from '../../../operators/temporal-join/times.js';
import { WaitingEvents, waitingMapOf } from '../../../operators/temporal-join/waiting-events.js';
import { FLOAT_BYTES } from '../../../state/codecs/ordered-bytes.js';
import { decodeKey } from '../../../state/rows/value-keys.js';
import { toBytes } from '../../../state/byte-string.js';
import { type Batch, rowRange, takeRows } from '../../../types/batch.js';
import { valueAt } from '../../../types/column.js';
import { DOUBLE } from '../../../types/data-type.js';
import type { Value } from '../../../types/value.js';
import { type Dealer, greatest, least } from './dealer.js';

export type ValuePlacer = (values: readonly Value[], count: number) => number;

/** The new task of each row of a batch that is now in `task`. */
export type RowPlacer = (batch: Batch, task: number) => number[];

export function byKeys(
  keys: readonly Expr[],
  place: (values: readonly Value[]) => number,
  columns: readonly NamedColumn[],
  env: Environment,
): RowPlacer {
  const compiled = keys.map((key) => compileExpression(key, layoutOf(columns), env));
  return (batch) => {
    const evaluated = compiled.map((evaluate) => evaluate(batch));
    return Array.from({ length: batch.length }, (_, row) =>
      place(evaluated.map((column, at) => valueAt(column, keys[at].type, row))),
    );
  };
}

export interface EventsToDeal {
  readonly name: string;
  readonly columns: readonly NamedColumn[];
  readonly place: RowPlacer;
  readonly env: Environment;
}

export async function dealWaiting(dealer: Dealer, { name, columns, place, env }: EventsToDeal): Promise<void> {
  const map = waitingMapOf(name);
  dealer.dealt.add(map);
  const timesOf = compileTimes(undefined, [], env, 0);
  const all = dealer.storages.map((storage) => new WaitingEvents(columns, timesOf, storage.map(map)));
  for (const waiting of all) await waiting.restore(0, name);
  for (const [task, groups] of all.map((waiting) => [...waiting.groups()]).entries()) {
    for (const group of groups) {
      const targets = place(group.batch, task);
      const rowsOf = (target: number): Int32Array => rowRange(0, targets.length).filter((at) => targets[at] === target);
      for (const target of new Set(targets)) {
        if (target === task) continue;
        const moved = all[target].groupOf(takeRows(group.batch, rowsOf(target)));
        all[target].add(moved, 0, { ...NO_PROGRESS, watermark: group.watermark });
      }
      all[task].keep(group, rowsOf(task));
    }
  }
  for (const waiting of all) waiting.snapshot();
}

/** The events that are kept for corrections. Those that move get new numbers, as each task has counted its own. */
export async function dealJoined(dealer: Dealer, { name, columns, place }: EventsToDeal): Promise<void> {
  dealer.dealt.add(`${name}/joined`).add(`${name}/joined-by-time`);
  const figures = await dealer.merge(`${name}/corrections`, least, greatest, greatest);
  if (figures === undefined) return;
  const firstNewId = figures[2] as number;
  let nextId = firstNewId;
  const all = dealer.storages.map((storage) => new JoinedEvents(storage, name));
  for (const [task, events] of all.slice(0, dealer.from).entries()) {
    for await (const joined of events.of()) {
      const keyEnd = joined.place.length - 2 * FLOAT_BYTES;
      const [time, id] = decodeKey([DOUBLE, DOUBLE], toBytes(joined.place.slice(keyEnd))) as number[];
      const row = packTexts([joined.event], () => 0);
      const target = id < firstNewId ? place(unpackRows(row, columns), task)[0] : task;
      if (target === task) continue;
      events.remove(joined.place);
      all[target].add(joined.place.slice(0, keyEnd), time, nextId++, joined);
    }
  }
  for (const storage of dealer.later) new Memo(storage, `${name}/corrections`).save(figures.with(2, nextId));
}
