/**
 * Spreads the work of a task over threads. The task keeps its sources, its sinks and its storage, and so its one
 * checkpoint. Three kinds of exchange lead from it to stages, of which each thread runs a task, and back:
 *
 * | Stage | Gets | Runs |
 * |---|---|---|
 * | `BlockStage` | a source's blocks, on any thread | decoding, and the steps that treat each batch by itself |
 * | `PartitionedStage` | rows, on the thread of their key | a join with its table, or an aggregation |
 * | `SinkStage` | batches, on any thread | the last steps that treat each batch by itself, and encoding |
 *
 * Each hands its results on in the order in which one thread would have.
 */
import type { SourceReader } from '../../connectors/connector.js';
import type { PlanNode } from '../../operators/node.js';
import type { OperatorContext } from '../../operators/operator.js';
import type { SinkNode } from '../../plan/nodes.js';
import { canBeDealt, dealtStage, partitionedStage } from '../../plan/stages.js';
import { inputsOf, sourcesOf } from '../../plan/tree.js';
import type { SourceNode } from '../create-operator.js';
import type { Dataflow } from '../dataflow.js';
import type { StepFigures } from '../figures.js';
import type { SinkEnd } from '../sink-end.js';
import type { NamedNode } from '../state-names.js';
import { type BlockRoute, BlockStage } from './block-stage.js';
import type { RegisteredTasks, StageContext, Workers } from './context.js';
import { PartitionChoice } from './partition-choice.js';
import type { PartitionedStage } from './partitioned-stage.js';
import { SinkStage } from './sink-stage.js';

export class Stages {
  readonly #context: StageContext;
  readonly #sinks: ReadonlyMap<SinkNode, SinkEnd>;
  readonly #sources = new Map<SourceNode, { readonly reader: SourceReader; readonly stage: BlockStage | undefined }>();
  /** Each after those that it reads. */
  readonly #choices: PartitionChoice[] = [];
  readonly #sinkStages: SinkStage[] = [];
  readonly #tasks: RegisteredTasks[] = [];
  #nextTurn = 0;

  constructor(workers: Workers, dataflow: Dataflow, operators: OperatorContext, sinks: ReadonlyMap<SinkNode, SinkEnd>) {
    this.#sinks = sinks;
    this.#context = {
      ...workers,
      dataflow,
      operators,
      register: (tasks) => this.#tasks.push(tasks),
      beginTurn: () => this.#nextTurn++,
      nextTurn: () => this.#nextTurn,
      oldestTurn: () => Math.min(this.#nextTurn, ...this.#pipelined().map(({ turns }) => turns.oldest)),
      waitUntil: (isDone) => this.#waitUntil(isDone),
    };
    if (workers.pool.workersMax === 0) return;
    // What a checkpoint holds, or a query reads, must be in the task's one storage.
    if (!operators.storage.hasBackend && !workers.isStateRead) this.#offerPartitions();
    for (const [sink, end] of sinks) this.#offerSinkStage(sink, end);
  }

  /** Undefined unless the reader hands out blocks. It takes the place of an earlier one of these sources. */
  blockStageFor(sources: readonly SourceNode[], reader: SourceReader): BlockStage | undefined {
    const read = reader.readUndecoded?.bind(reader);
    const stage = read && new BlockStage(this.#context, read, () => this.#routeOf(sources));
    for (const source of sources) this.#sources.set(source, { reader, stage });
    return stage;
  }

  /** What other instances of the step have done. */
  figuresOf(node: NamedNode): StepFigures[] {
    return this.#tasks.flatMap((tasks) => tasks.figuresOf(node));
  }

  /**
   * Runs a step of the task, and takes the results that its next step depends on. If it fails, the rows that are still in
   * the stages may have come earlier, so they go on first, and the earliest failure is the one to report.
   */
  async step<T>(act: () => Promise<T>): Promise<T> {
    try {
      const result = await act();
      for (const stage of this.#pipelined()) await stage.settle();
      return result;
    } catch (error) {
      await this.drain();
      throw error;
    }
  }

  /** Afterwards no row is on its way, so that the task's own state and positions are all that a checkpoint needs. */
  async drain(): Promise<void> {
    const failures: unknown[] = [];
    for (const stage of this.#pipelined()) await stage.drain().catch((error: unknown) => failures.push(error));
    const ranked = this.#pipelined().flatMap(({ turns }) => turns.takeFailure() ?? []);
    if (ranked.length > 0) throw ranked.reduce((first, other) => (other.rank < first.rank ? other : first)).error;
    if (failures.length > 0) throw failures[0];
  }

  async close(): Promise<void> {
    for (const tasks of this.#tasks) await tasks.close();
  }

  #pipelined(): (PartitionedStage | SinkStage)[] {
    return [...this.#choices.flatMap(({ stage }) => stage ?? []), ...this.#sinkStages];
  }

  async #waitUntil(isDone: () => boolean): Promise<void> {
    const { pool } = this.#context;
    for (pool.poll(); !isDone(); pool.poll()) {
      let hasWorked = false;
      for (const { stage } of this.#sources.values()) hasWorked ||= (await stage?.workAhead()) === true;
      if (!hasWorked && !isDone()) await pool.news();
    }
  }

  #offerPartitions(): void {
    const { dataflow, operators } = this.#context;
    for (const node of dataflow.operators.keys()) {
      if (node.kind === 'sink' || node.kind === 'dimension') continue;
      const cut = partitionedStage(node, operators.streaming);
      if (cut === undefined || ![...cut.inputs, ...cut.steps.slice(0, -1)].every((each) => this.#hasOneReader(each)))
        continue;
      const choice = new PartitionChoice(this.#context, node, cut, (input) => this.#bytesOf(input));
      cut.inputs.forEach((input, index) => dataflow.outletOf(input).stageInlets.push(choice.inlet(index)));
      this.#choices.push(choice);
    }
  }

  /** Rows can enter before the first of the sink's last steps that can be dealt, and after each join among those. */
  #offerSinkStage(sink: SinkNode, end: SinkEnd): void {
    const { dataflow, operators } = this.#context;
    const stage = new SinkStage(this.#context, end);
    this.#sinkStages.push(stage);
    for (let node = sink.input, steps: PlanNode[] = []; this.#hasOneReader(node); [node] = inputsOf(node)) {
      const goesOn = canBeDealt(node, operators.streaming) && this.#hasOneReader(inputsOf(node)[0]);
      const after = steps;
      const canRun = (): boolean => after.every((step) => this.#hasItsTable(step));
      if (!goesOn || node.kind === 'temporal-join')
        dataflow.outletOf(node).stageInlets.push(stage.inlet(dealtStage(node, after), canRun));
      if (!goesOn) return;
      steps = [node, ...steps];
    }
  }

  /** With a watermark, rows must meet that before any step, and only this task has it. */
  #routeOf(sources: readonly SourceNode[]): BlockRoute {
    const { dataflow, operators, pool } = this.#context;
    const [source] = sources;
    const hasWatermark = operators.streaming && source.kind === 'scan' && source.watermark !== undefined;
    if (pool.workersMax === 0 || hasWatermark || sources.length > 1)
      return { cut: dealtStage(source, []), outlets: sources.map((each) => dataflow.outletOf(each)), sink: undefined };
    const steps: PlanNode[] = [];
    let sink: SinkEnd | undefined;
    for (let last: PlanNode = source; this.#hasOneReader(last); ) {
      const node: NamedNode = dataflow.outletOf(last).consumers[0].node;
      if (node.kind === 'sink') sink = this.#sinks.get(node);
      if (node.kind === 'sink' || node.kind === 'dimension') break;
      if (!canBeDealt(node, operators.streaming) || !this.#hasItsTable(node)) break;
      steps.push((last = node));
    }
    const outlets = [dataflow.outletOf(steps.at(-1) ?? source)];
    return { cut: dealtStage(source, steps), outlets, sink: sink?.encoding && sink };
  }

  #hasOneReader(node: NamedNode): boolean {
    return this.#context.dataflow.outletOf(node).consumers.length === 1;
  }

  /** Whether other threads can look up what the step does, and no earlier row waits in it. */
  #hasItsTable(step: PlanNode): boolean {
    const { dataflow } = this.#context;
    if (step.kind !== 'temporal-join') return true;
    return dataflow.dimensionOf(step.dimension).canBeShared && dataflow.operators.get(step)?.waitingRows === 0;
  }

  #bytesOf(node: PlanNode): number {
    return sourcesOf(node).reduce((sum, scan) => sum + (this.#sources.get(scan)?.reader.extent().total ?? NaN), 0);
  }
}
