/**
 * Shares the thread between jobs and queries. A busy job works for a slice, during which requests are held, and then
 * pauses for them. Each side's turn is measured by the other's last, so neither gets much more than half.
 */
import { setImmediate as nextTurn } from 'node:timers/promises';

const SCAN_SLICE_MS = 3;
const STEPS_PER_LOOK = 16;
const WORK_SLICE_MS = { least: 2, most: 250 };
/** A step that overruns its slice by this much is taken to be waiting, as for a slow sink, and holds nothing up. */
const OVERRUN_MS = 50;
/** The first turn of the event loop may end before the sockets have been polled. */
const QUIET_TURNS = 2;

const held: (() => void)[] = [];
const pausedScans: (() => void)[] = [];
let heldUntil = 0;
let holdTimer: NodeJS.Timeout | undefined;
let arrivals = 0;

/** Says that queries are coming, so that a job that has paused waits a little for them. */
export function noteArrival(): void {
  arrivals++;
}

/** Calls `go` at once, or when the job that is working has paused. */
export function admit(go: () => void): void {
  arrivals++;
  const waitMs = heldUntil - performance.now();
  if (waitMs <= 0) return go();
  held.push(go);
  holdTimer ??= setTimeout(release, waitMs);
}

function release(): void {
  heldUntil = 0;
  clearTimeout(holdTimer);
  holdTimer = undefined;
  for (const go of held.splice(0)) go();
}

function resumeOneScan(): void {
  admit(() => {
    pausedScans.shift()?.();
    if (pausedScans.length > 0) setImmediate(resumeOneScan);
  });
}

/** Cuts a scan into slices. All the scans of a process together get one slice in a turn of the event loop. */
export class ScanPace {
  #steps = 0;
  #dueAt = performance.now() + SCAN_SLICE_MS;

  /** Counts a step, and says whether the slice is used up. */
  isDue(): boolean {
    return ++this.#steps % STEPS_PER_LOOK === 0 && performance.now() > this.#dueAt;
  }

  async pause(): Promise<void> {
    await new Promise<void>((resolve) => {
      if (pausedScans.push(resolve) === 1) setImmediate(resumeOneScan);
    });
    this.#dueAt = performance.now() + SCAN_SLICE_MS;
  }
}

/** The job's side. */
export class WorkPace {
  #workingSince: number | undefined;
  #dueAt = 0;

  get isDue(): boolean {
    return performance.now() >= this.#dueAt;
  }

  /** Turns the event loop while queries keep coming. One turn is not enough: it accepts only one connection. */
  async pause(): Promise<void> {
    const pausedAt = performance.now();
    const until = 2 * pausedAt - (this.#workingSince ?? pausedAt);
    release();
    for (let turns = 0, quiet = 0; quiet < QUIET_TURNS && (turns < QUIET_TURNS || performance.now() < until); turns++) {
      const before = arrivals;
      await nextTurn();
      quiet = arrivals === before ? quiet + 1 : 0;
    }
    const now = (this.#workingSince = performance.now());
    this.#dueAt = now + Math.min(Math.max(WORK_SLICE_MS.least, now - pausedAt), WORK_SLICE_MS.most);
    heldUntil = this.#dueAt + OVERRUN_MS;
  }

  /** The job has nothing to do, so nothing need wait for it. */
  rest(): void {
    this.#workingSince = undefined;
    this.#dueAt = 0;
    release();
  }
}
