import type { SpilledBatch, SpillFile } from '../../state/memory/spill-file.js';
import { type Batch, withProvenance } from '../../types/batch.js';
import { numberOf, type Provenance, placeAt, type RowSource } from '../../types/provenance.js';
import type { Progress } from '../progress.js';

/** A batch comes with the position of its first row among all that were spooled. */
export type Spooled = { readonly batch: Batch; readonly position: number } | { readonly progress: Progress };

/** Batches in a spill file, and the progress between them, to be gone through once more in the same order. */
export class Spool {
  rowCount = 0;
  readonly #file: SpillFile;
  readonly #entries: (SpilledBatch | { readonly progress: Progress })[] = [];
  readonly #sources = new Map<string, RowSource>();

  constructor(file: SpillFile) {
    this.#file = file;
  }

  /** Returns the position of its first row. */
  add(batch: Batch): number {
    const provenance = batch.provenance && this.#numbered(batch.provenance, batch.length);
    this.#entries.push(this.#file.write(withProvenance(batch, provenance)));
    return (this.rowCount += batch.length) - batch.length;
  }

  note(progress: Progress): void {
    const last = this.#entries.at(-1);
    if (last !== undefined && 'progress' in last) this.#entries.pop();
    this.#entries.push({ progress });
  }

  /** If it `lends`, each batch lasts only until the next is asked for. */
  *replay(lends: boolean): Generator<Spooled, void> {
    let spare: ArrayBuffer | undefined;
    let position = 0;
    for (const entry of this.#entries) {
      if ('progress' in entry) {
        yield entry;
        continue;
      }
      if (lends && entry.byteCount > (spare?.byteLength ?? 0)) spare = new ArrayBuffer(2 * entry.byteCount);
      yield { batch: this.#file.read(entry, spare), position };
      position += entry.length;
    }
  }

  /** The same places, by their numbers: a source that was kept to work them out later would hold its block in memory. */
  #numbered(provenance: Provenance, length: number): Provenance {
    const positions = new Float64Array(length);
    for (let row = 0; row < length; row++) {
      const place = placeAt(provenance, row);
      positions[row] = place === undefined ? Number.NaN : numberOf(place.source, place.position);
    }
    return { ...provenance, sources: provenance.sources.map((source) => source && this.#plain(source)), positions };
  }

  #plain({ table, origin, unit, followsLoss = false }: RowSource): RowSource {
    const name = JSON.stringify([table, origin, unit, followsLoss]);
    const source = this.#sources.get(name) ?? { table, origin, unit, followsLoss };
    this.#sources.set(name, source);
    return source;
  }
}
