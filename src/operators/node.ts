import type { DataType } from '../types/data-type.js';
import type { WindowMark } from './window/window-mark.js';

/** The node type of each kind. An operator adds its own from its `node.ts`, so this file imports none of them. */
export interface NodeKinds {}

/**
 * The logical plan. A node is plain data, so that a worker thread can be sent a copy. Each lists the columns of its
 * batches in `output`, and expressions name columns by id. The plan is a tree, except that joins against the same
 * versioned table share one dimension, and the readers of a processor share its node.
 */
export type PlanNode = NodeKinds[keyof NodeKinds];

export type UnaryNode = Extract<PlanNode, { readonly input: unknown }>;

export interface PlanColumn {
  readonly id: number;
  readonly name: string;
  readonly type: DataType;
  /** Set on a column that the node's watermark speaks of. */
  readonly eventTime?: { readonly delayMs: number };
  /** Set on a column that is `PROCTIME()`. */
  readonly processingTime?: boolean;
  /** Set on `window_start`, `window_end` and `window_time`, as long as the watermark closes their window. */
  readonly window?: WindowMark;
}

/** A step that a later run on the same state may give all its rows again. */
export interface Restartable {
  /** Set where it does. Its state is then not stored. */
  readonly startsAfresh?: boolean;
}
