// What a rescale and an erase know of the events that wait for a table, which a regular join may have too.
import type { Environment } from '../../expr/expression.js';
import { decodeStoredBatch, encodeStoredBatch } from '../../state/rows/row-codec.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import { type Batch, keepRows, rowAt, rowRange, takeRows, withColumns } from '../../types/batch.js';
import type { NamedColumn } from '../layout.js';
import type { Dealer } from '../passes/dealer.js';
import { cellsOf, type Holding, type Sieve, type StepPlace, typesOf } from '../passes/erase.js';
import type { RowPlacer } from '../passes/rescale.js';
import { NO_PROGRESS } from '../progress.js';
import { columnLabelsOf } from '../refit.js';
import { compileTimes } from './times.js';
import { WaitingEvents, waitingMapOf } from './waiting-events.js';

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

/** `computed` gives further columns for a batch of `input`. */
export function waitingIn(
  { storage, name }: StepPlace,
  input: readonly NamedColumn[],
  computed: { readonly columns: readonly NamedColumn[]; of(batch: Batch): Batch } = {
    columns: [],
    of: (batch) => batch,
  },
): Holding {
  const columns = [...input, ...computed.columns];
  const [types, wanted] = [typesOf(columns), columnLabelsOf(input)];
  async function sift(stays: Sieve): Promise<number> {
    const map = storage.map(waitingMapOf(name));
    let count = 0;
    for await (const { key, value } of map.scan()) {
      const [watermark, labels, encoded] = decodeValue(value) as [number, string[], Uint8Array];
      const stored = decodeStoredBatch(encoded);
      const fits = wanted.every((label) => labels.includes(label));
      const batch = fits
        ? computed.of(
            withColumns(
              stored,
              wanted.map((label) => stored.columns[labels.indexOf(label)]),
            ),
          )
        : undefined;
      const rows = rowRange(0, stored.length).filter((row) =>
        stays(batch && cellsOf(columns, rowAt(batch, types, row))),
      );
      count += stored.length - rows.length;
      if (rows.length === 0) map.delete(key);
      else if (rows.length < stored.length)
        map.put(key, encodeValue([watermark, labels, encodeStoredBatch(keepRows(stored, rows))]));
    }
    return count;
  }
  return { columns, opaque: [], sift };
}
