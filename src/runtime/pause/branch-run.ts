import { CannotCutBack } from '../../connectors/connector.js';
import type { Pause } from '../../operators/operator.js';
import { comesAtOnce } from '../../plan/rewrite/later-runs.js';
import { AsofError } from '../../types/errors.js';
import { positionsMapOf } from '../bookmarks.js';
import type { Feed } from '../feed.js';
import type { JobOptions } from '../job-options.js';
import type { SinkEnd } from '../sink-end.js';
import type { Redone } from '../stats.js';
import type { Task } from '../task.js';
import { type Branch, holdsRows } from './branches.js';
import { type Cause, editCauses, fromStart, latenessCause, sourceCauses, versionCauses } from './causes.js';
import type { History } from './history.js';
import { presentSavepointOf, START } from './savepoints.js';
import { inputObstacle, refusal, tablesOf, type Traveller, type WayBack, wayBack } from './way-back.js';

/** Thrown through a step, to end it before the row is left out. */
export class LateRow extends Error {
  readonly run: BranchRun;

  constructor(run: BranchRun) {
    super('a row came after its result');
    this.run = run;
  }
}

/** One branch during a run: it checks that the rows which it has given still hold, and goes back where they do not. */
export class BranchRun implements Pause, Traveller {
  readonly branch: Branch;
  readonly history: History;
  readonly redone: Redone[] = [];
  /** Set once it has nothing more to do in this run, and its end is not to be signalled. */
  isIdle = false;
  readonly #task: () => Task;
  readonly #options: JobOptions;
  /** The rows of each feed and sink that the history's counts include. */
  readonly #counted = new WeakMap<Feed | SinkEnd, number>();
  /** The epoch in which this run began to read. */
  #firstEpoch = START.epoch;
  #hasBegun = false;
  #hasFrozen = false;

  constructor(branch: Branch, history: History, task: () => Task, options: JobOptions) {
    this.branch = branch;
    this.history = history;
    this.#task = task;
    this.#options = options;
  }

  get epoch(): number {
    return presentSavepointOf(this.history.of(this.branch)).epoch;
  }

  get feeds(): Feed[] {
    return [...this.#task().feeds].filter(([, [node]]) => this.branch.nodes.has(node)).map(([feed]) => feed);
  }

  get sinks(): SinkEnd[] {
    return this.branch.sinks.map((sink) => this.#task().sinks.get(sink) as SinkEnd);
  }

  get isDrained(): boolean {
    return this.history.of(this.branch).isDrained === true;
  }

  noteLate(): void {
    const { feeds } = this;
    const isFromStart = this.#firstEpoch === START.epoch;
    if (this.#options.keepPast || (this.#hasFrozen && isFromStart)) return;
    const isLateToday = feeds.some(({ progress }) => progress.earliestLate < Infinity);
    const isOfEarlierRun = !isFromStart && (!isLateToday || feeds.some(({ progress }) => progress.hasRowOfEarlierRun));
    const canRedo =
      feeds.every(({ reader }) => reader.past !== undefined) &&
      this.branch.sinks.every(({ connector }) => connector.output === 'revocable');
    // Otherwise it is late as in a run without state: by the watermark of this run's own rows.
    if (isOfEarlierRun || canRedo) throw new LateRow(this);
  }

  /** Adds the rows since the last call to the history's counts. Gives how many have been read since the last savepoint. */
  count(): number {
    const { branch, history } = this;
    let { read, fleeting, given } = history.of(branch);
    const newRowsOf = (counter: Feed | SinkEnd, rows: number): number => {
      const earlier = this.#counted.get(counter) ?? 0;
      this.#counted.set(counter, rows);
      return rows - earlier;
    };
    for (const feed of this.feeds) {
      const rows = newRowsOf(feed, feed.rows);
      read += rows;
      if (feed.reader.past === undefined) fleeting += rows;
      if (rows > 0 && this.isDrained) throw drainedError(feed);
    }
    for (const [index, end] of this.sinks.entries()) {
      if (branch.sinks[index].connector.output !== 'revocable') given += newRowsOf(end, end.finalRows);
    }
    history.amend(branch, { read, fleeting, given });
    return read - presentSavepointOf(history.of(branch)).read;
  }

  /** Before any row is read: where the branch must go back to, if anywhere. Throws if it must and cannot. */
  async check(): Promise<WayBack | undefined> {
    const { branch, history } = this;
    const found = [
      ...editCauses(branch, history),
      ...sourceCauses(branch, this.feeds),
      ...(await versionCauses(branch, this.#task().dataflow, history)),
    ];
    if (this.#options.keepPast) this.#dismissEdits();
    const causes = found.filter(({ kind }) => !this.#options.keepPast || kind === 'input' || kind === 'last-line');
    const certain = causes.filter(({ kind }) => kind !== 'doubt');
    if (certain.length < causes.length) {
      const way = await wayBack(this, causes);
      if (way.obstacle === undefined) return way;
      if (way.cause.kind === 'doubt') {
        const kept = `the earlier rows of ${tablesOf(branch)} stay as they are, as ${way.obstacle.problem}`;
        this.#options.onWarning?.(`${way.cause.description}; ${kept}`);
      }
    }
    // It has had its one try.
    if (found.some(({ kind }) => kind === 'doubt')) await this.#dismissDoubt();
    return certain.length > 0 ? this.#requiredWay(certain) : undefined;
  }

  async goBack(way: WayBack): Promise<void> {
    const { savepoint } = way.to;
    const since = savepoint.epoch === START.epoch ? undefined : new Date(savepoint.at).toISOString();
    try {
      await this.#reopenAt(way);
      this.redone.push({ table: tablesOf(this.branch), since, cause: way.cause.description });
    } catch (error) {
      if (!(error instanceof CannotCutBack) || since === undefined) throw error;
      await this.goBack(await this.#requiredWay([fromStart(way.cause.kind, way.cause.description)]));
    }
  }

  /** From here on rows are read. */
  async begin(): Promise<void> {
    const { dataflow } = this.#task();
    if (this.epoch !== START.epoch) await this.history.save(this.branch);
    this.#hasBegun = true;
    this.#firstEpoch = this.history.of(this.branch).read === 0 ? START.epoch : this.epoch;
    if (this.#hasFrozen) for (const { progress } of this.feeds) progress.freeze();
    // Those downstream first, as what they hold came before.
    for (const [node, operator] of [...dataflow.operators].reverse())
      if (this.branch.nodes.has(node)) await operator.resume?.();
  }

  /** Goes back to before the result that a late row belongs to. No watermark moves after that, so none is late again. */
  async goBackForLateRow(): Promise<void> {
    this.count();
    await this.goBack(await this.#requiredWay([latenessCause(this.feeds)]));
    this.#hasFrozen = true;
  }

  /** What was written into a pipe may never have been read, so all of this run's rows come again in the next. */
  async goBackForReader(): Promise<boolean> {
    const spares: Cause['spares'] = ({ savepoint }) => savepoint.epoch <= this.#firstEpoch;
    this.count();
    const way = await wayBack(this, [{ kind: 'doubt', description: 'the reader left', spares }]);
    if (this.sinks.length > 1 || (await inputObstacle(this, way.to)) !== undefined) return false;
    await this.#reopenAt(way, { closesSinks: true });
    return (this.isIdle = true);
  }

  markDrained(): void {
    this.count();
    this.history.amend(this.branch, { isTail: false, isDrained: holdsRows(this.branch.steps) });
  }

  async #requiredWay(causes: readonly Cause[]): Promise<WayBack> {
    const way = await wayBack(this, causes);
    if (way.obstacle !== undefined) throw refusal(this.branch, way, way.obstacle, this.#hasBegun);
    return way;
  }

  async #reopenAt({ to }: WayBack, { closesSinks = false } = {}): Promise<void> {
    for (const { reader, maps } of this.feeds) reader.past?.goBack?.(to.bookmarks(maps.positions));
    await this.#task().reopen(this.branch.nodes, () => this.history.goBack(this.branch, to.savepoint), closesSinks);
  }

  #dismissEdits(): void {
    const { branch, history } = this;
    const present = branch.joins.map((join) => this.#task().dataflow.nameOf(join));
    const missedJoins = history.of(branch).missedJoins?.filter((name) => !present.includes(name));
    history.amend(branch, { addedSteps: undefined, missedJoins });
  }

  /** Format 1 added a whole table to its output in each run. Those are given up, as the next one takes their place. */
  async #dismissDoubt(): Promise<void> {
    const { branch, history } = this;
    const task = this.#task();
    const tables = branch.sinks.filter(
      ({ input, connector }) => connector.output === 'revocable' && comesAtOnce(input),
    );
    if (history.of(branch).doubt === 'ended' && tables.length > 0) {
      await task.reopen(new Set(tables), async () => {
        for (const sink of tables) task.context.storage.drop(positionsMapOf(task.dataflow.nameOf(sink)));
        await history.record();
        await history.save(branch);
      });
    }
    history.amend(branch, { doubt: undefined });
  }
}

function drainedError({ table = 'VALUES' }: Feed): AsofError {
  return new AsofError(
    'state',
    `${table} has new rows, and an earlier run with --drain has given results as final that they would change. Nothing was changed; start afresh with a new state folder`,
  );
}
