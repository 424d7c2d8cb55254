import type { requests, responses } from '@kafkats/client';
import { ErrorCode } from '../../../src/connectors/kafka/client/broker.js';
import { type PartitionOffset, partitionName } from '../../../src/connectors/kafka/client/config.js';
import type { ProducerIdentity } from '../../../src/connectors/kafka/client/producer.js';
import type { Outcome } from './partition-log.js';
import type { Scheduler } from './scheduler.js';
import type { Participant } from './transaction-coordinator.js';

type Joined = Pick<responses.JoinGroupResponse, 'errorCode'> & Partial<responses.JoinGroupResponse>;
type Synced = Pick<responses.SyncGroupResponse, 'errorCode' | 'assignment'>;
type Identity = Pick<requests.HeartbeatRequest, 'memberId' | 'groupInstanceId'>;

interface Member {
  memberId: string;
  readonly groupInstanceId: string | null;
  readonly sessionTimeoutMs: number;
  metadata: Buffer;
  assignment: Buffer;
  /** Set while its request waits for the other members, which keeps its session alive. */
  answerJoin?: (answer: Joined) => void;
  answerSync?: (answer: Synced) => void;
  cancelExpiry?: () => void;
}

export interface StoredOffset extends PartitionOffset {
  readonly metadata: string | null;
}

/** `written` is its place in the log of offsets. */
type WrittenOffset = StoredOffset & { readonly written: number };

export interface GroupCoordinatorOptions {
  readonly scheduler: Scheduler;
  onOffset(before: StoredOffset | undefined, after: StoredOffset): void;
  note(event: string): void;
}

const NOTHING = Buffer.alloc(0);

/** One group under Kafka's classic protocol, and its offsets. A member that is slow to join is waited for without limit. */
export class GroupCoordinator implements Participant {
  readonly offsets = new Map<string, WrittenOffset>();
  readonly #options: GroupCoordinatorOptions;
  #state: 'stable' | 'joining' | 'syncing' = 'stable';
  #generationId = 0;
  /** The first is the leader. */
  #members: Member[] = [];
  /** The ids that have been handed out, and not yet used to join. */
  readonly #promised = new Set<string>();
  #ids = 0;
  readonly #pendingOffsets = new Map<bigint, WrittenOffset[]>();
  #writtenOffsets = 0;

  constructor(options: GroupCoordinatorOptions) {
    this.#options = options;
  }

  join(request: requests.JoinGroupRequest, answer: (answer: Joined) => void): void {
    const { memberId, groupInstanceId = null, sessionTimeoutMs } = request;
    const [{ metadata }] = request.protocols;
    if (memberId === '' && groupInstanceId === null) {
      answer({ errorCode: ErrorCode.MemberIdRequired, memberId: this.#promiseId(sessionTimeoutMs) });
      return;
    }
    let member = this.#find(request);
    if (member === undefined && (memberId === '' || this.#promised.delete(memberId))) {
      member = {
        memberId: memberId || this.#newId(),
        groupInstanceId,
        sessionTimeoutMs,
        metadata,
        assignment: NOTHING,
      };
      this.#members.push(member);
    } else if (member !== undefined && memberId === '') {
      // A static member takes the place of its predecessor, and in a stable group its assignment too.
      this.#options.note('a static member returns');
      this.#refuseWaiting(member, ErrorCode.FencedInstanceId);
      Object.assign(member, { memberId: this.#newId(), metadata });
      if (this.#state === 'stable') return answer({ ...this.#admit(member), skipAssignment: true });
    } else if (member?.memberId !== memberId) {
      return answer({ errorCode: member === undefined ? ErrorCode.UnknownMemberId : ErrorCode.FencedInstanceId });
    } else if (member.metadata.equals(metadata)) {
      const isFollower = member !== this.#members[0];
      if (this.#state === 'syncing' || (this.#state === 'stable' && isFollower)) return answer(this.#admit(member));
    }
    this.#refuseWaiting(member, ErrorCode.RebalanceInProgress);
    member.metadata = metadata;
    member.answerJoin = answer;
    this.#rebalance();
  }

  sync(request: requests.SyncGroupRequest, answer: (answer: Synced) => void): void {
    const errorCode = this.heartbeat(request);
    const member = this.#find(request);
    if (member === undefined || errorCode !== ErrorCode.None) return answer({ errorCode, assignment: NOTHING });
    this.#refuseWaiting(member, ErrorCode.RebalanceInProgress);
    member.answerSync = answer;
    if (this.#state === 'syncing' && member === this.#members[0]) {
      this.#state = 'stable';
      for (const each of this.#members)
        each.assignment = request.assignments.find(({ memberId }) => memberId === each.memberId)?.assignment ?? NOTHING;
    }
    if (this.#state !== 'stable') return;
    for (const each of this.#members.filter(({ answerSync }) => answerSync !== undefined)) {
      each.answerSync?.({ errorCode, assignment: each.assignment });
      each.answerSync = undefined;
      this.#renewSession(each);
    }
  }

  heartbeat(request: requests.HeartbeatRequest): ErrorCode {
    const errorCode = this.validate(request);
    if (errorCode !== ErrorCode.None) return errorCode;
    this.#renewSession(this.#find(request) as Member);
    return this.#state === 'joining' ? ErrorCode.RebalanceInProgress : ErrorCode.None;
  }

  leave(identity: Identity): void {
    const member = this.#find(identity);
    if (member?.memberId === identity.memberId) this.#remove(member);
  }

  /** All that transactional offsets must pass: a rebalance that is under way does not count. */
  validate(request: requests.HeartbeatRequest): ErrorCode {
    const member = this.#find(request);
    if (member === undefined) return ErrorCode.UnknownMemberId;
    if (member.memberId !== request.memberId) return ErrorCode.FencedInstanceId;
    return request.generationId === this.#generationId ? ErrorCode.None : ErrorCode.IllegalGeneration;
  }

  addOffsets(producerId: bigint, offsets: readonly StoredOffset[]): void {
    const written = offsets.map((offset) => ({ ...offset, written: this.#writtenOffsets++ }));
    this.#pendingOffsets.set(producerId, [...(this.#pendingOffsets.get(producerId) ?? []), ...written]);
  }

  isPending(partition: string): boolean {
    return [...this.#pendingOffsets.values()].flat().some((offset) => partitionName(offset) === partition);
  }

  /** Of two committed offsets the one that was written later counts, whichever transaction ended first. */
  writeMarker({ producerId }: ProducerIdentity, outcome: Outcome): void {
    for (const offset of outcome === 'commit' ? (this.#pendingOffsets.get(producerId) ?? []) : []) {
      const before = this.offsets.get(partitionName(offset));
      if (before !== undefined && before.written > offset.written) continue;
      this.#options.onOffset(before, offset);
      this.offsets.set(partitionName(offset), offset);
    }
    this.#pendingOffsets.delete(producerId);
  }

  #find({ memberId, groupInstanceId }: Identity): Member | undefined {
    return this.#members.find((each) =>
      groupInstanceId ? each.groupInstanceId === groupInstanceId : each.memberId === memberId,
    );
  }

  #newId(): string {
    return `member-${++this.#ids}`;
  }

  #promiseId(forMs: number): string {
    const memberId = this.#newId();
    this.#promised.add(memberId);
    this.#options.scheduler.after(forMs, () => this.#promised.delete(memberId) && this.#completeJoin());
    return memberId;
  }

  #rebalance(): void {
    this.#state = 'joining';
    for (const member of this.#members)
      if (member.answerSync !== undefined) this.#refuseWaiting(member, ErrorCode.RebalanceInProgress);
    this.#completeJoin();
  }

  #completeJoin(): void {
    if (this.#state !== 'joining' || this.#promised.size > 0 || this.#members.some(({ answerJoin }) => !answerJoin))
      return;
    this.#generationId++;
    this.#state = this.#members.length > 0 ? 'syncing' : 'stable';
    for (const member of this.#members) {
      member.answerJoin?.(this.#admit(member));
      member.answerJoin = undefined;
    }
  }

  #admit(member: Member): Joined {
    this.#renewSession(member);
    const [leader] = this.#members;
    return {
      errorCode: ErrorCode.None,
      generationId: this.#generationId,
      memberId: member.memberId,
      leader: leader.memberId,
      members: member === leader ? this.#members.map((each) => ({ ...each })) : [],
    };
  }

  #refuseWaiting(member: Member, errorCode: ErrorCode): void {
    member.answerJoin?.({ errorCode });
    member.answerSync?.({ errorCode, assignment: NOTHING });
    member.answerJoin = member.answerSync = undefined;
    this.#renewSession(member);
  }

  #renewSession(member: Member): void {
    member.cancelExpiry?.();
    member.cancelExpiry = this.#options.scheduler.after(member.sessionTimeoutMs, () => {
      if (member.answerJoin !== undefined || member.answerSync !== undefined) return;
      this.#options.note('a session expires');
      this.#remove(member);
    });
  }

  #remove(member: Member): void {
    this.#refuseWaiting(member, ErrorCode.UnknownMemberId);
    member.cancelExpiry?.();
    this.#members = this.#members.filter((each) => each !== member);
    this.#rebalance();
  }
}
