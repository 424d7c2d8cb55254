import { setImmediate } from 'node:timers/promises';
import { formatLiteral } from '../../expr/print.js';
import { timeValue } from '../../operators/temporal-join/match-facts.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { decodeRows } from '../../state/rows/row-codec.js';
import type { Loss } from '../../state/versions/losses.js';
import { NewVersion } from '../../state/versions/version-index.js';
import { VersionTable } from '../../state/versions/version-table.js';
import type { VersionView } from '../../state/versions/version-view.js';
import { columnKindOf, valueAt } from '../../types/column.js';
import { type DataType, type Field, isFloating, isNumeric, isTimestamp, timestampType } from '../../types/data-type.js';
import { formatScalar } from '../../types/value-text.js';
import type { Moment } from '../queries/times.js';
import { visibleColumns } from '../queries/values.js';
import { spellDuration } from '../../runtime/words.js';

/** A running pipeline gets its turn after so many versions or keys. */
export const READS_PER_TURN = 2048;

/** A copy of one key's versions, in an index such as the join reads. Versions are named by their entries in it. */
export class KeyHistory {
  readonly dimension: DimensionNode;
  readonly table: VersionTable;
  first = 0;
  count = 0;
  loss: Loss | undefined;

  constructor(dimension: DimensionNode) {
    this.dimension = dimension;
    this.table = new VersionTable({ hasEnds: dimension.end !== undefined, keepsTies: dimension.rules.keepsTies });
  }

  async load(view: VersionView, key: ByteString): Promise<void> {
    const { table } = this;
    const id = table.idOf(key, true);
    const version = new NewVersion();
    for await (const stored of view.versions(key)) {
      table.put(id, Object.assign(version, stored, { payloadEnd: stored.payload.length }));
      if (++this.count % READS_PER_TURN === 0) await setImmediate();
    }
    table.settle();
    // Read last: a loss only grows, so a commit in between cannot hide one.
    this.loss = await view.lossOf(key);
    if (this.loss !== undefined) table.index.addLoss(id, this.loss.time, this.loss.fine, this.loss.reach);
    this.count = table.index.countOf(id);
    this.first = this.count === 0 ? 0 : table.index.firstOf(id);
  }

  /** The entry after the last. */
  get end(): number {
    return this.first + this.count;
  }

  /** The first entry that starts after the moment. */
  after({ time, fine }: Moment): number {
    return this.table.index.entries.lowerBound(this.first, this.end, time, fine + 1);
  }

  isDelete(entry: number): boolean {
    return this.table.index.entries.isDelete(entry);
  }

  startOf(entry: number): Moment {
    const { entries } = this.table.index;
    return { time: entries.time(entry), fine: entries.fine(entry) };
  }

  /** An interval's own end, and otherwise the key's next change. Infinity if open. */
  endOf(entry: number): Moment {
    const { entries, shape } = this.table.index;
    if (shape.hasEnds) return { time: entries.end(entry), fine: entries.endFine(entry) };
    const next = this.after(this.startOf(entry));
    return next < this.end ? this.startOf(next) : { time: Infinity, fine: 0 };
  }

  payloadOf(entry: number): ByteString {
    const { payload, payloadStart, payloadEnd } = this.table.index.read(entry, new NewVersion());
    return toByteString(payload.subarray(payloadStart, payloadEnd));
  }

  spellRow(entry: number): string {
    return spellStoredRow(this.dimension.stored, toBytes(this.payloadOf(entry)));
  }
}

/** As `tier='gold', score=3`. */
export function spellStoredRow(stored: readonly Field[], payload: Buffer): string {
  const kinds = stored.map(({ type }) => columnKindOf(type));
  const columns = decodeRows(kinds, payload, new Uint32Array(1));
  const cells = visibleColumns(stored).map(({ name, type }, at) => {
    const value = valueAt(columns[at], type, 0);
    return `${name}=${formatLiteral(value, type).replace(/^(DATE|TIME\w*) '(.*)'$/, '$2')}`;
  });
  return cells.join(', ');
}

export function spellMoment({ time, fine }: Moment, type: DataType): string {
  const isFiner = isTimestamp(type) || (type.kind === 'date' && time % 86_400_000 !== 0);
  const shown = isFiner ? timestampType(9, isTimestamp(type) ? type.kind : 'timestamp') : type;
  return formatScalar(timeValue(time, fine, shown), shown);
}

/** In milliseconds, on a clock. */
export function distanceBetween(a: Moment, b: Moment): number {
  return Math.abs(a.time - b.time + (a.fine - b.fine) / 1e6);
}

export function spellDistance(a: Moment, b: Moment, type: DataType): string {
  if (!isNumeric(type)) return spellDuration(distanceBetween(a, b));
  const distance = Math.abs(a.time - b.time + (a.fine - b.fine));
  return formatScalar(isFloating(type) ? distance : timeValue(distance, 0, type), type);
}
