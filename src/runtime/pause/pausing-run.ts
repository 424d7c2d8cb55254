import { Demand } from '../../operators/operator.js';
import { flowInto } from '../../plan/tree.js';
import type { Claim } from '../claim/claim.js';
import type { Feed } from '../feed.js';
import { commitUpgrade, rebuiltStores } from '../manifest/fit-state.js';
import { nextFeed } from '../scheduler.js';
import type { NamedNode } from '../state-names.js';
import type { Redone } from '../stats.js';
import { Task, type TaskOptions } from '../task.js';
import { noteAddedSteps } from './added-steps.js';
import { BranchRun, LateRow } from './branch-run.js';
import { type Branch, hasProcessor, holdsRows, stagesOf } from './branches.js';
import { History } from './history.js';
import { SavepointRule } from './savepoint-rule.js';

/** What the present stage is doing: checking its past, reading its input, or giving what the end of that releases. */
type Phase = 'checking' | 'reading' | 'ending';

/**
 * Drives a durable task over bounded input, whose end is only a pause. Each branch takes a savepoint when it has read
 * all, and only then is told of the end. What that releases is provisional: the next run starts from the savepoint.
 *
 * The versioned tables come first. Nothing is committed until every branch has been found able to go on, unless memory
 * asks for it, so that a refusal changes nothing.
 */
export class PausingRun {
  readonly task: Task;
  readonly #options: TaskOptions;
  readonly #history: History;
  readonly #stages: readonly (readonly BranchRun[])[];
  readonly #rule = new SavepointRule();
  #stageIndex = 0;
  #phase: Phase = 'checking';

  private constructor(task: Task, options: TaskOptions, history: History, stages: readonly (readonly BranchRun[])[]) {
    this.task = task;
    this.#options = options;
    this.#history = history;
    this.#stages = stages;
  }

  static async open(claim: Claim, options: TaskOptions): Promise<PausingRun> {
    const { plan, names } = claim;
    const branches = stagesOf(names.keys());
    // The history must not take an upgrade for a change that it can take back.
    await commitUpgrade(options.storage, names, plan.settings.timeZone, options.rebuild);
    const history = await History.open(options.storage, claim, branches.flat());
    for (const branch of branches.flat()) noteAddedSteps(claim, branch, history);
    for (const store of rebuiltStores(names, options.rebuild))
      await (options.keepPast ? history.dropBaseline(store) : history.prepareRebuild(store));
    const stages = branches.map((stage) =>
      stage.map((branch): BranchRun => new BranchRun(branch, history, () => task, options)),
    );
    const pauseOf = (node: NamedNode): BranchRun =>
      stages.flat().find(({ branch }) => branch.nodes.has(node)) as BranchRun;
    const task = await Task.open(plan, { ...options, claim, pauseOf });
    await history.record();
    return new PausingRun(task, options, history, stages);
  }

  get isDone(): boolean {
    return this.#stageIndex === this.#stages.length;
  }

  get redone(): Redone[] {
    return this.#stages.flat().flatMap(({ redone }) => redone);
  }

  /** Whether it may commit now. `isUrgent` if memory asks for it. */
  allowsCheckpoint(isUrgent: boolean): boolean {
    if (this.#isAtSinks) return this.#phase === 'reading';
    return isUrgent || this.#history.manifest === undefined;
  }

  /** False if no source has anything now. */
  async step(): Promise<boolean> {
    return (await this.#unlessLate(() => this.task.asStep(() => this.#step()))) ?? true;
  }

  async tick(): Promise<void> {
    if (this.#phase !== 'checking') await this.#unlessLate(() => this.task.tick((node) => this.#isActive(node)));
  }

  /** `beforeCommit` sees all that the commit holds. */
  async checkpoint(beforeCommit?: () => Promise<void>): Promise<void> {
    await this.task.prepare();
    if (this.isDone) this.task.completeness.mark(true);
    for (const run of this.#stage) run.count();
    await beforeCommit?.();
    await this.#history.record();
    await this.task.commit();
  }

  /** Puts the output in its place. A run that was stopped leaves the last run's provisional rows where it has no others. */
  async finish(): Promise<void> {
    const isOver = this.isDone;
    if (isOver ? this.#commitsEnd : this.allowsCheckpoint(false)) await this.checkpoint();
    if (!isOver && this.#phase !== 'reading') return;
    for (const end of this.task.sinks.values()) if (isOver || end.rows > 0) await end.finish();
  }

  get #stage(): readonly BranchRun[] {
    return this.#stages[this.#stageIndex]?.filter(({ isIdle }) => !isIdle) ?? [];
  }

  get #isAtSinks(): boolean {
    return this.#stageIndex >= this.#stages.length - 1;
  }

  /** Queries read what is committed, and some stores are filled only by the end. */
  get #commitsEnd(): boolean {
    return (
      this.#options.drain === true || this.#stages[this.#stages.length - 1].some(({ branch }) => storesAtEnd(branch))
    );
  }

  #isActive(node: NamedNode): boolean {
    return this.#stage.some(({ branch }) => branch.nodes.has(node));
  }

  async #step(): Promise<boolean> {
    if (this.#phase === 'checking') {
      await this.#check();
    } else if (!(await this.task.dataflow.resume((node) => this.#isActive(node)))) {
      const unread = this.#stage.flatMap(({ feeds }) => feeds).filter((feed) => this.#isUnread(feed));
      if (this.#phase === 'ending') await this.#closeStage();
      else if (unread.length === 0) await this.#pause();
      else if (!(await this.#read(unread))) return false;
    }
    await this.#heedReaders();
    return true;
  }

  /** Every branch is checked before any goes back. */
  async #check(): Promise<void> {
    const ways = [];
    for (const run of this.#stage) ways.push({ run, way: await run.check() });
    for (const { run, way } of ways) if (way !== undefined) await run.goBack(way);
    if (this.#isAtSinks) {
      for (const { store } of this.#history.manifest?.dimensions ?? []) await this.#history.dropBaseline(store);
      // Output is cut back only once the state is, so that a crash between the two leaves no gap.
      if (ways.some(({ way }) => way !== undefined)) await this.checkpoint();
    }
    this.#phase = 'reading';
    for (const run of this.#stage) await run.begin();
  }

  /** A versioned table is read whole whatever its joins want, as it may have changed beneath them. */
  #isUnread(feed: Feed): boolean {
    return this.#isAtSinks ? feed.demand() !== Demand.none : !feed.isExhausted;
  }

  async #read(unread: readonly Feed[]): Promise<boolean> {
    // A source that is paused until another has ended would wait for ever.
    const isAnyWanted = unread.some((feed) => feed.demand() > Demand.paused);
    const feed = isAnyWanted ? nextFeed(unread, this.#options.clock.now) : unread.find(({ isQuiet }) => !isQuiet);
    if (feed === undefined) return false;
    const run = this.#stage.find(({ feeds }) => feeds.includes(feed)) as BranchRun;
    const step = await feed.step();
    const isDue = this.#rule.isDue(run.branch, feed, step, run.count());
    if (isDue && !run.sinks.some(({ isClosed }) => isClosed)) await this.#save([run]);
    return true;
  }

  async #pause(): Promise<void> {
    const { drain = false } = this.#options;
    if (this.#isAtSinks && !this.#commitsEnd) this.task.completeness.mark(true);
    // The others have ended already, if one had to go back during its end.
    const runs = this.#stage.filter(({ branch }) => !this.#history.of(branch).isTail);
    await this.#save(runs, { isLast: true });
    this.#phase = 'ending';
    for (const run of runs) {
      if (run.isDrained) continue;
      for (const end of drain ? [] : run.sinks) end.beginProvisional();
      for (const feed of run.feeds) await feed.end();
    }
  }

  async #closeStage(): Promise<void> {
    if (!this.#isAtSinks) {
      this.task.dataflow.snapshot();
      await this.#history.record();
    } else if (this.#options.drain) {
      for (const run of this.#stage) if (!run.isDrained) run.markDrained();
    }
    this.#stageIndex++;
    this.#phase = 'checking';
  }

  async #save(runs: readonly BranchRun[], { isLast = false } = {}): Promise<void> {
    const save = async (): Promise<void> => {
      for (const run of runs) {
        run.count();
        await this.#history.save(run.branch);
        if (isLast) this.#history.amend(run.branch, { isTail: true });
      }
    };
    if (this.#isAtSinks) return this.checkpoint(save);
    this.task.dataflow.snapshot();
    await save();
  }

  async #heedReaders(): Promise<void> {
    for (const run of this.#stage) {
      if (!run.sinks.some((end) => end.takeDoubt()) || !(await run.goBackForReader())) continue;
      this.#options.onNotice?.('the reader left early, so the next run gives these rows again');
      await this.checkpoint();
    }
  }

  async #unlessLate<T>(act: () => Promise<T>): Promise<T | undefined> {
    try {
      return await act();
    } catch (error) {
      if (!(error instanceof LateRow)) throw error;
      await error.run.goBackForLateRow();
      if (this.#isAtSinks) await this.checkpoint();
      this.#phase = 'reading';
      return this.#unlessLate(() => error.run.begin().then(() => undefined));
    }
  }
}

/** Whether the end of the input writes to a store that queries read. */
function storesAtEnd(branch: Branch): boolean {
  if (hasProcessor(branch) || branch.dimensions.length > 0) return true;
  return branch.steps.some((step) => step.kind === 'aggregate' && step.publication && holdsRows(flowInto(step.input)));
}
