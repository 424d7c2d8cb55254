import type { EncodeRequest } from '../../formats/format.js';
import type { Progress } from '../../operators/progress.js';
import type { CutStage } from '../../plan/stages.js';
import type { MemoryLimits } from '../../state/memory/budget.js';
import { AsofError, assert } from '../../types/errors.js';
import type { RowPlace } from '../../types/provenance.js';
import { type StepFigures, StepTotal } from '../figures.js';
import type { NamedNode } from '../state-names.js';
import { BufferPool } from './buffer-pool.js';
import type { StageContext } from './context.js';
import type { FailedPart, Reply, Request, StageSpec, TaskReport } from './messages.js';
import { StageTask } from './stage-task.js';
import { TaskHandle } from './task-handle.js';
import type { Worker } from './thread-pool.js';

export interface StageTasksOptions {
  readonly encoding?: EncodeRequest | undefined;
  /** Of each task, where they keep state. */
  readonly memory?: MemoryLimits;
}

/** The tasks of one stage, one on each thread that has had work of it, and what they have reported. */
export class StageTasks {
  readonly #context: StageContext;
  readonly #cut: CutStage;
  readonly #spec: StageSpec;
  readonly #id: number;
  readonly #handles = new Map<Worker | undefined, TaskHandle>();
  readonly #totals: readonly StepTotal<TaskHandle>[];
  readonly #spares = new BufferPool();
  #own: StageTask | undefined;

  constructor(context: StageContext, cut: CutStage, { encoding, memory = { bytes: Infinity } }: StageTasksOptions) {
    const { streaming, env } = context.operators;
    const { replyBytesMax } = context.tuning;
    this.#context = context;
    this.#cut = cut;
    this.#spec = { stage: cut.stage, streaming, timeZone: env.timeZone, encoding, memory, replyBytesMax };
    this.#totals = cut.steps.map(() => new StepTotal());
    this.#id = context.register(this);
  }

  /** With no worker, the task on this thread. */
  on(worker: Worker | undefined): TaskHandle {
    const handle = this.#handles.get(worker) ?? (worker === undefined ? this.#openHere() : this.#openOn(worker));
    this.#handles.set(worker, handle);
    return handle;
  }

  /** Empty unless the node is one of its steps. */
  figuresOf(node: NamedNode): StepFigures[] {
    return this.#totals[this.#indexOf(node)]?.parts() ?? [];
  }

  /** Of a step that all its tasks have been told the progress of. It had come as far as `before`. */
  progressOf(node: NamedNode, before: Progress): Progress {
    return this.#totals[this.#indexOf(node)].progress(before);
  }

  /** Sets the row aside, or throws if it stops the run. */
  reportFailure({ step, code, message, text }: FailedPart, place: RowPlace | undefined): void {
    const { onFailedRow } = this.#context.dataflow.contextOf(this.#cut.steps[step]);
    onFailedRow?.({ error: new AsofError(code, message), text, place });
  }

  async close(): Promise<void> {
    await this.#own?.close();
  }

  #indexOf(node: NamedNode): number {
    return this.#cut.steps.findIndex((step) => step === node);
  }

  #openHere(): TaskHandle {
    const { dataflow, decodeBlock } = this.#context;
    const dimensions = new Map(this.#cut.lookups.map((node) => [node.store, dataflow.dimensionOf(node)]));
    const onReply = (reply: Reply): void => handle.receive(reply);
    const task = (this.#own = new StageTask({ spec: this.#spec, dimensions, decodeBlock, onReply }));
    // Only what it decodes can stay in memory that no other thread sees.
    const handle = this.#handleOf((request) => task.handle(request), this.#cut.stage.isPartitioned);
    return handle;
  }

  #openOn(worker: Worker): TaskHandle {
    const isUrgent = this.#cut.stage.isPartitioned;
    const address = { stage: this.#id, isUrgent };
    const shared = this.#cut.lookups.map((node) => {
      const dimension = this.#context.dataflow.dimensionOf(node).share();
      assert(dimension !== undefined, 'a stage looks up only tables that can be shared');
      return [node.store, dimension] as const;
    });
    worker.port.send({ ...address, kind: 'open', spec: this.#spec, dimensions: new Map(shared) });
    const handle = this.#handleOf((request) => {
      if (request.kind === 'run' && !isUrgent) worker.load++;
      worker.port.send({ ...address, ...request, isUrgent: isUrgent || request.kind === 'more' });
    }, true);
    worker.receivers.set(this.#id, (reply) => {
      if (reply.report !== undefined && !isUrgent) worker.load--;
      handle.receive(reply);
    });
    return handle;
  }

  #handleOf(send: (request: Request) => Promise<void> | void, isShared: boolean): TaskHandle {
    const handle: TaskHandle = new TaskHandle({
      context: this.#context,
      spares: this.#spares,
      isShared,
      send,
      onReport: (report) => this.#take(handle, report),
    });
    return handle;
  }

  #take(handle: TaskHandle, { steps, counters }: TaskReport): void {
    steps.forEach((figures, index) => this.#totals[index].update(handle, figures));
    for (const [name, amount] of counters) this.#context.operators.count(name, amount);
  }
}
