import type { Random } from '../../support/random.js';
import type { Api } from './brokers.js';
import type { Fate } from './connection.js';
import type { Process } from './process.js';
import type { Scheduler } from './scheduler.js';

/** What faults are done to. */
export interface Target {
  readonly scheduler: Scheduler;
  readonly random: Random;
  readonly sessionTimeoutMs: number;
  start(): void;
  crash(process: Process): void;
  moveLeaders(): void;
  note(event: string, detail?: string): void;
}

/** It befalls a process as that sends a request, and may change what becomes of the request. */
type Fault = (target: Target, process: Process, longMs: number) => Partial<Fate> | void;

/** Sets off a rebalance, and pauses the process as it joins: with all its work committed, so that nothing is refused. */
const PAUSE_IN_REBALANCE = 'a pause in a rebalance';

interface Trap {
  readonly api: Api;
  readonly kind: string;
  /** By default the next that sends such a request. */
  readonly process?: Process;
}

const FAULTS: Record<string, Fault> = {
  'a crash before a request'(target, process) {
    target.crash(process);
    return { loss: 'request' };
  },
  'a crash after a request': (target, process) => target.crash(process),
  'a pause': (_, process, longMs) => process.pause(longMs),
  'a pause with a slow request'(_, process, longMs) {
    process.pause(longMs);
    return { requestDelayMs: longMs };
  },
  [PAUSE_IN_REBALANCE]: (target) => target.start(),
  'a stall': (_, process, longMs) => process.stall(longMs),
  'a slow request': (_, __, longMs) => ({ requestDelayMs: longMs }),
  'a slow answer': (_, __, longMs) => ({ answerDelayMs: longMs }),
  'a lost request': () => ({ loss: 'request' }),
  'a lost answer': () => ({ loss: 'answer' }),
  'a late request': (_, __, longMs) => ({ loss: 'late', requestDelayMs: longMs / 4 }),
  'an instance joins': (target) => target.start(),
  'an instance leaves': (_, process) => process.stop(),
  'leaders move': (target) => target.moveLeaders(),
};

/** These find most, as they are what fencing is for. */
const FREQUENT = [
  'a crash before a request',
  'a crash after a request',
  'a pause',
  'a pause with a slow request',
  PAUSE_IN_REBALANCE,
];
const KINDS = [...Object.keys(FAULTS), ...FREQUENT];

const COMMIT_STEPS: readonly Api[] = ['addPartitionsToTxn', 'produce', 'addOffsetsToTxn', 'txnOffsetCommit', 'endTxn'];
const OTHER_STEPS: readonly Api[] = ['joinGroup', 'syncGroup', 'initProducerId', 'heartbeat', 'fetch', 'listOffsets'];

/** Delays every request a little, so that connections overtake each other, and lies in wait for some with a fault. */
export class Faults {
  readonly #target: Target;
  readonly #latencyMs: number;
  readonly #traps: Trap[] = [];
  #joinedAtMs = -Infinity;
  #isOver = false;

  constructor(target: Target, untilMs: number) {
    const { random, scheduler } = target;
    this.#target = target;
    this.#latencyMs = random.pick([0.2, 0.5, 1.5]);
    for (let left = random.below(8); left > 0; left--) {
      const api = random.pick(random.chance(0.7) ? COMMIT_STEPS : OTHER_STEPS);
      const kind = random.pick(KINDS);
      scheduler.at(random.below(untilMs), () => this.#traps.push({ api, kind }));
    }
    scheduler.at(untilMs, () => (this.#isOver = true));
  }

  /** Mostly short, with a long tail. */
  #delayMs(): number {
    const { random } = this.#target;
    return (this.#latencyMs * (1 + random.below(100)) * (random.chance(0.02) ? 10 : 1)) / 100;
  }

  /** A commit can be answered long before its records can be read. That matters most when their task moves. */
  markerDelayMs(): number {
    const { random, scheduler, sessionTimeoutMs } = this.#target;
    const isRebalancing = scheduler.nowMs - this.#joinedAtMs < sessionTimeoutMs / 2;
    const isSlow = !this.#isOver && random.chance(isRebalancing ? 0.6 : 0.02);
    return isSlow ? random.below(sessionTimeoutMs) : this.#delayMs();
  }

  fateOf(process: Process, api: Api): Fate {
    if (api === 'joinGroup') this.#joinedAtMs = this.#target.scheduler.nowMs;
    const fate = { requestDelayMs: this.#delayMs(), answerDelayMs: this.#delayMs() };
    const index = this.#traps.findIndex((trap) => trap.api === api && (trap.process ?? process) === process);
    if (index < 0 || this.#isOver) return fate;
    const [{ kind }] = this.#traps.splice(index, 1);
    if (kind === PAUSE_IN_REBALANCE) this.#traps.push({ api: 'joinGroup', kind: 'a pause', process });
    const target = this.#target;
    const longMs = (target.sessionTimeoutMs * (50 + target.random.below(200))) / 100;
    target.note(kind, `${process.name}, at ${api}, ${longMs} ms`);
    if (kind.startsWith('a crash') && COMMIT_STEPS.includes(api)) target.note(`a crash at ${api}`);
    return { ...fate, ...FAULTS[kind](target, process, longMs) };
  }
}
