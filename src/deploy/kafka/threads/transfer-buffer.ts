import { returnBuffer } from '../../../connectors/kafka/records/buffers.js';
import { bufferOf } from '../../../types/bytes.js';
import type { PreparedWork } from '../runner.js';

/**
 * Shared memory in which a worker shows its record batches to the main thread. A message would copy each batch's whole
 * buffer twice, and a transfer would slow every typed array of the thread.
 */
export class TransferBuffer {
  #memory = new Uint8Array(new SharedArrayBuffer(0));

  /** Takes ownership of the batches. The copies are valid until the next call. */
  lend(work: PreparedWork): PreparedWork {
    const all = [...work.transactional, ...work.plain].flatMap(({ batches }) => batches);
    const needed = all.reduce((sum, { size }) => sum + size, 0);
    // Pages that are never written take no memory.
    if (needed > this.#memory.length) this.#memory = new Uint8Array(new SharedArrayBuffer(2 * needed));
    let at = 0;
    const copy = (partitions: PreparedWork['plain']): PreparedWork['plain'] =>
      partitions.map((partition) => ({
        ...partition,
        batches: partition.batches.map((batch) => {
          const bytes = this.#memory.subarray(at, (at += batch.size));
          bytes.set(batch.bytes.subarray(0, batch.size));
          returnBuffer(bufferOf(batch.bytes));
          return { ...batch, bytes };
        }),
      }));
    return { ...work, transactional: copy(work.transactional), plain: copy(work.plain) };
  }
}
