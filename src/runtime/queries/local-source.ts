import type { Storage, StorageReader } from '../../state/storage.js';
import { messageOf } from '../../types/errors.js';
import { dimensionRecordOf } from '../manifest/manifest.js';
import type { Task } from '../task.js';
import { checkComplete } from '../completeness.js';
import { notReady, QueryError } from './errors.js';
import type { StateSource, StoreShape } from './source.js';
import { shapesOf } from './stored-source.js';

/** The stores of a running task, committed or not: one that is new is empty, and not unknown. */
export function shapesOfTask({ dataflow, context }: Task): Promise<StoreShape[]> {
  const tables = [...dataflow.operators.keys()].filter((node) => node.kind === 'dimension').map(dimensionRecordOf);
  return shapesOf(context.storage, tables, context.env.timeZone);
}

/** The state of a job of one task. It outlasts the run, until it is closed. */
export class LocalSource implements StateSource {
  #task: Task | undefined;
  #storage: Storage | undefined;
  #remote: StateSource | undefined;
  #isOpen = false;
  #hasEnded = false;
  #closedFor: string | undefined;

  /** From now on the source closes the storage, and `remote`, which is read in its place. */
  attach(task: Task, remote?: StateSource): void {
    this.#remote = remote;
    this.#task = task;
    this.#storage = task.context.storage;
    // Until the first commit, what is on disk says nothing of this run: a table may be about to be rebuilt.
    this.#isOpen = !this.#storage.hasBackend;
  }

  noteCommit(): void {
    this.#isOpen = true;
  }

  noteEnd(): void {
    this.#isOpen = this.#hasEnded = true;
  }

  noteFailure(error: unknown): void {
    this.#closedFor ??= `the run has failed: ${messageOf(error)}`;
  }

  async stores(): Promise<StoreShape[]> {
    return shapesOfTask(this.#openTask());
  }

  partitionCount(): number {
    return 1;
  }

  async reader(store: StoreShape): Promise<StorageReader> {
    const { storage } = this.#openTask().context;
    const committed = (await this.#remote?.reader(store, 0)) ?? storage.committed;
    if (!this.#hasEnded) return committed;
    try {
      await checkComplete(committed, store);
    } catch (cause) {
      if (cause instanceof QueryError && cause.cause !== undefined) throw cause;
      throw new QueryError('closed', `the run ended before \`${store.name}\` was whole`, { cause });
    }
    return committed;
  }

  checkCount(store: StoreShape): void {
    this.#remote?.checkCount?.(store);
  }

  async close(): Promise<void> {
    this.#closedFor ??= 'the pipeline is closed';
    await this.#remote?.close();
    await this.#storage?.close();
  }

  #openTask(): Task {
    if (this.#closedFor !== undefined) throw new QueryError('closed', this.#closedFor);
    if (this.#task === undefined || !this.#isOpen) throw notReady('the run is opening its state');
    return this.#task;
  }
}
