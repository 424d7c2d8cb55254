/**
 * What instances with local state ask each other: reads of committed data, each complete in itself, so that a scan
 * holds nothing on the other side and outlives a change of owner. Instances of different releases talk to each other,
 * so kinds and fields are only ever added.
 */
import type { PageRequest } from '../../state/backends/backend.js';
import type { ByteString } from '../../state/byte-string.js';

export type MapRead =
  | { readonly kind: 'get'; readonly map: string; readonly key: ByteString }
  | { readonly kind: 'page'; readonly map: string; readonly page: PageRequest }
  | { readonly kind: 'count'; readonly map: string };

/** Of a table that each task keeps in memory. Positions are text, as JSON has no infinities. */
export type TableRead =
  | { readonly kind: 'slice'; readonly store: string; readonly key: ByteString; readonly position: readonly string[] }
  | { readonly kind: 'keys'; readonly store: string; readonly page: PageRequest }
  | { readonly kind: 'whole'; readonly store: string };

export type PeerRead = MapRead | TableRead | { readonly kind: 'stores' };

export interface PeerRequest {
  readonly application: string;
  readonly task: number;
  readonly read: PeerRead;
}

/** Reaches the other instances. */
export interface PeerClient {
  /** An answer of null stands for undefined. */
  ask(url: string, request: PeerRequest): Promise<unknown>;
  close(): void;
}
