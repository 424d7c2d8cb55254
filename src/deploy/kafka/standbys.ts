import { Cluster } from '../../connectors/kafka/client/cluster.js';
import { Closed } from '../../connectors/kafka/client/errors.js';
import { Fetcher } from '../../connectors/kafka/client/fetcher.js';
import { sleep } from '../../types/clock.js';
import { Wakeup } from '../../types/wakeup.js';
import type { Changelog } from './deployment.js';
import type { LocalCopy } from './local-copy.js';
import { type Applied, isFresh, isValidAt, type RestoreOptions, restore } from './restore.js';
import { endOf } from './task-state.js';

export interface StandbysOptions {
  readonly cluster: Cluster;
  readonly changelog: Changelog;
  /** Called when a copy has first caught up. */
  onWarm(): void;
  onFailure(error: unknown): void;
}

interface Standby {
  readonly stopping: AbortController;
  /** Whether it has been close to the end of the changelog. */
  isWarm: boolean;
  finished: Promise<void>;
}

/** Between two looks at the changelog. It bounds what a takeover must read, and each look costs a write to disk. */
const ROUND_MS = 200;
/** Lets an owner on this machine be the first at a folder that both could use. */
const OWNER_FIRST_MS = 1000;
/** A copy with no more records than this to read counts as caught up, as under load it may never be at the end. */
const WARM_LAG_MAX = 10_000;
const POLL_MS = 20;
/** A round may take this long however short the changelog's retention of deletes is, or none would ever end. */
const ROUND_PATIENCE_MS = 60_000;

/** A round has been held up for so long that compaction may have removed deletes which it had yet to read. */
class Overtaken extends Error {}

/**
 * Copies of the state of tasks that other instances run. Each is restored again and again from the committed records
 * of the changelog, so it is never ahead of the log, and a task that opens it has only the last moment to read.
 */
export class Standbys {
  readonly #options: StandbysOptions;
  readonly #standbys = new Map<number, Standby>();
  /** With connections of their own, so that their backlog delays neither the fetches nor the commits of the tasks. */
  readonly #cluster: Cluster;
  readonly #fetcher: Fetcher;
  readonly #news: Wakeup;

  constructor(options: StandbysOptions) {
    this.#options = options;
    const { config, network, clock } = options.cluster;
    this.#cluster = new Cluster(config, () => {}, network);
    this.#news = new Wakeup(clock);
    this.#fetcher = new Fetcher({ cluster: this.#cluster, now: () => clock.wallMs(), wake: () => this.#news.notify() });
  }

  get tasks(): number[] {
    return [...this.#standbys.keys()];
  }

  get warm(): number[] {
    return this.tasks.filter((task) => this.#standbys.get(task)?.isWarm);
  }

  /** Does nothing if the task is followed already. */
  follow(task: number, copy: LocalCopy): void {
    if (this.#standbys.has(task)) return;
    const standby: Standby = { stopping: new AbortController(), isWarm: false, finished: Promise.resolve() };
    this.#standbys.set(task, standby);
    standby.finished = this.#follow(task, copy, standby).catch((error: unknown) => {
      if (!standby.stopping.signal.aborted && !(error instanceof Closed)) this.#options.onFailure(error);
    });
  }

  /** Stops following all other tasks, and closes their copies. */
  async keepOnly(tasks: readonly number[]): Promise<void> {
    const leaving = [...this.#standbys].filter(([task]) => !tasks.includes(task));
    for (const [task, { stopping }] of leaving) {
      this.#standbys.delete(task);
      stopping.abort();
    }
    await Promise.all(leaving.map(([, { finished }]) => finished));
  }

  close(): Promise<void> {
    this.#cluster.close();
    return this.keepOnly([]);
  }

  async #follow(task: number, copy: LocalCopy, standby: Standby): Promise<void> {
    const { changelog } = this.#options;
    const { clock } = this.#cluster;
    const { signal } = standby.stopping;
    let roundStartedAt = 0;
    const noteWarm = (): void => {
      if (standby.isWarm) return;
      standby.isWarm = true;
      this.#options.onWarm();
    };
    const options: RestoreOptions = {
      fetcher: this.#fetcher,
      changelog,
      task,
      checkWanted() {
        signal.throwIfAborted();
        if (clock.wallMs() - roundStartedAt > Math.max(changelog.deleteRetentionMs, ROUND_PATIENCE_MS))
          throw new Overtaken();
      },
      news: () => this.#news.wait(POLL_MS),
      onProgress: (done, total) => {
        if (total - done <= WARM_LAG_MAX) noteWarm();
      },
    };
    const lookAtEnd = (): Promise<number> =>
      unlessAborted(endOf(this.#cluster, { topic: changelog.topic.name, partition: task }), signal);

    if (copy.mayCompete) await sleep(clock, OWNER_FIRST_MS, signal);
    for (; ; standby.isWarm = false) {
      let end = await lookAtEnd();
      const isValid = (applied: Applied): boolean => isValidAt(changelog, applied, end, clock.wallMs());
      const opened = await copy.open(isValid, () => signal.throwIfAborted());
      try {
        for (let { applied } = opened; applied === undefined || isValid(applied); end = await lookAtEnd()) {
          roundStartedAt = clock.wallMs();
          if (applied === undefined || applied.offset < end || !isFresh(changelog, applied, clock.wallMs()))
            applied = await restore(options, opened.backend, applied);
          noteWarm();
          await sleep(clock, ROUND_MS, signal);
        }
      } catch (error) {
        if (!(error instanceof Overtaken)) throw error;
      } finally {
        await opened.backend.close();
      }
    }
  }
}

/** A call to Kafka waits for as long as a partition has no leader, which must not hold up a rebalance. */
function unlessAborted<T>(call: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(new Closed());
    if (signal.aborted) abort();
    signal.addEventListener('abort', abort);
    void call.then(resolve, reject).finally(() => signal.removeEventListener('abort', abort));
  });
}
