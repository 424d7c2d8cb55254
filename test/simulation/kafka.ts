/**
 * Runs a random Kafka application in several real instances, against a cluster in memory and on a virtual clock. One
 * seed decides the script, the traffic, the instances and their tasks, the delay of every request, and the faults.
 * Once those are over the application must catch up, and its committed output must be that of a naive model.
 */
import { ok } from 'node:assert/strict';
import type { TaskState } from '../../src/deploy/kafka/task-state.js';
import { messageOf } from '../../src/types/errors.js';
import { type Random, seededRandom } from '../support/random.js';
import { Brokers } from './kafka/brokers.js';
import { Faults, type Target } from './kafka/faults.js';
import {
  areEventsCommitted,
  checkLocalState,
  checkOffset,
  checkSoleWriter,
  differenceOf,
  Ownership,
} from './kafka/invariants.js';
import { batchOfRecord, type Transaction } from './kafka/partition-log.js';
import { Process } from './kafka/process.js';
import { Scheduler } from './kafka/scheduler.js';
import { recordOf, TRAFFIC_MS, Workload, type Write } from './kafka/workload.js';
import type { Coverage } from './threads.js';

/** Far less than Kafka's own timeouts of a transaction and a rebalance, so that to wait for those counts as a hang. */
const PATIENCE_MS = 5000;
const LOOK_MS = 10;
const PROCESSES_MAX = 4;
/** A join that arrives after its second try, or after that of a successor, takes the place of a static member. */
const DISPLACED = /another process has joined the group/;

class Simulation implements Target {
  readonly scheduler = new Scheduler();
  readonly random: Random;
  readonly sessionTimeoutMs: number;
  /** What has happened, for the report of a failure. */
  readonly history: string[] = [];
  readonly #coverage: Coverage;
  readonly #workload: Workload;
  readonly #brokers: Brokers;
  readonly #faults: Faults;
  readonly #hasStaticMembers: boolean;
  readonly #checkedOffsets = new Map<TaskState, number>();
  /** What the script of a new process asks for. */
  #taskCount: number;
  /** With the number that each has as a static member, which its successor takes over. */
  readonly #processes = new Map<Process, number>();
  #started = 0;
  #isEnding = false;
  #failure: unknown;

  constructor(seed: number, coverage: Coverage) {
    const random = (this.random = seededRandom(seed));
    const workload = (this.#workload = new Workload(random));
    const ownership = new Ownership();
    this.#coverage = coverage;
    this.sessionTimeoutMs = workload.sessionTimeoutMs;
    this.#hasStaticMembers = random.chance(0.2);
    this.#taskCount = random.pick([1, 2, 2, 3]);
    this.#faults = new Faults(this, TRAFFIC_MS);
    this.#brokers = new Brokers({
      scheduler: this.scheduler,
      random,
      count: random.pick([1, 1, 1, 2]),
      markerDelayMs: () => this.#faults.markerDelayMs(),
      onCommit: (transaction) => ownership.checkCommit(transaction),
      onOffset: checkOffset,
      note: (event) => this.note(event),
    });
    this.note(workload.query.name, JSON.stringify({ ...workload.partitions, tasks: this.#taskCount }));
    for (const [topic, count] of Object.entries(workload.partitions)) this.#brokers.createTopic(topic, count);
    for (const write of workload.writes) this.scheduler.at(write.atMs, () => this.#write(write));
    this.start();
    for (let left = random.pick([0, 1, 1, 2]); left > 0; left--)
      this.scheduler.at(random.below(random.pick([10, TRAFFIC_MS])), () => this.start());
    if (random.chance(0.1)) this.scheduler.at(random.below(TRAFFIC_MS), () => this.#rescale());
  }

  async run(): Promise<void> {
    const [brokers, workload] = [this.#brokers, this.#workload];
    await this.#runWhile(() => this.scheduler.nowMs <= TRAFFIC_MS && 'the traffic goes on');
    await this.#runWhile(() => differenceOf(brokers, workload) ?? (!areEventsCommitted(brokers) && 'the offsets lag'));
    this.#isEnding = true;
    for (const process of this.#processes.keys()) process.stop();
    await this.#runWhile(() => this.#processes.size > 0 && 'a process does not stop');
    const difference = differenceOf(brokers, workload);
    ok(difference === undefined, difference);
  }

  note(event: string, detail?: string): void {
    this.#coverage.add(event);
    this.#log(detail === undefined ? event : `${event}: ${detail}`);
  }

  start(): void {
    if (this.#isEnding || this.#processes.size >= PROCESSES_MAX) return;
    const { scheduler, random } = this;
    const seats = [...this.#processes.values()];
    let seat = 0;
    while (seats.includes(seat)) seat++;
    const name = `process ${++this.#started}`;
    const process: Process = new Process({
      name,
      scheduler,
      brokers: this.#brokers,
      plan: this.#workload.planOf(this.#taskCount, this.#hasStaticMembers ? `seat-${seat}` : undefined),
      runnersMax: random.pick([1, 1, 1, 2]),
      skewMs: random.below(2000) - 1000,
      readingCostMs: random.pick([0.001, 0.02]),
      fateOf: (api) => this.#faults.fateOf(process, api),
      log: (message) => this.#hear(name, message),
      onExit: (error) => {
        this.#log(`${name} exits`);
        if (error !== undefined && !DISPLACED.test(messageOf(error))) this.#failure ??= error;
        else if (error === undefined && !process.isStopping) this.#failure ??= new Error(`${name} ends unasked`);
        this.#replace(process);
      },
    });
    this.#log(`${name} starts`);
    this.#processes.set(process, seat);
  }

  crash(process: Process): void {
    process.kill();
    this.#replace(process);
  }

  moveLeaders(): void {
    this.#brokers.moveLeaders();
  }

  /** The last process is always started again, and the others sometimes. */
  #replace(process: Process): void {
    this.#processes.delete(process);
    if (this.#processes.size === 0 || this.random.chance(0.5))
      this.scheduler.after(this.random.below(20), () => this.start());
  }

  /** Restarts the processes with another number of tasks, one after the other. */
  #rescale(): void {
    this.#taskCount = 1 + ((this.#taskCount + this.random.below(2)) % 3);
    this.#log(`the script asks for ${this.#taskCount} tasks`);
    for (const process of this.#processes.keys()) this.scheduler.after(this.random.below(40), () => process.stop());
    this.start();
  }

  /** Now and then a row comes behind a copy of itself, in a transaction that stays open for a while and then aborts. */
  #write({ topic, partition, row }: Write): void {
    const log = this.#brokers.logsOf(topic)[partition];
    if (this.random.chance(0.05)) {
      const producer = this.#brokers.transactions.newProducer();
      const transaction: Transaction = { outcome: 'abort' };
      log.append(batchOfRecord(recordOf({ ...row, id: -row.id }), producer), transaction);
      this.scheduler.after(this.random.below(30), () => log.writeMarker(producer, 'abort'));
    }
    log.append(batchOfRecord(recordOf(row)));
  }

  /** `pending` says what has yet to happen. */
  async #runWhile(pending: () => string | false): Promise<void> {
    const { scheduler } = this;
    const deadlineMs = scheduler.nowMs + PATIENCE_MS;
    for (let problem = pending(); problem !== false; problem = pending()) {
      ok(scheduler.nowMs < deadlineMs, `after ${PATIENCE_MS} ms without faults, ${problem}`);
      let isDue = false;
      scheduler.after(LOOK_MS, () => (isDue = true));
      while (!isDue) {
        await scheduler.step();
        if (this.#failure !== undefined) throw this.#failure;
        for (const state of this.#changedStates()) {
          checkSoleWriter(this.#brokers, state, this.#checkedOffsets.get(state) ?? state.offset);
          this.#checkedOffsets.set(state, state.offset);
          await checkLocalState(this.#brokers, state);
        }
      }
    }
  }

  #changedStates(): TaskState[] {
    const changed: TaskState[] = [];
    for (const { runners } of this.#processes.keys()) {
      for (const { state } of runners.flatMap(({ running }) => running)) {
        if (this.#checkedOffsets.get(state) !== state.offset) changed.push(state);
      }
    }
    return changed;
  }

  #hear(name: string, message: string): void {
    if (message.includes('ready to take over')) this.#coverage.add('a standby catches up');
    if (message.includes('dealing the state out')) this.#coverage.add('a rescaling');
    if (message.startsWith('restoring')) this.#coverage.add('a restore');
    this.#log(`${name}: ${message}`);
  }

  #log(line: string): void {
    this.history.push(`${this.scheduler.nowMs.toFixed(3).padStart(10)} ms  ${line}`);
  }
}

/** Throws if an invariant is broken. Returns the history of the run, which is the same each time. */
export async function simulateKafka(seed: number, coverage: Coverage = new Set()): Promise<string[]> {
  const simulation = new Simulation(seed, coverage);
  try {
    await simulation.run();
    return simulation.history;
  } catch (cause) {
    const problem = cause instanceof Error ? cause.stack : messageOf(cause);
    throw new Error(`seed ${seed}: ${problem}\n${simulation.history.join('\n')}`, { cause });
  }
}
