import { createHash, randomUUID } from 'node:crypto';
import { objectsOf } from '../../formats/objects.js';
import { type Batch, CHANGE_KINDS } from '../../types/batch.js';
import { scriptError } from '../../types/errors.js';
import type { Json } from '../../types/value.js';
import type { SinkWriter, TableDeclaration } from '../connector.js';
import type { OutputRequest } from '../output-request.js';
import type { Guard } from './guard.js';
import type { RowWriter, Sink, TwoPhaseSink, TwoPhaseWriter } from './types.js';

export interface CustomSink {
  readonly sink: Sink | TwoPhaseSink;
  readonly declaration: TableDeclaration;
  readonly guard: Guard;
}

/** The bookmark of the transactions that are prepared, and may not have been committed. */
const PREPARED = 'prepared';

export async function openCustomWriter(custom: CustomSink, request: OutputRequest): Promise<SinkWriter> {
  const { sink, declaration, guard } = custom;
  if (request.overwrites) throw scriptError(`rows can only be added to ${declaration.name}; write INSERT INTO`);
  const { state } = request;
  const owner = state === undefined ? randomUUID() : `${state.id}/${state.sink}`;
  const id = createHash('sha256').update(owner).digest('hex').slice(0, 24);
  if (!sink.twoPhase) return plainWriter(custom, await guard.openWriter(sink, { id }));
  return new TwoPhaseCommit(custom, await guard.openTwoPhaseWriter(sink, { id }), request).recover();
}

function writeRows({ declaration, guard }: CustomSink, writer: RowWriter, batch: Batch): Promise<void> {
  const rows = objectsOf(batch, declaration.fields);
  const kinds = rows.map((_, index) => CHANGE_KINDS[batch.kinds?.[index] ?? 0]);
  return guard.run('write', () => writer.write(rows, kinds));
}

/** Closes it at the first call, and does nothing at later ones. */
function closerOf({ guard }: CustomSink, writer: RowWriter): () => Promise<void> {
  let isClosed = false;
  return async () => {
    if (isClosed) return;
    isClosed = true;
    await guard.run('close', () => writer.close?.());
  };
}

function plainWriter(custom: CustomSink, writer: RowWriter): SinkWriter {
  const flush = (): Promise<void> => custom.guard.run('flush', () => writer.flush?.());
  const close = closerOf(custom, writer);
  return {
    write: (batch) => writeRows(custom, writer, batch),
    flush,
    prepare: flush,
    finish: () => flush().then(close),
    abort: close,
  };
}

/**
 * Prepares a transaction before each checkpoint, stores its name in that checkpoint, and commits it afterwards. A run
 * with no state has no checkpoints: it commits at its end, or if it has none, whenever it is idle.
 */
class TwoPhaseCommit implements SinkWriter {
  readonly #custom: CustomSink;
  readonly #writer: TwoPhaseWriter;
  readonly #request: OutputRequest;
  readonly #close: () => Promise<void>;
  #prepared: readonly Json[];
  #hasUnprepared = false;

  constructor(custom: CustomSink, writer: TwoPhaseWriter, request: OutputRequest) {
    this.#custom = custom;
    this.#writer = writer;
    this.#request = request;
    this.#close = closerOf(custom, writer);
    this.#prepared = (request.bookmarks.get(PREPARED) as Json[] | undefined) ?? [];
  }

  /** Completes what the last checkpoint covers, and discards what came after it. */
  async recover(): Promise<this> {
    try {
      await this.#commit();
      await this.#rollback();
      return this;
    } catch (error) {
      await this.#close().catch(() => {});
      throw error;
    }
  }

  async write(batch: Batch): Promise<void> {
    this.#hasUnprepared = true;
    await writeRows(this.#custom, this.#writer, batch);
  }

  async flush(): Promise<void> {
    if (!this.#request.endless || this.#request.bookmarks.durable) return;
    await this.#prepare();
    await this.#commit();
  }

  async prepare(): Promise<void> {
    if (this.#request.bookmarks.durable) await this.#prepare();
  }

  committed(): Promise<void> {
    return this.#commit();
  }

  async finish(): Promise<void> {
    await this.#prepare();
    await this.#commit();
    await this.#close();
  }

  async abort(): Promise<void> {
    // A checkpoint that failed may still have been stored. Only the next run can tell, and it then commits or rolls back.
    const isInDoubt = this.#request.bookmarks.durable && this.#prepared.length > 0;
    try {
      if (!isInDoubt) await this.#rollback();
    } finally {
      await this.#close();
    }
  }

  async #prepare(): Promise<void> {
    if (!this.#hasUnprepared) return;
    const { guard } = this.#custom;
    const transaction = guard.json('transaction', await guard.call('prepare', () => this.#writer.prepare()));
    this.#hasUnprepared = false;
    this.#prepared = [...this.#prepared, transaction];
    this.#request.bookmarks.set(PREPARED, [...this.#prepared]);
  }

  async #commit(): Promise<void> {
    for (const transaction of this.#prepared)
      await this.#custom.guard.run('commit', () => this.#writer.commit(structuredClone(transaction)));
    this.#prepared = [];
    this.#request.bookmarks.delete(PREPARED);
  }

  #rollback(): Promise<void> {
    return this.#custom.guard.run('rollback', () => this.#writer.rollback());
  }
}
