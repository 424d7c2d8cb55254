import type { ByteMap } from '../../state/byte-map.js';
import { decodeStoredBatch, encodeStoredBatch } from '../../state/rows/row-codec.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import type { Storage } from '../../state/storage.js';
import type { Batch } from '../../types/batch.js';
import type { Field } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { columnLabelsOf, refit } from '../refit.js';
import type { Run } from './runs.js';

type Inputs = readonly { readonly name: string; readonly columns: readonly Field[] }[];

/** The rows that wait for a processor, across restarts. A run is written once, and after that only how far it has gone. */
export class StoredRuns {
  readonly #rows: ByteMap;
  readonly #positions: ByteMap;
  readonly #inputs: Inputs;
  readonly #storedPositions = new Map<number, number>();

  constructor(storage: Storage, name: string, inputs: Inputs) {
    this.#rows = storage.map(`${name}/waiting`);
    this.#positions = storage.map(`${name}/handed`);
    this.#inputs = inputs;
  }

  async *read(processor: string): AsyncGenerator<{ id: number; input: number; batch: Batch; at: number }> {
    for await (const { key, value } of this.#rows.scan()) {
      const [name, labels, encoded] = decodeValue(value) as [string, string[], Uint8Array];
      const input = this.#inputs.findIndex((each) => each.name === name);
      if (input < 0) {
        throw new AsofError(
          'state',
          `the stored state does not fit the processor ${processor}: rows still wait on its input \`${name}\`, which is gone. Nothing was changed; keep that input until none wait, or start again with new state`,
        );
      }
      const wanted = columnLabelsOf(this.#inputs[input].columns);
      const batch = refit(decodeStoredBatch(encoded), labels, wanted, `the rows that wait for ${processor}`);
      const position = await this.#positions.get(key);
      const [id, at] = [key.readDoubleBE(), position === undefined ? 0 : (decodeValue(position) as number)];
      this.#storedPositions.set(id, at);
      yield { id, input, batch, at };
    }
  }

  write(runs: ReadonlyMap<number, Run>): void {
    for (const id of this.#storedPositions.keys()) {
      if (runs.has(id)) continue;
      this.#rows.delete(keyOf(id));
      this.#positions.delete(keyOf(id));
      this.#storedPositions.delete(id);
    }
    for (const { id, input, batch, at } of runs.values()) {
      const stored = this.#storedPositions.get(id);
      const { name, columns } = this.#inputs[input];
      if (stored === undefined)
        this.#rows.put(keyOf(id), encodeValue([name, columnLabelsOf(columns), encodeStoredBatch(batch)]));
      if (at !== (stored ?? 0)) this.#positions.put(keyOf(id), encodeValue(at));
      this.#storedPositions.set(id, at);
    }
  }
}

function keyOf(id: number): Buffer {
  const key = Buffer.alloc(8);
  key.writeDoubleBE(id);
  return key;
}
