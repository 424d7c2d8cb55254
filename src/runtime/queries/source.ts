/**
 * Interactive queries. A {@link StateSource} says which stores there are and gives a reader for each partition;
 * `StoreQuery` does all the rest, and the library's views and the REST routes are two spellings of it.
 */
import type { StorageReader } from '../../state/storage.js';
import type { StoreDefinition } from '../../state/stores/definition.js';
import type { MaybePromise } from '../../types/value.js';
import type { DimensionRecord } from '../manifest/manifest.js';
import type { PeerRequest } from './peer.js';
import type { StoreDistribution } from './distribution.js';

interface Placed {
  readonly name: string;
  readonly timeZone: string;
  /** Absent if a key may be in any partition. */
  readonly spread?: StoreDistribution;
}

/** The versions that a join looks up. */
export interface TableShape extends Placed {
  readonly kind: 'table';
  readonly record: DimensionRecord;
}

/** A processor's store, or the rows of a view that aggregates. */
export type CodecShape = Placed & StoreDefinition;

/** All that it takes to read a store, as plain data. */
export type StoreShape = TableShape | CodecShape;

/** A table that has been renamed stays under the name of its first run. */
export function storedNameOf(shape: StoreShape): string {
  return shape.kind === 'table' ? shape.record.store : shape.name;
}

/** Where an application's state is. Each call throws a `QueryError` if it cannot answer now. */
export interface StateSource {
  stores(): Promise<readonly StoreShape[]>;
  partitionCount(store: StoreShape): number;
  /** Committed data only. A partition that is restoring or out of reach is `not-ready`, and never empty. */
  reader(store: StoreShape, partition: number): MaybePromise<StorageReader>;
  /** Throws if a count of the whole store is not allowed. */
  checkCount?(store: StoreShape): void;
  /** Throws unless what this process holds can be read. Absent if that is all of it. */
  checkOwnShare?(): Promise<void>;
  /** Present if other instances read this one's share. */
  answerPeer?(request: PeerRequest): Promise<unknown>;
  close(): Promise<void>;
}
