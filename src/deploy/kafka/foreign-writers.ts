import { NO_BOOKMARKS, SinkClosed, type SinkWriter, type WriteRequest } from '../../connectors/connector.js';
import type { SinkNode } from '../../plan/nodes.js';
import { openWriter, type Plan } from '../../plan/plan.js';

/** A process's one writer of each sink that is not in Kafka, such as standard output. No commit covers these. */
export class ForeignWriters {
  readonly #writers = new Map<number, Promise<SinkWriter>>();

  of(sink: SinkNode, plan: Plan, request: WriteRequest): Promise<SinkWriter> {
    const { id } = sink.connector;
    const writer = this.#writers.get(id) ?? openWriter(sink, plan, { ...request, bookmarks: NO_BOOKMARKS });
    this.#writers.set(id, writer);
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
