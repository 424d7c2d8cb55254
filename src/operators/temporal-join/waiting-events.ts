import type { ByteMap } from '../../state/byte-map.js';
import { decodeProvenance, ProvenanceWriter } from '../../state/rows/provenance-codec.js';
import { decodeStoredBatch, encodeStoredBatch } from '../../state/rows/row-codec.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import { type Batch, detachBatch, rowRange, takeRows, withProvenance } from '../../types/batch.js';
import { bufferOf } from '../../types/bytes.js';
import type { Field } from '../../types/data-type.js';
import type { Progress } from '../progress.js';
import { columnLabelsOf, refit } from '../refit.js';
import { rangeOf, type TimeRange, type Times } from './times.js';

/** Events that came together, with their times. */
export interface EventGroup extends TimeRange {
  readonly batch: Batch;
  readonly times: Times;
}

export interface WaitingGroup extends EventGroup {
  readonly id: number;
  /** By the clock. After a restart, the wait begins again. */
  readonly arrivedAt: number;
  /** How far the events had come before these. */
  readonly watermark: number;
  readonly caughtUpAt: number;
}

export function waitingMapOf(joinName: string): string {
  return `${joinName}/waiting`;
}

/** The events that wait for their dimension, in the order of their coming. */
export class WaitingEvents {
  rowCount = 0;
  readonly #groups = new Map<number, WaitingGroup>();
  readonly #labels: readonly string[];
  readonly #timesOf: (batch: Batch) => Times;
  /** Absent if nothing outlasts the run. */
  readonly #stored: ByteMap | undefined;
  readonly #storedIds = new Set<number>();
  readonly #changedIds = new Set<number>();
  #nextId = 0;

  constructor(columns: readonly Field[], timesOf: (batch: Batch) => Times, stored: ByteMap | undefined) {
    this.#labels = columnLabelsOf(columns);
    this.#timesOf = timesOf;
    this.#stored = stored;
  }

  /** They may be replaced or removed along the way. */
  groups(): Iterable<WaitingGroup> {
    return this.#groups.values();
  }

  groupOf(batch: Batch): EventGroup {
    const times = this.#timesOf(batch);
    return { batch, times, ...rangeOf(times, batch.length) };
  }

  add(events: EventGroup, arrivedAt: number, { watermark, caughtUpAt }: Progress): WaitingGroup {
    const group = { ...events, id: this.#nextId++, arrivedAt, watermark, caughtUpAt };
    this.#set(group);
    return group;
  }

  /** If the group still waits as it came, a copy takes its place. */
  detach(group: WaitingGroup): void {
    if (this.#groups.get(group.id) === group) this.keep(group, rowRange(0, group.batch.length));
  }

  /** Lets go of the group's other rows, and gives what is left of it. */
  keep(group: WaitingGroup, rows: Int32Array): WaitingGroup | undefined {
    this.rowCount -= group.batch.length;
    if (rows.length > 0) {
      const rest = { ...group, ...this.groupOf(detachBatch(takeRows(group.batch, rows))) };
      for (const source of rest.batch.provenance?.sources ?? []) source?.keep?.();
      this.#set(rest);
      return rest;
    }
    this.#groups.delete(group.id);
    if (this.#storedIds.has(group.id)) this.#changedIds.add(group.id);
    else this.#changedIds.delete(group.id);
    return undefined;
  }

  async restore(now: number, table: string): Promise<void> {
    for await (const { key, value } of this.#stored?.scan() ?? []) {
      const [watermark, labels, encoded, places] = decodeValue(value) as [
        number,
        string[],
        Uint8Array,
        (Uint8Array | null)?,
      ];
      const id = key.readDoubleBE();
      const batch = refit(decodeStoredBatch(encoded), labels, this.#labels, `the events that wait for ${table}`);
      const provenance = decodeProvenance([{ bytes: places ? bufferOf(places) : null, rowCount: batch.length }]);
      this.#set({
        ...this.groupOf(withProvenance(batch, provenance)),
        id,
        arrivedAt: now,
        watermark,
        caughtUpAt: -Infinity,
      });
      this.#storedIds.add(id);
      this.#nextId = id + 1;
    }
    this.#changedIds.clear();
  }

  snapshot(): void {
    for (const id of this.#changedIds) {
      const key = Buffer.alloc(8);
      key.writeDoubleBE(id);
      const group = this.#groups.get(id);
      if (group === undefined) {
        this.#stored?.delete(key);
        this.#storedIds.delete(id);
      } else {
        const { watermark, batch } = group;
        const places = new ProvenanceWriter();
        places.add(batch.provenance, rowRange(0, batch.length));
        this.#stored?.put(key, encodeValue([watermark, this.#labels, encodeStoredBatch(batch), places.take()]));
        this.#storedIds.add(id);
      }
    }
    this.#changedIds.clear();
  }

  #set(group: WaitingGroup): void {
    this.#groups.set(group.id, group);
    this.#changedIds.add(group.id);
    this.rowCount += group.batch.length;
  }
}
