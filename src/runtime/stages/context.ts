import type { BlockDecoder } from '../../connectors/connector.js';
import type { OperatorContext } from '../../operators/operator.js';
import type { Dataflow } from '../dataflow.js';
import type { StepFigures } from '../figures.js';
import type { NamedNode } from '../state-names.js';
import type { ThreadPool } from './thread-pool.js';

/** When other threads are worth their cost. No result depends on these, which the simulator shows by varying them. */
export interface Tuning {
  /** A smaller input is done before a worker would have started. */
  readonly bytesBeforeWorkers: number;
  readonly rowsBeforeWorkers: number;
  /** A smaller batch takes less time than its message. */
  readonly dealtRowsMin: number;
  /** Of the input of a step, for its keys to be divided among threads. */
  readonly partitionedBytesMin: number;
  /** Of the keys in its first batch. With fewer, they would be divided unevenly. */
  readonly partitionedKeysMin: number;
  /** For keys to be divided. With fewer, moving the rows costs more than it gains, and decoding keeps the others busy. */
  readonly partitionedThreadsMin: number;
  readonly replyBytesMax: number;
}

export const TUNING: Tuning = {
  bytesBeforeWorkers: 2 * 2 ** 20,
  rowsBeforeWorkers: 50_000,
  dealtRowsMin: 256,
  partitionedBytesMin: 16 * 2 ** 20,
  partitionedKeysMin: 256,
  partitionedThreadsMin: 4,
  replyBytesMax: 2 ** 20,
};

/** What a deployment gives a task to spread its work with. */
export interface Workers {
  readonly pool: ThreadPool;
  readonly decodeBlock: BlockDecoder;
  readonly tuning: Tuning;
  /** Whether something besides the task reads its state, which must then lie in its storage. */
  readonly isStateRead: boolean;
}

/** The tasks of a stage, as the task that owns them sees them. */
export interface RegisteredTasks {
  figuresOf(node: NamedNode): StepFigures[];
  close(): Promise<void>;
}

/** What the stages of a task share. */
export interface StageContext extends Workers {
  readonly dataflow: Dataflow;
  readonly operators: OperatorContext;
  /** Gives the tasks of a stage their number, and has them counted and closed with the task. */
  register(tasks: RegisteredTasks): number;
  /** Numbers a turn: some rows that have left for a stage, and whose results are yet to be handed on. */
  beginTurn(): number;
  /** The number of the oldest turn that is not over, or else of the next. */
  oldestTurn(): number;
  /** The number that the next turn will get. */
  nextTurn(): number;
  /** This thread does other work meanwhile, if there is any. */
  waitUntil(isDone: () => boolean): Promise<void>;
}
