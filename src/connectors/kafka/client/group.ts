import { AsofError } from '../../../types/errors.js';
import { Decoder, Encoder, ErrorCode } from './broker.js';
import type { Cluster } from './cluster.js';
import { byTopic, type Membership, type TopicPartition } from './config.js';
import { check, Fenced } from './errors.js';
import type { Heartbeats } from './heartbeats.js';

export interface GroupOptions {
  readonly cluster: Cluster;
  readonly groupId: string;
  /** Of a static member, whose share is kept for the session's length while its process restarts. */
  readonly groupInstanceId?: string;
  readonly sessionTimeoutMs: number;
  /** Called when the member must join again. */
  readonly onRebalance: () => void;
}

/** What the leader gives a member. `partitions` are only for Kafka's own tools to show. */
export interface Share {
  readonly partitions: readonly TopicPartition[];
  readonly data: string;
}

const PROTOCOL = 'asof';
/** How long the others wait for a member that is alive but busy. */
const REBALANCE_TIMEOUT_MS = 120_000;
const HEARTBEAT_INTERVAL_MS = 500;

/** Membership of a consumer group whose leader assigns by our own rule. */
export class Group {
  /** Whether the last assignment no longer holds, or there has been none. */
  mustJoin = true;
  readonly #options: GroupOptions;
  readonly #heartbeats: Heartbeats;
  #memberId = '';
  #generationId = -1;
  #failure: unknown;

  constructor(options: GroupOptions) {
    this.#options = options;
    const intervalMs = Math.min(HEARTBEAT_INTERVAL_MS, options.sessionTimeoutMs / 4);
    const rebalance = (): void => {
      this.mustJoin = true;
      options.onRebalance();
    };
    const { network, config } = options.cluster;
    this.#heartbeats = network.startHeartbeats(config, {
      intervalMs,
      onRefused: ({ generationId, memberId }) => {
        if (generationId === this.#generationId && memberId === this.#memberId) rebalance();
      },
      onFailure: (error) => {
        this.#failure = error;
        rebalance();
      },
    });
  }

  get membership(): Membership {
    const { groupId, groupInstanceId } = this.#options;
    return { groupId, groupInstanceId, generationId: this.#generationId, memberId: this.#memberId };
  }

  /** Tells the leader `data`, and returns the data of this member's share. If it is the leader, it calls `assign`. */
  async join(
    topics: readonly string[],
    data: string,
    assign: (members: string[]) => Promise<Share[]>,
  ): Promise<string> {
    // The session runs from the join, and a thread can take seconds to start on a busy machine.
    await this.#heartbeats.started;
    for (;;) {
      if (this.#failure !== undefined) throw this.#failure;
      try {
        return await this.#joinOnce(encodeSubscription(topics, data), assign);
      } catch (error) {
        if (!(error instanceof Fenced)) throw error;
      }
    }
  }

  async #joinOnce(metadata: Buffer, assign: (members: string[]) => Promise<Share[]>): Promise<string> {
    const { cluster, groupId, groupInstanceId, sessionTimeoutMs } = this.#options;
    const action = `let this process join the group '${groupId}'`;
    this.#heartbeats.follow(null);
    this.#generationId = -1;
    const { generationId, members, skipAssignment } = await cluster.atCoordinator(
      'group',
      groupId,
      async (broker) => {
        const response = await broker.joinGroup({
          groupId,
          sessionTimeoutMs,
          rebalanceTimeoutMs: REBALANCE_TIMEOUT_MS,
          memberId: this.#memberId,
          groupInstanceId,
          protocolType: 'consumer',
          protocols: [{ name: PROTOCOL, metadata }],
        });
        if (response.errorCode === ErrorCode.FencedInstanceId) {
          const problem = `another process has joined the group '${groupId}' as the instance '${groupInstanceId}', and taken over from this one`;
          throw new AsofError('connection', `${problem}; give each its own 'properties.group.instance.id'`);
        }
        if (response.errorCode === ErrorCode.UnknownMemberId) this.#memberId = '';
        if (response.errorCode === ErrorCode.MemberIdRequired) {
          this.#memberId = response.memberId;
          throw new Fenced('the member has been given its id');
        }
        check(response.errorCode, action);
        this.#memberId = response.memberId;
        return response;
      },
      'group',
    );
    this.#generationId = generationId;
    this.mustJoin = false;
    this.#heartbeats.follow(this.membership);
    // A static leader that comes back is told the members, though their shares stand.
    const shares =
      members.length > 0 && !skipAssignment
        ? await assign(members.map((member) => subscriptionData(member.metadata)))
        : [];
    const assignments = shares.map((share, index) => ({
      memberId: members[index].memberId,
      assignment: encodeShare(share),
    }));
    return cluster.atCoordinator(
      'group',
      groupId,
      async (broker) => {
        const { errorCode, assignment } = await broker.syncGroup(
          { ...this.membership, assignments },
          REBALANCE_TIMEOUT_MS,
        );
        check(errorCode, action);
        return shareData(assignment);
      },
      'group',
    );
  }

  /** Hands this member's work to the others at once. A static member keeps it for its session, unless `forGood`. */
  async leave({ forGood = false } = {}): Promise<void> {
    const { cluster, groupId, groupInstanceId } = this.#options;
    await this.#heartbeats.stop();
    if (this.#memberId === '' || cluster.closed || (groupInstanceId !== undefined && !forGood)) return;
    await cluster.atCoordinator('group', groupId, (broker) =>
      broker.leaveGroup({ groupId, members: [{ memberId: this.#memberId, groupInstanceId }] }),
    );
  }
}

// Version 0 of the consumer protocol, with our own part as its user data.

function encodeSubscription(topics: readonly string[], data: string): Buffer {
  const encoder = new Encoder().writeInt16(0).writeInt32(topics.length);
  for (const topic of topics) encoder.writeString(topic);
  return encoder.writeBytes(Buffer.from(data)).toBuffer();
}

function subscriptionData(subscription: Buffer): string {
  const decoder = new Decoder(subscription.subarray(2));
  decoder.readArray(() => decoder.readString());
  return decoder.readBytes().toString();
}

function encodeShare({ partitions, data }: Share): Buffer {
  const topics = byTopic(partitions, ({ partition }) => partition);
  const encoder = new Encoder().writeInt16(0).writeInt32(topics.length);
  for (const { name, partitions: numbers } of topics) {
    encoder.writeString(name).writeInt32(numbers.length);
    for (const number of numbers) encoder.writeInt32(number);
  }
  return encoder.writeBytes(Buffer.from(data)).toBuffer();
}

function shareData(assignment: Buffer): string {
  const decoder = new Decoder(assignment.subarray(2));
  decoder.readArray(() => [decoder.readString(), decoder.readArray(() => decoder.readInt32())]);
  return decoder.readBytes().toString();
}
