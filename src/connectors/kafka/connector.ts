import { CHANGE_TIME } from '../../types/change-event.js';
import { BIGINT, BYTES, type DataType, INT, STRING, timestampType } from '../../types/data-type.js';
import type { Capabilities } from '../capabilities.js';
import type {
  Connector,
  ConnectorRecipe,
  ProbeRequest,
  ReadRequest,
  SinkWriter,
  SourceReader,
  TableDeclaration,
  WriteRequest,
} from '../connector.js';
import { recipeOf } from '../recipe.js';
import { type KafkaTable, readKafkaTable, sinkTopicOf } from './table.js';

const INSTANT = timestampType(3, 'timestamp-ltz');

const METADATA = new Map<string, DataType>([
  ['topic', STRING],
  ['partition', INT],
  ['offset', BIGINT],
  ['timestamp', INSTANT],
  ['timestamp-type', STRING],
  ['leader-epoch', INT],
  ['headers', { kind: 'map', key: STRING, value: BYTES }],
]);

/** A table in Kafka. The client is loaded when it is first read or written. */
export class KafkaConnector implements Connector {
  readonly table: KafkaTable;
  readonly capabilities: Capabilities;
  readonly recipe: ConnectorRecipe | undefined;

  constructor(declaration: TableDeclaration, { upserts }: { upserts: boolean }) {
    this.table = readKafkaTable(declaration, upserts);
    this.capabilities = capabilitiesOf(this.table);
    const mayCallProgram = declaration.kafkaToken !== undefined && this.table.client.sasl?.mechanism === 'OAUTHBEARER';
    this.recipe = mayCallProgram ? undefined : recipeOf(declaration);
  }

  async read(request: ReadRequest): Promise<SourceReader> {
    const { readWholeTable } = await import('./whole-reader.js');
    return readWholeTable(request.dryRun ? forDryRun(this.table) : this.table, request);
  }

  async write(request: WriteRequest): Promise<SinkWriter> {
    const { TopicWriter } = await import('./writer.js');
    return TopicWriter.open(this.table, request);
  }

  async probe(request: ProbeRequest): Promise<void> {
    const { table } = this;
    const warn = (message: string): void => request.warn(message);
    const written = request.role === 'sink' ? sinkTopicOf(table, request.metadata) : table.deadLetterTopic;
    if (written !== undefined) {
      const { Cluster } = await import('./client/cluster.js');
      const cluster = await new Cluster(table.client, warn).connect();
      const found = await cluster.topics([written]).finally(() => cluster.close());
      if (found.length === 0)
        warn(`the topic '${written}' of ${table.name} does not exist; create it, unless Kafka is set to do that`);
    }
    for (const { format, spec } of [table.key ?? [], table.value].flat()) await format.checkAccess?.(spec.settings);
  }
}

function capabilitiesOf(table: KafkaTable): Capabilities {
  const { topics, key, value, stop, upserts, fields } = table;
  const named =
    topics instanceof RegExp ? `topics matching ${topics.source.slice(4, -2)}` : `topic ${topics.join(', ')}`;
  const { changeMetadata } = value.format;
  const placedBy = table.isPlacedByKey
    ? key && { spec: key.spec, fields: key.fields, indexes: key.indexes }
    : undefined;
  return {
    description: `${named} (${upserts ? 'upsert-kafka' : 'kafka'}, ${value.spec.name})`,
    bounded: stop !== undefined,
    replayable: true,
    updating: upserts || changeMetadata !== undefined,
    capturesChanges: changeMetadata !== undefined,
    output: 'permanent',
    metadata: new Map([...METADATA, ...(upserts ? [[CHANGE_TIME, INSTANT] as const] : (changeMetadata ?? []))]),
    fields,
    identity:
      topics instanceof RegExp
        ? { place: `topics matching ${topics.source}`, topics: [] }
        : { place: `topic ${topics.toSorted().join(', ')}`, topics },
    splitNoun: 'partition',
    log: { topics, placedBy },
    deadLetters: { option: 'asof.dead-letter-topic', isSet: table.deadLetterTopic !== undefined },
  };
}

function forDryRun(table: KafkaTable): KafkaTable {
  // A group's offsets say how far a pipeline has come, and what it knows lies before them.
  const isByGroup = table.start === undefined || table.start.mode === 'group-offsets';
  return {
    ...table,
    deadLetterTopic: undefined,
    start: isByGroup ? { mode: 'earliest-offset' } : table.start,
    stop: table.stop ?? { mode: 'latest-offset' },
  };
}
