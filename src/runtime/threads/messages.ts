/** What the main thread and its workers say to each other. All of it is plain data. */
import type { Block, BlockOutcome } from '../../connectors/connector.js';
import type { EncodeRequest } from '../../formats/format.js';
import type { JoinCounts } from '../../operators/temporal-join/join-counts.js';
import type { SharedDimension } from '../../operators/temporal-join/shared-dimension.js';
import type { Batch } from '../../types/batch.js';
import type { ErrorCode } from '../../types/errors.js';
import type { BlockStep } from '../create-block-operator.js';

/** The steps after a scan that treat each block by itself, so that any thread can take any block through them. */
export interface SegmentSpec {
  /** In the order of the rows' way, each cut off from the rest of the plan. */
  readonly steps: readonly BlockStep[];
  /** Present if the last step feeds a sink that takes bytes. */
  readonly encoding: EncodeRequest | undefined;
  /** Whether nothing keeps a batch once it has been handed on, so that all its memory can be used again. */
  readonly lendsBatches: boolean;
  readonly timeZone: string;
}

export interface BlockResult {
  readonly outcome: BlockOutcome;
  readonly rowsRead: number;
  /** The rows that came into each step. */
  readonly stepRows: readonly number[];
  /** The first rows that came out, as bytes for the sink, and the others. */
  readonly encoded: Uint8Array | undefined;
  readonly encodedRows: number;
  readonly batches: readonly Batch[];
  /** The buffer that came with the block, or one in its place: free again once the rows have been handed on. */
  readonly spare: ArrayBufferLike;
  /** For each join among the steps. */
  readonly joins: readonly JoinCounts[];
  readonly counters: readonly (readonly [string, number])[];
  /** The block's bytes, if a batch may hold some of them. */
  readonly input: Uint8Array | undefined;
  /** The rows that a step has left out, by their index in the block, for the task to set aside or stop at. */
  readonly failedRows: readonly { readonly message: string; readonly text: string; readonly position: number }[];
  /** No `code` means a bug. */
  readonly failure: { readonly code?: ErrorCode; readonly message: string } | undefined;
}

export type ToWorker =
  | {
      readonly kind: 'segment';
      readonly segment: number;
      readonly spec: SegmentSpec;
      readonly dimensions: ReadonlyMap<string, SharedDimension>;
    }
  | { readonly kind: 'block'; readonly segment: number; readonly block: Block; readonly spare: SharedArrayBuffer };

/** Results come in the order of their blocks. */
export type FromWorker = 'ready' | BlockResult;
