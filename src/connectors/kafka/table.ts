import type { FormatSpec, MessageFormat, MessagePlace } from '../../formats/format.js';
import { messageFormatNamed, messageFormatNames } from '../../formats/registry.js';
import type { Field } from '../../types/data-type.js';
import { messageOf, scriptError } from '../../types/errors.js';
import type { Options } from '../../types/options.js';
import { didYouMean } from '../../types/suggest.js';
import type { TableDeclaration } from '../connector.js';
import { type Properties, readProperties } from './properties.js';

/** The columns in a record's key or value. */
export interface RecordPart {
  readonly format: MessageFormat;
  readonly spec: FormatSpec;
  /** As the format knows them: without `key.fields-prefix`. */
  readonly fields: readonly Field[];
  /** Where each is among the table's fields. */
  readonly indexes: readonly number[];
}

/** A place in each partition, to start or to stop at. */
export type OffsetChoice =
  | { readonly mode: 'earliest-offset' | 'latest-offset' | 'group-offsets' }
  | { readonly mode: 'timestamp'; readonly time: number }
  | { readonly mode: 'specific-offsets'; readonly offsets: ReadonlyMap<number, number> };

/** The options of a `kafka` or `upsert-kafka` table, checked. */
export interface KafkaTable extends Properties {
  readonly name: string;
  readonly upserts: boolean;
  readonly fields: readonly Field[];
  readonly topics: readonly string[] | RegExp;
  readonly key: RecordPart | undefined;
  readonly value: RecordPart;
  /** Absent if the script does not say: then the group's offsets, or else the earliest. */
  readonly start: OffsetChoice | undefined;
  readonly stop: OffsetChoice | undefined;
  /** 0 for never. */
  readonly discoveryMs: number;
  readonly deadLetterTopic: string | undefined;
  readonly skipsLostOffsets: boolean;
  /** The user's word that each record is where Java's partitioner puts its key. It is checked as they are read. */
  readonly isPlacedByKey: boolean;
  readonly isExactlyOnce: boolean;
  readonly transactionalIdPrefix: string | undefined;
  readonly partitioner: 'default' | 'fixed' | 'round-robin';
}

export const TOPIC_NAME = /^[\w.-]{1,249}$/;

export function readKafkaTable(declaration: TableDeclaration, upserts: boolean): KafkaTable {
  const { name, fields, options, baseDir, primaryKey, span } = declaration;
  if (upserts && primaryKey.length === 0) {
    throw scriptError(
      `${name} is an upsert-kafka table, whose record key is its primary key; add PRIMARY KEY (...) NOT ENFORCED`,
      span,
    );
  }
  const topics = readTopics(options);
  const topic = topics instanceof RegExp || topics.length > 1 ? undefined : topics[0];
  const key = readKey(declaration, upserts, { side: 'key', topic, baseDir });
  const value = readValue(declaration, key, { side: 'value', topic, baseDir });
  if (value.format.changeMetadata) checkChangeCapture(declaration, upserts, value);
  if (key?.format.changeMetadata)
    throw options.invalid(
      'key.format',
      `cannot be '${key.spec.name}', as a key holds no change; use 'json' or 'avro-confluent'`,
    );
  const deadLetterTopic = options.text('asof.dead-letter-topic');
  if (deadLetterTopic !== undefined) {
    const isRead = topics instanceof RegExp ? topics.test(deadLetterTopic) : topics.includes(deadLetterTopic);
    if (isRead || !TOPIC_NAME.test(deadLetterTopic))
      throw options.invalid('asof.dead-letter-topic', 'must name a topic that the table does not read');
  }
  const isPlacedByKey = options.choice('asof.partitioned-by', ['key', 'unknown']) === 'key';
  if (isPlacedByKey && (key === undefined || topics instanceof RegExp || topics.length > 1)) {
    throw options.invalid(
      'asof.partitioned-by',
      "needs one 'topic', and 'key.format' and 'key.fields' to say what its key is",
    );
  }
  if (isPlacedByKey && key?.format.prepareEncoding)
    throw options.invalid('asof.partitioned-by', "cannot be checked where a key holds its schema's id; remove it");
  // They size Flink's own buffers and tasks, and change no result.
  for (const tuning of ['sink.buffer-flush.max-rows', 'sink.parallelism', 'scan.parallelism']) options.integer(tuning);
  options.durationMs('sink.buffer-flush.interval');
  const stop = readOffsetChoice(options.under('scan.bounded.'), 'unbounded');
  const start = readOffsetChoice(options.under('scan.startup.'), 'earliest-offset');
  return {
    ...readProperties(options.under('properties.'), baseDir, declaration.kafkaToken),
    name,
    upserts,
    fields,
    topics,
    key,
    value,
    start: start ?? (upserts ? { mode: 'earliest-offset' } : undefined),
    stop,
    discoveryMs: options.durationMs('scan.topic-partition-discovery.interval') ?? 5000,
    deadLetterTopic,
    skipsLostOffsets: options.choice('asof.lost-offsets', ['fail', 'skip']) === 'skip',
    isPlacedByKey,
    isExactlyOnce:
      (options.choice('sink.delivery-guarantee', ['exactly-once', 'at-least-once', 'none']) ?? 'exactly-once') ===
      'exactly-once',
    transactionalIdPrefix: options.text('sink.transactional-id-prefix'),
    partitioner: options.choice('sink.partitioner', ['default', 'fixed', 'round-robin']) ?? 'default',
  };
}

function checkChangeCapture({ fields, options }: TableDeclaration, upserts: boolean, value: RecordPart): void {
  const { name } = value.spec;
  if (upserts)
    throw options.invalid('connector', `must be 'kafka' for ${name}, whose events say themselves what changed`);
  if (value.fields.length < fields.length)
    throw options.invalid('value.fields-include', `must be 'ALL' for ${name}, whose events hold whole rows`);
}

function listOf(text: string): string[] {
  return [...new Set(text.split(/[;,]/).map((item) => item.trim()))].filter((item) => item !== '');
}

function readTopics(options: Options): readonly string[] | RegExp {
  const pattern = options.text('topic-pattern');
  if (pattern === undefined) {
    const topics = listOf(options.required('topic', 'clicks'));
    if (topics.length > 0 && topics.every((topic) => TOPIC_NAME.test(topic))) return topics;
    throw options.invalid('topic', "must be names of letters, digits, '.', '_' and '-', with ';' between them");
  }
  if (options.text('topic') !== undefined)
    throw options.invalid('topic-pattern', "cannot stand beside 'topic'; remove one");
  try {
    return new RegExp(`^(?:${pattern})$`);
  } catch (error) {
    throw options.invalid('topic-pattern', `is no regular expression: ${messageOf(error)}`);
  }
}

function readKey(
  { name, fields, primaryKey, options }: TableDeclaration,
  upserts: boolean,
  place: MessagePlace,
): RecordPart | undefined {
  const listed = options.text('key.fields');
  const prefix = options.text('key.fields-prefix') ?? '';
  if (!upserts && listed === undefined && options.text('key.format') === undefined) return undefined;
  options.required('key.format', 'raw');
  if (upserts && listed !== undefined && listOf(listed).join() !== primaryKey.join()) {
    throw options.invalid(
      'key.fields',
      'differs from the primary key, which is the key of an upsert-kafka table; remove it',
    );
  }
  const names =
    listed === undefined && primaryKey.length > 0 ? primaryKey : listOf(options.required('key.fields', fields[0].name));
  const indexes = names.map((column) => {
    const index = fields.findIndex((field) => field.name === column);
    const hint = didYouMean(
      column,
      fields.map((field) => field.name),
    );
    if (index < 0)
      throw options.invalid('key.fields', `names \`${column}\`, which is no physical column of ${name}${hint}`);
    if (!column.startsWith(prefix))
      throw options.invalid('key.fields-prefix', `must begin the name of each key column, and \`${column}\` lacks it`);
    return index;
  });
  const keyFields = indexes.map((index) => ({ ...fields[index], name: fields[index].name.slice(prefix.length) }));
  return readPart(options, 'key.format', ['key.'], keyFields, indexes, place);
}

function readValue(
  { fields, primaryKey, options }: TableDeclaration,
  key: RecordPart | undefined,
  place: MessagePlace,
): RecordPart {
  const omitsKey = options.choice('value.fields-include', ['ALL', 'EXCEPT_KEY']) === 'EXCEPT_KEY';
  if (!omitsKey && options.text('key.fields-prefix'))
    throw options.invalid('key.fields-prefix', "needs 'value.fields-include' = 'EXCEPT_KEY'");
  const [short, long] = [options.text('format'), options.text('value.format')];
  if (short !== undefined && long !== undefined)
    throw options.invalid('format', "cannot stand beside 'value.format'; remove one");
  const indexes = [...fields.keys()].filter((index) => !(omitsKey && key?.indexes.includes(index)));
  const valueFields = indexes.map((index) => fields[index]);
  const part =
    long === undefined
      ? readPart(options, 'format', ['', 'value.'], valueFields, indexes, place)
      : readPart(options, 'value.format', ['value.', ''], valueFields, indexes, place);
  return part.format.changeMetadata ? { ...part, spec: { ...part.spec, key: primaryKey } } : part;
}

/** The format's own options stand under the first of `prefixes` that has any. */
function readPart(
  options: Options,
  option: string,
  prefixes: string[],
  fields: Field[],
  indexes: number[],
  place: MessagePlace,
): RecordPart {
  const name = options.required(option, 'json').toLowerCase();
  const format = messageFormatNamed(name);
  if (format === undefined) throw options.invalid(option, `cannot be '${name}'${didYouMean(name, messageFormatNames)}`);
  const scopes = prefixes.map((prefix) => options.under(`${prefix}${name}.`));
  const settings = format.configure(scopes.find((scope) => scope.names().length > 0) ?? scopes[0], fields, place);
  return { format, spec: { name: format.name, settings }, fields, indexes };
}

function readOffsetChoice(options: Options, further: 'unbounded' | 'earliest-offset'): OffsetChoice | undefined {
  const mode = options.choice('mode', [further, 'latest-offset', 'group-offsets', 'timestamp', 'specific-offsets']);
  const time = options.integer('timestamp-millis');
  const specific = options.text('specific-offsets');
  if (time !== undefined && mode !== 'timestamp')
    throw options.invalid('mode', "must be 'timestamp' for the time to be used");
  if (specific !== undefined && mode !== 'specific-offsets')
    throw options.invalid('mode', "must be 'specific-offsets' for the offsets to be used");
  if (mode === 'timestamp')
    return { mode, time: time ?? Number(options.required('timestamp-millis', '1767225600000')) };
  if (mode !== 'specific-offsets') return mode === undefined || mode === 'unbounded' ? undefined : { mode };
  const example = 'partition:0,offset:42;partition:1,offset:300';
  const entries = options
    .required('specific-offsets', example)
    .split(';')
    .filter((entry) => entry.trim() !== '');
  const offsets = entries.map((entry): [number, number] => {
    const parts = /^partition:(\d{1,9}),offset:(\d{1,15})$/.exec(entry.replace(/\s/g, ''));
    if (parts === null) throw options.invalid('specific-offsets', `must be written as '${example}'`);
    return [Number(parts[1]), Number(parts[2])];
  });
  return { mode, offsets: new Map(offsets) };
}

/** The topic of a table that is written to, given the metadata keys that its rows hold. */
export function sinkTopicOf({ name, topics }: KafkaTable, metadata: readonly string[]): string {
  const readOnly = metadata.find((key) => key !== 'timestamp' && key !== 'headers');
  if (readOnly !== undefined)
    throw scriptError(`the metadata '${readOnly}' of ${name} cannot be written; declare its column VIRTUAL`);
  if (topics instanceof RegExp || topics.length > 1)
    throw scriptError(`${name} is written to, so it needs one 'topic'`);
  return topics[0];
}
