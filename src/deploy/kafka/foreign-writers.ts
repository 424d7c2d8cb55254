import { NO_BOOKMARKS, SinkClosed, type SinkWriter, type WriteRequest } from '../../connectors/connector.js';
import type { SinkNode } from '../../plan/nodes.js';

/** A process's one writer of each sink that is not in Kafka, such as standard output. No commit covers these. */
export class ForeignWriters {
  readonly #writers = new Map<SinkNode['connector'], Promise<SinkWriter>>();

  of({ connector }: SinkNode, request: WriteRequest): Promise<SinkWriter> {
    const writer = this.#writers.get(connector) ?? connector.write({ ...request, bookmarks: NO_BOOKMARKS });
    this.#writers.set(connector, writer);
    return writer;
  }

  async finish(): Promise<void> {
    for (const opened of await Promise.allSettled(this.#writers.values())) {
      if (opened.status === 'rejected') continue;
      await opened.value.finish().catch((error: unknown) => {
        if (!(error instanceof SinkClosed)) throw error;
      });
    }
  }
}
