import type { Batch } from '../types/batch.js';
import { sinkCapabilities } from './capabilities.js';
import { type Connector, SinkClosed, type SinkWriter, unbufferedWriter, type WriteRequest } from './connector.js';

interface Offer {
  readonly batch: Batch;
  readonly settle: (untakenRows: number) => void;
}

/** A sink whose batches a program takes. A write waits until its batch is taken, so a slow reader slows the run. */
export class Outlet implements Connector {
  readonly capabilities = sinkCapabilities('output', false);
  /** Set by a reader that goes through a batch row by row: how many of the last batch's rows it has yet to use. */
  unusedRows = 0;
  readonly #offers: Offer[] = [];
  /** In a durable run, a write waits until the reader comes back for more: no checkpoint may pass a row before that. */
  #inUse: Offer | undefined;
  #isDurable = false;
  #wakeReader: (() => void) | undefined;
  #closed = false;

  async write({ bookmarks }: WriteRequest): Promise<SinkWriter> {
    this.#isDurable = bookmarks.durable;
    return unbufferedWriter((batch) => this.#offer(batch));
  }

  /** The next batch, or undefined once it is closed. */
  async take(): Promise<Batch | undefined> {
    this.#inUse?.settle(0);
    [this.#inUse, this.unusedRows] = [undefined, 0];
    while (this.#offers.length === 0 && !this.#closed) {
      await new Promise<void>((resolve) => {
        this.#wakeReader = resolve;
      });
    }
    const offer = this.#offers.shift();
    if (this.#isDurable) this.#inUse = offer;
    else offer?.settle(0);
    return offer?.batch;
  }

  /** Lets go of whichever side is waiting. */
  close(): void {
    this.#closed = true;
    this.#inUse?.settle(this.unusedRows);
    this.#inUse = undefined;
    for (const { batch, settle } of this.#offers.splice(0)) settle(batch.length);
    this.#wakeReader?.();
  }

  async #offer(batch: Batch): Promise<void> {
    if (this.#closed) throw new SinkClosed(batch.length);
    const untakenRows = await new Promise<number>((settle) => {
      this.#offers.push({ batch, settle });
      this.#wakeReader?.();
    });
    if (untakenRows > 0) throw new SinkClosed(untakenRows);
  }
}
