import { layoutOf } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import type { CutStage } from '../../plan/stages.js';
import { goesRowByRow } from '../../plan/tree.js';
import type { Batch } from '../../types/batch.js';
import type { StageInlet } from '../dataflow.js';
import type { StageContext } from './context.js';
import { KeySplitter } from './key-splitter.js';
import { PartitionedStage } from './partitioned-stage.js';

/** Each task gets a message for each batch, and the main thread splits and merges them all. More would only wait for it. */
const TASKS_MAX = 8;
/** An aggregation with few groups costs less than moving its rows does. */
const GROUPS_FACTOR = 8;

/**
 * Decides at a step's first row whether to divide its keys among the threads. Until then, and if not, the task runs the
 * step itself.
 */
export class PartitionChoice {
  stage: PartitionedStage | undefined;
  readonly #context: StageContext;
  readonly #cut: CutStage;
  readonly #node: PlanNode;
  readonly #bytesOf: (input: PlanNode) => number;
  #isMade = false;

  /** `bytesOf` gives the size of the sources behind a node, or NaN. */
  constructor(context: StageContext, node: PlanNode, cut: CutStage, bytesOf: (input: PlanNode) => number) {
    this.#context = context;
    this.#node = node;
    this.#cut = cut;
    this.#bytesOf = bytesOf;
  }

  inlet(input: number): StageInlet {
    return {
      isActive: () => this.stage !== undefined,
      takesRows: async (batch) => {
        if (!this.#isMade) await this.#make(input, batch);
        await this.stage?.push(input, batch);
        return this.stage !== undefined;
      },
      takesProgress: async (progress) => {
        this.#isMade ||= progress.ended;
        await this.stage?.advance(input, progress);
        return this.stage !== undefined;
      },
      demand: () => this.stage?.demand(input),
    };
  }

  async #make(input: number, batch: Batch): Promise<void> {
    const { pool, tuning, dataflow, operators } = this.#context;
    const [node, cut] = [this.#node, this.#cut];
    this.#isMade = true;
    const isJoin = node.kind === 'temporal-join';
    const isReadFirst = isJoin && (!operators.streaming || node.dimension.rules.isReadFirst);
    if (pool.workersMax + 1 < tuning.partitionedThreadsMin) return;
    const bytes = cut.inputs.map(this.#bytesOf);
    // A table that is read first can be shared, which costs its events nothing. Dividing it pays where it is the larger.
    if (!(Math.max(...bytes) >= tuning.partitionedBytesMin) || (isReadFirst && bytes[1] < bytes[0])) return;
    const splitters = cut.stage.inputs.map(
      ({ distribution }, index) =>
        new KeySplitter(
          distribution.kind === 'hash' ? distribution.keys : [],
          layoutOf(cut.inputs[index].output),
          operators.env,
        ),
    );
    if (splitters[input].keyCountOf(batch) < tuning.partitionedKeysMin * (isJoin ? 1 : GROUPS_FACTOR)) return;
    const stage = new PartitionedStage(this.#context, {
      cut,
      splitters,
      taskCount: Math.min(TASKS_MAX, pool.workersMax + 1),
      isAbsorbed: isJoin ? [false, isReadFirst] : [true],
      goesRowByRow: goesRowByRow(node),
    });
    this.stage = stage;
    for (const [index, from] of cut.inputs.entries()) await stage.advance(index, dataflow.outletOf(from).progress);
  }
}
