import type { Fenced } from '../../connectors/kafka/client/errors.js';
import type { Application } from './application.js';
import { AsofError } from '../../types/errors.js';

const REFUSALS_MAX = 5;
const WINDOW_MS = 300_000;
/** Leaves time for a topic that was made again, which has the same effect, to be found out first. */
const PAUSE_STEP_MS = 300;

/**
 * Tells a refused commit that joining again cures from one that it does not. A process that was paused or cut off has
 * lost its place in the group. One that keeps its place and is fenced again and again shares its transactional ids.
 */
export class FencingWatch {
  readonly #application: Application;
  #memberId: string | undefined;
  #times: number[] = [];

  constructor(application: Application) {
    this.#application = application;
  }

  /** Gives how long to wait before joining again, or throws if there have been too many. */
  note(refusal: Fenced, memberId: string | undefined, now: number): number {
    if (refusal.isByGroup) return 0;
    this.#times = [...this.#times.filter((at) => memberId === this.#memberId && now - at < WINDOW_MS), now];
    this.#memberId = memberId;
    if (this.#times.length < REFUSALS_MAX) return (this.#times.length - 1) * PAUSE_STEP_MS;
    const problem = `Kafka has refused ${REFUSALS_MAX} commits of ${this.#application.id} in a short time (${refusal.message}), though this process kept its place in the group`;
    const cure = `If another application uses the transactional ids '${this.#application.transactionalIdPrefix}-N', give each its own 'sink.transactional-id-prefix'. If none does, commits take too long: raise 'properties.transaction.timeout.ms'.`;
    throw new AsofError('connection', `${problem}. ${cure}`);
  }
}
