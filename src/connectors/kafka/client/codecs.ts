import { ApiKey, type Broker, type Decoder, type Encoder, requests, responses } from '@kafkats/client';

export type Name = 'produce' | 'listOffsets' | 'createTopics' | 'deleteTopics' | 'describeGroups';
export type RequestOf<Method extends Name> = Parameters<Broker[Method]>[0];
export type ResponseOf<Method extends Name> = Awaited<ReturnType<Broker[Method]>>;

export interface Codec<Request, Response> {
  readonly apiKey: number;
  readonly versions: { readonly min: number; readonly max: number };
  encode(encoder: Encoder, version: number, request: Request): void;
  decode(decoder: Decoder, version: number): Response;
}

function codecOf<Request, Response>(
  apiKey: ApiKey,
  versions: Codec<Request, Response>['versions'],
  encode: Codec<Request, Response>['encode'],
  decode: Codec<Request, Response>['decode'],
): Codec<Request, Response> {
  return { apiKey, versions, encode, decode };
}

export const METADATA = codecOf(
  ApiKey.Metadata,
  requests.METADATA_VERSIONS,
  requests.encodeMetadataRequest,
  responses.decodeMetadataResponse,
);
export const FIND_COORDINATOR = codecOf(
  ApiKey.FindCoordinator,
  requests.FIND_COORDINATOR_VERSIONS,
  requests.encodeFindCoordinatorRequest,
  responses.decodeFindCoordinatorResponse,
);
export const FETCH = codecOf(
  ApiKey.Fetch,
  requests.FETCH_VERSIONS,
  requests.encodeFetchRequest,
  responses.decodeFetchResponse,
);
export const INIT_PRODUCER_ID = codecOf(
  ApiKey.InitProducerId,
  requests.INIT_PRODUCER_ID_VERSIONS,
  requests.encodeInitProducerIdRequest,
  responses.decodeInitProducerIdResponse,
);
/** Later versions are for brokers, and a cluster with ACLs refuses them to a client. */
export const ADD_PARTITIONS_TO_TXN = codecOf(
  ApiKey.AddPartitionsToTxn,
  { min: 0, max: 3 },
  requests.encodeAddPartitionsToTxnRequest,
  responses.decodeAddPartitionsToTxnResponse,
);
export const ADD_OFFSETS_TO_TXN = codecOf(
  ApiKey.AddOffsetsToTxn,
  requests.ADD_OFFSETS_TO_TXN_VERSIONS,
  requests.encodeAddOffsetsToTxnRequest,
  responses.decodeAddOffsetsToTxnResponse,
);
export const TXN_OFFSET_COMMIT = codecOf(
  ApiKey.TxnOffsetCommit,
  requests.TXN_OFFSET_COMMIT_VERSIONS,
  requests.encodeTxnOffsetCommitRequest,
  responses.decodeTxnOffsetCommitResponse,
);
export const END_TXN = codecOf(
  ApiKey.EndTxn,
  requests.END_TXN_VERSIONS,
  requests.encodeEndTxnRequest,
  responses.decodeEndTxnResponse,
);
export const JOIN_GROUP = codecOf(
  ApiKey.JoinGroup,
  requests.JOIN_GROUP_VERSIONS,
  requests.encodeJoinGroupRequest,
  responses.decodeJoinGroupResponse,
);
export const HEARTBEAT = codecOf(
  ApiKey.Heartbeat,
  requests.HEARTBEAT_VERSIONS,
  requests.encodeHeartbeatRequest,
  responses.decodeHeartbeatResponse,
);
export const LEAVE_GROUP = codecOf(
  ApiKey.LeaveGroup,
  requests.LEAVE_GROUP_VERSIONS,
  requests.encodeLeaveGroupRequest,
  responses.decodeLeaveGroupResponse,
);
export const OFFSET_FETCH = codecOf(
  ApiKey.OffsetFetch,
  requests.OFFSET_FETCH_VERSIONS,
  requests.encodeOffsetFetchRequest,
  responses.decodeOffsetFetchResponse,
);
export const DELETE_GROUPS = codecOf(
  ApiKey.DeleteGroups,
  requests.DELETE_GROUPS_VERSIONS,
  requests.encodeDeleteGroupsRequest,
  responses.decodeDeleteGroupsResponse,
);
export const SYNC_GROUP = codecOf(
  ApiKey.SyncGroup,
  requests.SYNC_GROUP_VERSIONS,
  requests.encodeSyncGroupRequest,
  responses.decodeSyncGroupResponse,
);

// The library knows the rest only in versions later than Redpanda serves, or cannot always read their refusals.
// None of these versions has tagged fields.

type OwnCodec<Method extends Name> = Codec<RequestOf<Method>, ResponseOf<Method>>;

function writeEach<Item>(encoder: Encoder, items: readonly Item[], write: (item: Item) => void): void {
  encoder.writeInt32(items.length);
  for (const item of items) write(item);
}

export const PRODUCE: OwnCodec<'produce'> = {
  apiKey: 0,
  // 7 is the first that takes zstd, and 8 says why a batch was refused.
  versions: { min: 7, max: 8 },
  encode(encoder, _, { transactionalId = null, acks, timeoutMs, topics }) {
    encoder.writeNullableString(transactionalId).writeInt16(acks).writeInt32(timeoutMs);
    writeEach(encoder, topics, ({ name, partitions }) => {
      encoder.writeString(name);
      writeEach(encoder, partitions, (each) => encoder.writeInt32(each.partitionIndex).writeBytes(each.records));
    });
  },
  decode: (decoder, version) => ({
    topics: decoder.readArray(() => ({
      name: decoder.readString(),
      partitions: decoder.readArray(() => ({
        partitionIndex: decoder.readInt32(),
        errorCode: decoder.readInt16(),
        baseOffset: decoder.readInt64(),
        logAppendTimeMs: decoder.readInt64(),
        logStartOffset: decoder.readInt64(),
        recordErrors:
          version < 8
            ? []
            : decoder.readArray(() => ({
                batchIndex: decoder.readInt32(),
                batchIndexErrorMessage: decoder.readNullableString(),
              })),
        errorMessage: version < 8 ? null : decoder.readNullableString(),
      })),
    })),
    throttleTimeMs: decoder.readInt32(),
  }),
};

export const LIST_OFFSETS: OwnCodec<'listOffsets'> = {
  apiKey: 2,
  versions: { min: 4, max: 5 },
  encode(encoder, _, { replicaId = -1, isolationLevel = 0, topics }) {
    encoder.writeInt32(replicaId).writeInt8(isolationLevel);
    writeEach(encoder, topics, ({ name, partitions }) => {
      encoder.writeString(name);
      writeEach(encoder, partitions, ({ partitionIndex, currentLeaderEpoch = -1, timestamp }) =>
        encoder.writeInt32(partitionIndex).writeInt32(currentLeaderEpoch).writeInt64(timestamp),
      );
    });
  },
  decode: (decoder) => ({
    throttleTimeMs: decoder.readInt32(),
    topics: decoder.readArray(() => ({
      name: decoder.readString(),
      partitions: decoder.readArray(() => ({
        partitionIndex: decoder.readInt32(),
        errorCode: decoder.readInt16(),
        timestamp: decoder.readInt64(),
        offset: decoder.readInt64(),
        leaderEpoch: decoder.readInt32(),
      })),
    })),
  }),
};

export const CREATE_TOPICS: OwnCodec<'createTopics'> = {
  apiKey: 19,
  // The first that leaves the number of replicas to the broker.
  versions: { min: 4, max: 4 },
  encode(encoder, _, { topics, timeoutMs, validateOnly = false }) {
    writeEach(encoder, topics, ({ name, numPartitions, replicationFactor, assignments, configs }) => {
      encoder.writeString(name).writeInt32(numPartitions).writeInt16(replicationFactor);
      writeEach(encoder, assignments, ({ partitionIndex, brokerIds }) =>
        writeEach(encoder.writeInt32(partitionIndex), brokerIds, (id) => encoder.writeInt32(id)),
      );
      writeEach(encoder, configs, (config) => encoder.writeString(config.name).writeNullableString(config.value));
    });
    encoder.writeInt32(timeoutMs).writeBoolean(validateOnly);
  },
  decode: (decoder) => ({
    throttleTimeMs: decoder.readInt32(),
    topics: decoder.readArray(() => ({
      name: decoder.readString(),
      errorCode: decoder.readInt16(),
      errorMessage: decoder.readNullableString(),
      topicId: '',
      numPartitions: -1,
      replicationFactor: -1,
      configs: [],
    })),
  }),
};

export const DELETE_TOPICS: OwnCodec<'deleteTopics'> = {
  apiKey: 20,
  versions: { min: 1, max: 3 },
  encode(encoder, _, { topics, timeoutMs }) {
    writeEach(encoder, topics, ({ name }) => encoder.writeNullableString(name));
    encoder.writeInt32(timeoutMs);
  },
  decode: (decoder) => ({
    throttleTimeMs: decoder.readInt32(),
    responses: decoder.readArray(() => ({
      name: decoder.readString(),
      errorCode: decoder.readInt16(),
      topicId: '',
      errorMessage: null,
    })),
  }),
};

export const DESCRIBE_GROUPS: OwnCodec<'describeGroups'> = {
  apiKey: 15,
  versions: { min: 4, max: 4 },
  encode(encoder, _, { groups, includeAuthorizedOperations = false }) {
    writeEach(encoder, groups, (group) => encoder.writeString(group));
    encoder.writeBoolean(includeAuthorizedOperations);
  },
  decode: (decoder) => ({
    throttleTimeMs: decoder.readInt32(),
    groups: decoder.readArray(() => ({
      errorCode: decoder.readInt16(),
      groupId: decoder.readString(),
      groupState: decoder.readString(),
      protocolType: decoder.readString(),
      protocolData: decoder.readString(),
      members: decoder.readArray(() => ({
        memberId: decoder.readString(),
        groupInstanceId: decoder.readNullableString(),
        clientId: decoder.readString(),
        clientHost: decoder.readString(),
        memberMetadata: decoder.readBytes(),
        memberAssignment: decoder.readBytes(),
      })),
      authorizedOperations: decoder.readInt32(),
    })),
  }),
};
