import { createRequire } from 'node:module';
import { Worker } from 'node:worker_threads';
import { Closed } from '../../../connectors/kafka/client/errors.js';
import type { JobOptions } from '../../../runtime/job-options.js';
import type { StepStatus } from '../../../runtime/status.js';
import type { PreparedWork, Runner, RunnerCommands, RunnerState } from '../runner.js';
import type { RunnerOptions } from '../task-runner.js';
import { type FromWorker, receivedError, type ToWorker } from './messages.js';
import { workerSetupOf } from './setup.js';

interface PendingCall {
  resolve(value: unknown): void;
  reject(error: unknown): void;
}

const STARTING: RunnerState = {
  running: [],
  restoring: [],
  standbys: [],
  warm: [],
  copies: [],
  totals: { past: [], restores: 0, restoredRecords: 0 },
  isBehind: false,
  isFull: false,
};

/** A `TaskRunner` on a worker thread, with connections of its own. `state` and `steps` are what that last reported. */
export class RunnerThread implements Runner {
  readonly keepOnly = this.#remote('keepOnly');
  readonly open = this.#remote('open');
  readonly stopOpening = this.#remote('stopOpening');
  readonly resume = this.#remote('resume');
  readonly pause = this.#remote('pause');
  readonly complete = this.#remote('complete');
  readonly clear = this.#remote('clear');
  readonly answer = this.#remote('answer');
  readonly checkStores = this.#remote('checkStores');
  readonly #worker: Worker;
  readonly #options: JobOptions;
  readonly #onChange: () => void;
  readonly #calls = new Map<number, PendingCall>();
  readonly #ending = new AbortController();
  #nextId = 0;
  #state = STARTING;
  #steps: readonly (readonly StepStatus[])[] = [];
  /** A failure that the worker cannot report: its own end, or that of a callback on this thread. */
  #failure: RunnerState['failure'];

  /** `stopping` is aborted when the run is told to stop. */
  constructor({ cluster, deployment, options, onChange }: RunnerOptions, stopping: AbortSignal) {
    this.#options = options;
    this.#onChange = onChange;
    // The flags of the program that embeds us, such as a loader, are not for our worker.
    this.#worker = new Worker(createRequire(import.meta.url).resolve('#kafka-worker'), {
      workerData: workerSetupOf(deployment, options),
      execArgv: [],
    })
      .on('message', (message: FromWorker) => {
        try {
          this.#receive(message);
        } catch (error) {
          this.#fail(error);
        }
      })
      .on('error', (error) => this.#noteEnd(error))
      .on('exit', () => this.#noteEnd(new Error('a worker thread has ended')));
    this.#forward(stopping, { kind: 'stopping' });
    this.#forward(cluster.closing, { kind: 'disconnect' });
  }

  get state(): RunnerState {
    return this.#failure ? { ...this.#state, failure: this.#failure } : this.#state;
  }

  steps(): readonly (readonly StepStatus[])[] {
    return this.#steps;
  }

  async prepare(): Promise<PreparedWork> {
    const work = await this.#remote('prepare')();
    // A row that could not be set aside must not be committed as done.
    if (this.#failure) throw this.#failure.error;
    return work;
  }

  async close(): Promise<void> {
    try {
      if (!this.#ending.signal.aborted) await this.#remote('close')();
    } finally {
      this.#ending.abort(new Closed());
      await this.#worker.terminate();
    }
  }

  #remote<Name extends keyof RunnerCommands>(command: Name): RunnerCommands[Name] {
    const call = (...args: unknown[]): Promise<unknown> =>
      new Promise((resolve, reject) => {
        this.#ending.signal.throwIfAborted();
        const id = this.#nextId++;
        this.#calls.set(id, { resolve, reject });
        this.#worker.postMessage({ kind: 'call', id, command, args } satisfies ToWorker);
      });
    return call as RunnerCommands[Name];
  }

  #forward(signal: AbortSignal, message: ToWorker): void {
    const send = (): void => this.#worker.postMessage(message);
    if (signal.aborted) send();
    else signal.addEventListener('abort', send, { signal: this.#ending.signal });
  }

  #receive(message: FromWorker): void {
    switch (message.kind) {
      case 'result':
      case 'error': {
        const call = this.#calls.get(message.id);
        this.#calls.delete(message.id);
        return message.kind === 'result' ? call?.resolve(message.value) : call?.reject(receivedError(message.error));
      }
      case 'state': {
        const { state, failure, steps } = message;
        // A failure that lasts stays the same object, by which the instance knows it.
        const known = failure && (this.#state.failure ?? { ...failure, error: receivedError(failure.error) });
        this.#state = { ...state, failure: known };
        this.#steps = steps;
        return this.#onChange();
      }
      case 'warning':
        return this.#options.onWarning?.(message.message);
      case 'reject':
        return this.#options.onReject?.(message.reject);
    }
  }

  #fail(error: unknown): void {
    this.#failure ??= { error, isClean: false };
    this.#onChange();
  }

  #noteEnd(error: Error): void {
    if (!this.#ending.signal.aborted) this.#fail(error);
    this.#ending.abort(error);
    for (const call of this.#calls.values()) call.reject(this.#ending.signal.reason);
    this.#calls.clear();
  }
}
