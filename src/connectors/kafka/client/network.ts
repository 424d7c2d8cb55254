import { type Clock, SYSTEM_CLOCK } from '../../../types/clock.js';
import { Broker } from './broker.js';
import type { Address, ClientConfig } from './config.js';
import { type Heartbeats, type HeartbeatOptions, HeartbeatThread } from './heartbeats.js';

/** The requests that asof makes of a broker. */
export type BrokerConnection = Pick<
  Broker,
  | 'metadata'
  | 'findCoordinator'
  | 'fetch'
  | 'listOffsets'
  | 'produce'
  | 'initProducerId'
  | 'addPartitionsToTxn'
  | 'addOffsetsToTxn'
  | 'txnOffsetCommit'
  | 'endTxn'
  | 'joinGroup'
  | 'syncGroup'
  | 'heartbeat'
  | 'leaveGroup'
  | 'offsetFetch'
  | 'describeGroups'
  | 'deleteGroups'
  | 'createTopics'
  | 'deleteTopics'
  | 'request'
  | 'close'
>;

/**
 * All that the client takes from outside: time, connections, and a thread for heartbeats. The cluster, the group, the
 * producer and the fetcher run unchanged on a simulated one.
 */
export interface Network {
  readonly clock: Clock;
  connect(address: Address, config: ClientConfig): Promise<BrokerConnection>;
  startHeartbeats(config: ClientConfig, options: HeartbeatOptions): Heartbeats;
}

export const SYSTEM_NETWORK: Network = {
  clock: SYSTEM_CLOCK,
  connect: (address, config) => Broker.open(address, config),
  startHeartbeats: (config, options) => new HeartbeatThread(config, options),
};
