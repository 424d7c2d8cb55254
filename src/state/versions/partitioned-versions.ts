import { viewOf } from '../../types/bytes.js';
import { type ByteString, toByteString, toBytes } from '../byte-string.js';
import type { MemoryBudget } from '../memory/budget.js';
import { type Bound, Partitions, partitionHashOf } from '../partitions/partitions.js';
import { filterFor, HashFilter, type RecordBatch, RecordBatches } from '../partitions/record-batches.js';
import type { RecordLog } from '../partitions/record-log.js';
import { Arena } from '../../types/allocator.js';
import { Excerpt, historyIn } from './histories.js';
import type { KeyBytes } from './key-table.js';
import type { VersionShape } from './merge-tail.js';
import { neededAfter, neededBefore } from './neighbours.js';
import { NewVersion } from './version-index.js';
import { appendVersion, Role, readVersion } from './version-records.js';
import { VersionTable } from './version-table.js';

/** How rows become versions, where that depends on the versions which their key already has. */
export interface Placement {
  /** Whether any row needs `place`, and not just those that follow a loss. */
  readonly isOrdered: boolean;
  /** Infinity for no cap. */
  readonly versionsMax: number;
  place(table: VersionTable, key: number, version: NewVersion, followsLoss: boolean): unknown;
}

/**
 * The versions of a table that is read to its end before any lookup, and does not fit in memory. They go to partitions
 * on disk as they come. After `seal`, each partition can be loaded as an index that answers the events of its range.
 */
export class PartitionedVersions {
  readonly partitions: Partitions;
  /** Holds the partition that was loaded last. */
  readonly table: VersionTable;
  readonly #shape: VersionShape;
  readonly #placement: Placement;
  readonly #batches = new RecordBatches();
  readonly #allocator = new Arena();
  readonly #version = new NewVersion();
  /** Whether what a row does depends on its key's earlier rows, so that a key must lie in one partition. */
  #needsWholeKeys: boolean;
  #payloads: Buffer = Buffer.alloc(0);
  #payloadView = viewOf(this.#payloads);
  /** Of each partition that has been loaded whole. */
  readonly #versionCounts = new Map<number, number>();

  /** Takes over the versions of `table`, which may then be discarded. */
  constructor(memory: MemoryBudget, purpose: string, table: VersionTable, placement: Placement) {
    const shape = (this.#shape = table.index.shape);
    this.partitions = new Partitions(memory.spillFile(purpose), memory.limits.bytes);
    this.table = new VersionTable(shape);
    this.#placement = placement;
    this.#needsWholeKeys = placement.isOrdered || placement.versionsMax < Infinity;
    this.#absorb(table);
  }

  /** A version that another replaces is counted until its partition has been loaded. */
  get versionCount(): number {
    return this.partitions.logs.reduce((sum, { count }, index) => sum + (this.#versionCounts.get(index) ?? count), 0);
  }

  add(key: KeyBytes, version: NewVersion, role: Role): void {
    if (role === Role.rowAfterLoss || role === Role.loss) this.#needsWholeKeys = true;
    const hash = partitionHashOf(key.view, key.from, key.to);
    this.#append(this.partitions.indexOf(hash, version.time), hash, key, version, role);
  }

  /** Has `seal` cut no key by time, however many versions it has. */
  keepKeysWhole(): void {
    this.#needsWholeKeys = true;
  }

  /** No more versions will come. It yields the size of each partition that it has worked on, to let others run. */
  *seal(): Generator<number, void> {
    const { partitions } = this;
    const { hasEnds, keepsTies } = this.#shape;
    yield* partitions.seal(!this.#needsWholeKeys && !(hasEnds && keepsTies));
    const openings: Map<ByteString, NewVersion[]>[] = [];
    for (let index = 0; index < partitions.logs.length; index++) {
      const [start, end] = [partitions.cutBefore(index), partitions.cutBefore(index + 1)];
      if (start === undefined && end === undefined) continue;
      this.load(index);
      if (start !== undefined) openings[index] = this.#openingsAt(start);
      if (end !== undefined) this.#handOn(end, index + 1);
      yield partitions.logs[index].count;
    }
    this.#handBack(openings);
  }

  /** Whether `load` has nothing to tell of the partition unless it has events. */
  isCounted(index: number): boolean {
    return this.#versionCounts.has(index);
  }

  /** Puts a partition into `table`. Given the events that will be looked up, it may leave other keys out. */
  load(index: number, probes?: readonly RecordLog[]): void {
    const log = this.partitions.logs[index];
    const wanted = probes && this.isCounted(index) ? filterFor(probes, log) : undefined;
    this.table.index.clear();
    let neighbourCount = 0;
    for (const batch of this.#batches.of(log, wanted)) neighbourCount += this.#replay(batch, this.table, true);
    this.table.settle();
    if (wanted === undefined) this.#versionCounts.set(index, this.table.index.versionCount - neighbourCount);
  }

  /** A table with all the versions that the key has so far. It may be called at any time. */
  wholeKey(key: ByteString): VersionTable {
    const hash = partitionHashOf(viewOf(toBytes(key)), 0, key.length);
    const { partitions } = this;
    const table = new VersionTable(this.#shape);
    const [batches, wanted] = [new RecordBatches(), new HashFilter()];
    wanted.add(hash);
    for (const log of partitions.logs.slice(
      partitions.indexOf(hash, -Infinity),
      partitions.indexOf(hash, Infinity) + 1,
    ))
      for (const batch of batches.of(log, wanted)) this.#replay(batch, table, false);
    return table;
  }

  #absorb(table: VersionTable): void {
    table.settle();
    const { index } = table;
    const version = new NewVersion();
    const key = index.keys.bytesOf(0);
    for (let id = 0; id < index.keys.size; id++) {
      index.keys.bytesOf(id, key);
      const { first, end, loss } = historyIn(index, id);
      if (loss !== undefined) this.add(key, Object.assign(new NewVersion(), loss, { end: loss.reach }), Role.loss);
      for (let entry = first; entry < end; entry++) this.add(key, index.read(entry, version), Role.placed);
    }
  }

  #append(index: number, hash: number, key: KeyBytes, version: NewVersion, role: Role): void {
    if (version.payload !== this.#payloads) this.#payloadView = viewOf((this.#payloads = version.payload));
    appendVersion(this.partitions.logs[index], hash, key, version, this.#payloadView, role);
  }

  /** Returns the number of neighbours among the records. */
  #replay(batch: RecordBatch, table: VersionTable, takesNeighbours: boolean): number {
    const { index } = table;
    const version = this.#version;
    const { versionsMax } = this.#placement;
    this.#allocator.clear();
    const keys = index.keys.idsOf(batch.keys, true, this.#allocator);
    let neighbourCount = 0;
    for (let row = 0; row < batch.length; row++) {
      const role = readVersion(batch, row, version);
      if (role === Role.neighbour) neighbourCount++;
      if (role === Role.neighbour && !takesNeighbours) continue;
      if (!this.#needsWholeKeys) index.defer(keys[row], version);
      else if (role === Role.loss) index.addLoss(keys[row], version.time, version.fine, version.end);
      else if (role === Role.placed) table.put(keys[row], version);
      else this.#placement.place(table, keys[row], version, role === Role.rowAfterLoss);
    }
    if (versionsMax < Infinity) table.capAll(keys, versionsMax);
    return neighbourCount;
  }

  /** The ids of the loaded keys that have this hash: nearly always one. */
  #keysWith(hash: number): number[] {
    const { keys } = this.table.index;
    const key = keys.bytesOf(0);
    const ids: number[] = [];
    for (let id = 0; id < keys.size; id++) {
      const { view, from, to } = keys.bytesOf(id, key);
      if (partitionHashOf(view, from, to) === hash) ids.push(id);
    }
    return ids;
  }

  /** Gives the next partition what it needs of the loaded one. */
  #handOn({ hash, order }: Bound, next: number): void {
    const { index } = this.table;
    for (const id of this.#keysWith(hash)) {
      for (const entry of neededAfter(historyIn(index, id), order))
        this.#append(next, hash, index.keys.bytesOf(id), index.read(entry, new NewVersion()), Role.neighbour);
    }
  }

  /** By key, copies of what earlier partitions need of the loaded one. */
  #openingsAt({ hash, order }: Bound): Map<ByteString, NewVersion[]> {
    const { index } = this.table;
    const copyOf = (entry: number): NewVersion => {
      const version = index.read(entry, new NewVersion());
      const payload = Buffer.from(version.payload.subarray(version.payloadStart, version.payloadEnd));
      return Object.assign(version, { payload, payloadStart: 0, payloadEnd: payload.length });
    };
    return new Map(
      this.#keysWith(hash).map((id) => {
        const history = historyIn(index, id);
        const first = index.entries.lowerBound(history.first, history.end, order, -Infinity);
        return [toByteString(index.keys.keyOf(id)), neededBefore({ ...history, first }).map(copyOf)];
      }),
    );
  }

  /** Gives each partition what it needs of the later ones. The nearest live version may lie several partitions away. */
  #handBack(openings: readonly Map<ByteString, NewVersion[]>[]): void {
    const { partitions } = this;
    const excerpt = new Excerpt();
    let later = new Map<ByteString, NewVersion[]>();
    for (let index = partitions.logs.length - 1; index > 0; index--) {
      const cut = partitions.cutBefore(index);
      if (cut === undefined) continue;
      if (partitions.cutBefore(index + 1)?.hash !== cut.hash) later = new Map();
      for (const [key, opening] of openings[index]) {
        const versions = [...opening, ...(later.get(key) ?? [])];
        excerpt.restart(false);
        for (const version of versions) excerpt.add(version);
        later.set(
          key,
          neededBefore(excerpt).map((entry) => versions[entry]),
        );
      }
      for (const [key, versions] of later) {
        const bytes = { view: viewOf(toBytes(key)), from: 0, to: key.length };
        for (const version of versions) this.#append(index - 1, cut.hash, bytes, version, Role.neighbour);
      }
      partitions.logs[index - 1].flush();
    }
  }
}
