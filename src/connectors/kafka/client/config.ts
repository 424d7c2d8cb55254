import { groupBy } from '../../../types/group-by.js';
import { POOLED_BYTES } from '../records/buffers.js';
import type { Compression } from '../records/compression.js';

/** How to reach a cluster. Plain data but for the supply of tokens, as the heartbeat thread gets it too. */
export interface ClientConfig {
  readonly servers: readonly Address[];
  readonly clientId: string;
  readonly requestTimeoutMs: number;
  /** How long the first contact may take. Once a cluster has answered, work waits for it without limit. */
  readonly connectTimeoutMs: number;
  readonly tls?: TlsConfig;
  readonly sasl?: SaslConfig;
}

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** PEM, as text or as the path of a file. */
export type Pem = { readonly text: string } | { readonly path: string; readonly option: string };

export interface TlsConfig {
  readonly authorities?: Pem;
  readonly certificate?: Pem;
  readonly key?: Pem;
  readonly passphrase?: string;
}

export type SaslConfig =
  | {
      readonly mechanism: 'PLAIN' | 'SCRAM-SHA-256' | 'SCRAM-SHA-512';
      readonly username: string;
      readonly password: string;
    }
  | { readonly mechanism: 'OAUTHBEARER'; readonly token: TokenSupply };

/** A failure that is no `AsofError` may pass. */
export type TokenSupply = () => Promise<Token>;

export interface Token {
  readonly value: string;
  /** In epoch milliseconds. */
  readonly expiresAt?: number;
  readonly extensions?: Readonly<Record<string, string>>;
}

/** Starts the message of such a failure. */
export const NO_TOKEN = 'cannot get a token';

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export interface PartitionOffset extends TopicPartition {
  readonly offset: number;
}

/** What proves to the group's coordinator that a member still owns its partitions. */
export interface Membership {
  readonly groupId: string;
  readonly generationId: number;
  readonly memberId: string;
  readonly groupInstanceId?: string;
}

export interface BatchConfig {
  readonly compression: Compression;
  /** The size at which a record batch is closed, before compression. */
  readonly batchBytes: number;
}

export const DEFAULT_BATCHING: BatchConfig = { compression: 'none', batchBytes: POOLED_BYTES };

export function formatAddress({ host, port }: Address): string {
  return host.includes(':') ? `[${host}]:${port}` : `${host}:${port}`;
}

/** A topic's name cannot hold a colon, so this is unique. */
export function partitionName({ topic, partition }: TopicPartition): string {
  return `${topic}:${partition}`;
}

/** The shape in which requests list partitions. */
export function byTopic<Item extends TopicPartition, Entry>(
  items: Iterable<Item>,
  entryOf: (item: Item) => Entry,
): { name: string; partitions: Entry[] }[] {
  return Array.from(
    groupBy(items, ({ topic }) => topic),
    ([name, group]) => ({ name, partitions: group.map(entryOf) }),
  );
}
