import type { ByteString } from '../../state/byte-string.js';
import { BlockStore, type StoredBlock } from '../../state/memory/block-store.js';
import type { MemoryBudget } from '../../state/memory/budget.js';
import { decodeBatch, encodeBatch } from '../../state/rows/batch-codec.js';
import { type Batch, sliceRows, withColumns } from '../../types/batch.js';
import { type NumberColumn, numberColumn } from '../../types/column.js';
import type { NamedColumn } from '../layout.js';
import { decodeEntries } from '../order/entries.js';
import { CHUNK_ROWS } from '../rows/byte-strings.js';
import { newPartition, type Stretch, stretchOf, type WholePartition } from './partition.js';

export interface PartitionPart {
  readonly batch: Batch;
  readonly stretch: Stretch;
}

const ROWS = Array.from({ length: CHUNK_ROWS }, (_, row) => row);

/** A partition of `OVER` that is needed whole and is too long for one batch. It is kept in parts, within the budget. */
export class LongPartition implements WholePartition {
  readonly key: ByteString;
  readonly #columns: readonly NamedColumn[];
  readonly #store: BlockStore;
  /** Batches of `CHUNK_ROWS` rows, with their ranks and dense ranks as two more columns. */
  readonly #parts: StoredBlock[] = [];
  /** For each part, once that is known. */
  readonly #peersEnds: number[] = [];
  readonly #counted = newPartition();
  #pending: ByteString[] = [];

  constructor(memory: MemoryBudget, purpose: string, key: ByteString, columns: readonly NamedColumn[]) {
    this.key = key;
    this.#columns = columns;
    this.#store = new BlockStore(memory, purpose);
  }

  get rowCount(): number {
    return this.#counted.rowCount;
  }

  add(entry: ByteString): void {
    if (this.#pending.push(entry) === CHUNK_ROWS) this.#closePart();
  }

  /** After the last `add`. Each call reads the partition from its start. */
  *parts(): Generator<PartitionPart, void> {
    if (this.#pending.length > 0) this.#closePart();
    const [key, partition] = [this.key, newPartition()];
    for (let index = 0; index < this.#parts.length; index++) {
      const { batch, ranks, denseRanks } = this.#read(index);
      const [rows, first] = [ROWS.slice(0, batch.length), index * CHUNK_ROWS];
      yield { batch, stretch: { key, partition, rows, first, ranks, denseRanks, goesOn: false, whole: this } };
    }
  }

  peersEndOf({ first }: Stretch): number {
    return this.#peersEnds.at(first / CHUNK_ROWS) ?? this.rowCount;
  }

  rows(from: number, to: number): Batch[] {
    const batches: Batch[] = [];
    for (let at = from; at < Math.min(to, this.rowCount); ) {
      const { batch } = this.#read(Math.floor(at / CHUNK_ROWS));
      const start = at % CHUNK_ROWS;
      const end = Math.min(batch.length, start + to - at);
      batches.push(sliceRows(batch, start, end));
      at += end - start;
    }
    return batches;
  }

  close(): void {
    this.#store.close();
  }

  #closePart(): void {
    const entries = this.#pending;
    const { length } = entries;
    const { first, ranks, denseRanks } = stretchOf(this.key, this.#counted, ROWS.slice(0, length), entries, true);
    // A row whose rank is its number ends the peers of all before it.
    const nextRank = ranks.find((rank) => rank > first);
    while (nextRank !== undefined && this.#peersEnds.length < this.#parts.length) this.#peersEnds.push(nextRank - 1);
    const batch = decodeEntries(entries, this.#columns);
    const added = [ranks, denseRanks].map((values) => numberColumn(new Uint8Array(length), new Float64Array(values)));
    this.#parts.push(this.#store.put(encodeBatch(withColumns(batch, [...batch.columns, ...added]))));
    this.#pending = [];
  }

  #read(index: number): Pick<Stretch, 'ranks' | 'denseRanks'> & { batch: Batch } {
    const stored = decodeBatch(this.#store.get(this.#parts[index]));
    const [ranks, denseRanks] = stored.columns.slice(-2).map((column) => Array.from((column as NumberColumn).values));
    return { batch: withColumns(stored, stored.columns.slice(0, -2)), ranks, denseRanks };
  }
}
