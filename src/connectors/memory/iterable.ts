import { setImmediate } from 'node:timers/promises';
import { types as nodeTypes } from 'node:util';
import { batchFromRows } from '../../types/batch.js';
import { scriptError } from '../../types/errors.js';
import type { Value } from '../../types/value.js';
import type { Capabilities } from '../capabilities.js';
import type { Connector, ReadRequest, SinkWriter, SourceEvent, SourceReader } from '../connector.js';
import { BATCH_ROWS_MAX, type IterableTable, PARTITION, wantedValuesOf, withSourceOrder } from '../program-rows.js';

/** How long the rows of a function count as queued at the start, as it may first have to open what it reads. */
const OPENING_MS = 100;

/** What a function will give is not known until it is called, unless it is a plain generator function. */
function isKnownToEnd(rows: IterableTable['rows']): boolean {
  return typeof rows === 'function'
    ? nodeTypes.isGeneratorFunction(rows) && !nodeTypes.isAsyncFunction(rows)
    : !(Symbol.asyncIterator in rows);
}

/** A table whose rows a program gives, as they are asked for. */
export class IterableConnector implements Connector {
  readonly capabilities: Capabilities;
  readonly #table: IterableTable;
  /** The readers that have yet to hand out all that was queued at their start. */
  readonly #behind = new Set<SourceReader>();
  #wasRead = false;

  constructor(table: IterableTable) {
    const { rows } = table;
    this.#table = table;
    const bounded = table.bounded ?? isKnownToEnd(rows);
    this.capabilities = {
      description: 'iterable',
      bounded,
      isEndlessByDefault: !bounded && table.bounded === undefined,
      replayable: typeof rows === 'function' || (Symbol.iterator in rows && !('next' in rows)),
      updating: false,
      metadata: new Map(),
    };
  }

  hasBacklog(): boolean {
    return this.#behind.size > 0;
  }

  async read(request: ReadRequest): Promise<SourceReader> {
    const { name } = this.#table;
    if (this.#wasRead && !this.capabilities.replayable) {
      throw scriptError(`the iterable of ${name} was read already; to read it again, pass a function that makes one`);
    }
    this.#wasRead = true;
    const table = { ...this.#table, bounded: this.capabilities.bounded };
    const reader = new IterableReader(table, request, () => this.#behind.delete(reader));
    this.#behind.add(reader);
    return reader;
  }

  async write(): Promise<SinkWriter> {
    throw scriptError(`${this.#table.name} reads an iterable, and cannot be written; insert into another table`);
  }
}

/** Pulls at most one batch ahead of the run. */
class IterableReader implements SourceReader {
  readonly #table: IterableTable;
  readonly #request: ReadRequest;
  readonly #iterator: Iterator<unknown> | AsyncIterator<unknown>;
  readonly #isAsync: boolean;
  readonly #onBacklogRead: () => void;
  readonly #opensUntil: number;
  #rows: Value[][] = [];
  #pulled = 0;
  #handedOut = 0;
  #pulling = false;
  #ended = false;
  #failure: { readonly error: unknown } | undefined;
  /** When a read first found the present pull pending. */
  #pendingSince: number | undefined;
  #last: SourceEvent['kind'] | undefined;
  #holdsWatermark = false;

  constructor(table: IterableTable, request: ReadRequest, onBacklogRead: () => void) {
    const rows = typeof table.rows === 'function' ? table.rows() : table.rows;
    this.#onBacklogRead = onBacklogRead;
    this.#opensUntil = typeof table.rows === 'function' ? request.now() + OPENING_MS : -Infinity;
    this.#table = table;
    this.#request = request;
    this.#isAsync = Symbol.asyncIterator in rows;
    this.#iterator = Symbol.asyncIterator in rows ? rows[Symbol.asyncIterator]() : rows[Symbol.iterator]();
  }

  async read(): Promise<SourceEvent> {
    if (!this.#pulling) void this.#pull();
    // One turn of the event loop lets a fast iterable fill a batch, and keeps a slow one's rows waiting no longer.
    await setImmediate();
    const event = this.#nextEvent();
    this.#last = event.kind;
    const hasRunDry = this.#pulling && this.#rows.length === 0;
    if (hasRunDry && this.#request.now() > this.#opensUntil) this.#onBacklogRead();
    return event;
  }

  extent(): { done: number } {
    return { done: this.#handedOut };
  }

  async close(): Promise<void> {
    this.#onBacklogRead();
    if (this.#ended) return;
    this.#ended = true;
    const returned = Promise.resolve(this.#iterator.return?.());
    // A generator that is waiting runs its `finally` only when it goes on, which may be never.
    if (this.#pulling) returned.catch(() => {});
    else await returned;
  }

  #nextEvent(): SourceEvent {
    if (!this.#holdsWatermark && (this.#last === undefined || this.#rows.length > 0)) {
      this.#holdsWatermark = true;
      return { kind: 'partitions', names: [PARTITION] };
    }
    if (this.#rows.length > 0) return this.#takeRows();
    if (this.#failure !== undefined) throw this.#failure.error;
    if (this.#ended) return this.#holdsWatermark ? this.#drain(true) : { kind: 'end' };
    const at = this.#request.now();
    this.#pendingSince ??= at;
    const isAtEndOfLog = !this.#table.bounded && at - this.#pendingSince >= this.#request.quietAfterMs;
    if (!isAtEndOfLog || this.#last === 'caught-up') return { kind: 'quiet' };
    return this.#holdsWatermark ? this.#drain(false) : { kind: 'caught-up', at };
  }

  #drain(forGood: boolean): SourceEvent {
    this.#holdsWatermark = false;
    return { kind: 'drained', partition: PARTITION, forGood };
  }

  #takeRows(): SourceEvent {
    const types = this.#request.wanted.map((index) => this.#table.fields[index].type);
    const batch = withSourceOrder(batchFromRows(types, this.#rows), this.#handedOut, this.#request);
    this.#handedOut += batch.length;
    this.#rows = [];
    return { kind: 'rows', partition: PARTITION, batch };
  }

  async #pull(): Promise<void> {
    this.#pulling = true;
    try {
      while (!this.#ended && this.#failure === undefined && this.#rows.length < BATCH_ROWS_MAX) {
        const step = this.#isAsync ? await this.#iterator.next() : (this.#iterator as Iterator<unknown>).next();
        if (step.done) this.#ended = true;
        else if (!this.#ended) this.#accept(step.value);
        this.#stir();
      }
    } catch (error) {
      this.#failure = { error };
      this.#stir();
    }
    this.#pulling = false;
  }

  #stir(): void {
    if (this.#pendingSince === undefined) return;
    this.#pendingSince = undefined;
    this.#request.wake();
  }

  /** Converts at once, since an iterable may hand out the same object again with other values. */
  #accept(row: unknown): void {
    const { name, fields } = this.#table;
    const values = wantedValuesOf(row, fields, { origin: name, line: ++this.#pulled }, this.#request);
    if (values !== undefined) this.#rows.push(values);
  }
}
