import { combineProgress, NO_PROGRESS, type Progress } from '../operators/progress.js';
import { Dimension } from '../operators/temporal-join/dimension.js';
import { addCounts, type JoinCounts, noCounts } from '../operators/temporal-join/join-counts.js';
import { TemporalJoin } from '../operators/temporal-join/temporal-join.js';
import type { Dataflow } from './dataflow.js';
import type { NamedNode } from './state-names.js';
import type { JoinStats } from './stats.js';

export type TableFigures = Pick<JoinStats, 'versions' | 'stateBytes' | 'lateVersions' | 'unusableVersions'>;

/** What one instance of a step has done so far. It is plain data, so that a task on another thread can report it. */
export interface StepFigures {
  /** That it has given. */
  readonly rows: number;
  readonly waitingRows: number;
  readonly progress: Progress;
  readonly join?: JoinCounts;
  readonly table?: TableFigures;
  /** Set for a table that has spilled to partitions on disk. */
  readonly isInPartitions?: boolean;
}

export function figuresOf(dataflow: Dataflow, node: NamedNode): StepFigures {
  const operator = dataflow.operators.get(node);
  const { rows, progress } = dataflow.outletOf(node);
  return {
    rows,
    progress,
    waitingRows: operator?.waitingRows ?? 0,
    join: operator instanceof TemporalJoin ? sumOfCounts([operator.counts]) : undefined,
    table: operator instanceof Dimension ? tableFiguresOf(operator) : undefined,
    isInPartitions: operator instanceof Dimension && operator.partitioned !== undefined,
  };
}

function tableFiguresOf({ versionCount, byteCount, lateVersions, unusableVersions }: Dimension): TableFigures {
  return { versions: versionCount, stateBytes: byteCount, lateVersions, unusableVersions };
}

/** The first is the task's own instance, whose outlet is told the progress of all. */
export function sumOfFigures(parts: readonly StepFigures[]): StepFigures {
  const sum = (of: (part: StepFigures) => number | undefined): number =>
    parts.reduce((total, part) => total + (of(part) ?? 0), 0);
  const [{ join, table, progress }] = parts;
  return {
    rows: sum(({ rows }) => rows),
    waitingRows: sum(({ waitingRows }) => waitingRows),
    progress,
    join: join && sumOfCounts(parts.flatMap((part) => part.join ?? [])),
    table: table && {
      versions: sum((part) => part.table?.versions),
      stateBytes: sum((part) => part.table?.stateBytes),
      lateVersions: sum((part) => part.table?.lateVersions),
      unusableVersions: sum((part) => part.table?.unusableVersions),
    },
  };
}

function sumOfCounts(parts: readonly JoinCounts[]): JoinCounts {
  const total = noCounts();
  for (const part of parts) addCounts(total, part);
  return total;
}

/** The latest figures of each instance of a step. */
export class StepTotal<Instance> {
  readonly #latest = new Map<Instance, StepFigures>();
  /** A join's sample keys are the first in the order of the reports, whichever instance met them. */
  #sampleKeys = noCounts().sampleKeys;

  update(instance: Instance, figures: StepFigures): void {
    this.#latest.set(instance, figures);
    if (figures.join) this.#sampleKeys = sumOfCounts([this.#samples(), figures.join]).sampleKeys;
  }

  parts(): StepFigures[] {
    return [{ rows: 0, waitingRows: 0, progress: NO_PROGRESS, join: this.#samples() }, ...this.#latest.values()];
  }

  /** Of all the instances taken as one, which had come as far as `before`. */
  progress(before: Progress): Progress {
    return combineProgress(
      Array.from(this.#latest.values(), ({ progress }) => progress),
      before,
    );
  }

  #samples(): JoinCounts {
    return { ...noCounts(), sampleKeys: this.#sampleKeys };
  }
}
