import { type Batch, detachBatch, withColumns } from '../../types/batch.js';
import type { Capabilities } from '../capabilities.js';
import type { Connector, ReadRequest, SinkWriter, SourceEvent, SourceReader, WriteRequest } from '../connector.js';
import { PARTITION, withSourceOrder } from '../program-rows.js';
import { MemoryPosition } from './position.js';

/** A table that is bound to nothing. A run reads the rows that it held when the run began. */
export class MemoryConnector implements Connector {
  readonly capabilities: Capabilities = {
    description: 'memory',
    bounded: true,
    replayable: true,
    updating: false,
    metadata: new Map(),
  };
  readonly memory = this;
  readonly #batches: Batch[] = [];

  get isEmpty(): boolean {
    return this.#batches.length === 0;
  }

  /** The batch holds every physical column. */
  append(batch: Batch): void {
    if (batch.length > 0) this.#batches.push(batch);
  }

  clear(): void {
    this.#batches.length = 0;
  }

  async read(request: ReadRequest): Promise<SourceReader> {
    const position = new MemoryPosition(this.#batches, request.bookmarks);
    const total = this.#batches.reduce((sum, { length }) => sum + length, 0);
    function* events(): Generator<SourceEvent, undefined> {
      yield { kind: 'partitions', names: [PARTITION] };
      for (const stored of position.unread) {
        const wanted = withColumns(
          stored,
          request.wanted.map((index) => stored.columns[index]),
        );
        const batch = withSourceOrder(wanted, position.rows, request);
        position.pass(stored);
        yield { kind: 'rows', partition: PARTITION, batch };
      }
      yield { kind: 'drained', partition: PARTITION, forGood: true };
    }
    const pending = events();
    return {
      past: position,
      read: async () => pending.next().value ?? { kind: 'end' },
      extent: () => ({ done: position.rows, total }),
      close: async () => {},
    };
  }

  /** The rows of a bounded run show only once all of it went well. */
  async write({ endless }: WriteRequest): Promise<SinkWriter> {
    const held: Batch[] = [];
    const show = async (): Promise<void> => held.splice(0).forEach((batch) => this.append(batch));
    return {
      write: async (batch) => {
        held.push(detachBatch({ ...batch, watermarks: null }));
        if (endless) await show();
      },
      flush: async () => {},
      prepare: async () => {},
      finish: show,
      abort: async () => {},
    };
  }
}
