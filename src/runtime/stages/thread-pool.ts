import type { FromWorker, Reply, ToWorker } from './messages.js';

/** Enough that a worker does not run dry while the main thread is busy with work of its own. */
export const RUNS_PER_WORKER = 4;

/** The main thread's end of the channel to a worker. */
export interface WorkerPort {
  send(message: ToWorker): void;
  /** The next message that has come, if any has, without a turn of the event loop. */
  receive(): FromWorker | undefined;
  close(): void;
}

export interface WorkerListener {
  onMessage(message: FromWorker): void;
  onFailure(error: unknown): void;
}

export type StartWorker = (listener: WorkerListener) => WorkerPort;

export class Worker {
  readonly port: WorkerPort;
  /** By stage, what takes the replies of its task here. */
  readonly receivers = new Map<number, (reply: Reply) => void>();
  isReady = false;
  /** The runs that were dealt to it, and that it has yet to finish. */
  load = 0;

  constructor(start: StartWorker, onNews: (failure?: unknown) => void) {
    this.port = start({
      onMessage: (message) => {
        this.#take(message);
        onNews();
      },
      onFailure: onNews,
    });
  }

  poll(): void {
    for (let next = this.port.receive(); next !== undefined; next = this.port.receive()) this.#take(next);
  }

  #take(message: FromWorker): void {
    if (message === 'ready') this.isReady = true;
    else this.receivers.get(message.stage)?.(message.reply);
  }
}

/** The worker threads of a run, started only as the main thread turns out to need them. */
export class ThreadPool {
  readonly workers: Worker[] = [];
  readonly workersMax: number;
  readonly #start: StartWorker;
  #failure: unknown;
  #onNews: (() => void) | undefined;

  constructor(workersMax: number, start: StartWorker) {
    this.workersMax = workersMax;
    this.#start = start;
  }

  /** Takes in the replies that have come. */
  poll(): void {
    if (this.#failure !== undefined) throw this.#failure;
    for (const worker of this.workers) worker.poll();
  }

  /** The least busy worker that can take another run. */
  free(): Worker | undefined {
    let best: Worker | undefined;
    for (const worker of this.workers)
      if (worker.isReady && worker.load < (best?.load ?? RUNS_PER_WORKER)) best = worker;
    return best;
  }

  /** Doubles the workers, unless some are still starting. */
  grow(): void {
    if (this.workers.every(({ isReady }) => isReady)) this.growTo(Math.max(1, this.workers.length * 2));
  }

  growTo(count: number): void {
    while (this.workers.length < Math.min(count, this.workersMax)) {
      this.workers.push(
        new Worker(this.#start, (failure) => {
          this.#failure ??= failure;
          this.#onNews?.();
        }),
      );
    }
  }

  /** Resolves when a worker answers or fails. */
  news(): Promise<void> {
    return this.#failure === undefined ? new Promise((resolve) => (this.#onNews = resolve)) : Promise.resolve();
  }

  close(): void {
    for (const { port } of this.workers) port.close();
  }
}
