import { accessSync, constants } from 'node:fs';
import { dirname } from 'node:path';
import { FileConnector } from '../../connectors/filesystem/connector.js';
import { attempt, shownPath } from '../../connectors/filesystem/faults.js';
import { statsOf } from '../../connectors/filesystem/location.js';
import { targetOf } from '../../connectors/filesystem/output/target.js';
import { sinkTopicOf } from '../../connectors/kafka/connector.js';
import type { KafkaTable } from '../../connectors/kafka/table.js';
import { kafkaTableOf } from '../../plan/kafka/application.js';
import type { ScanNode, SinkNode } from '../../plan/nodes.js';
import { AsofError } from '../../types/errors.js';
import { dryRun } from '../dry-run.js';
import type { Profiling } from './profile.js';

export interface Connection {
  /** The table, or the back end of the state. */
  readonly name: string;
  readonly role: 'source' | 'sink' | 'state';
  readonly description: string;
  readonly error: string | null;
}

export async function tried(subject: Omit<Connection, 'error'>, test: () => Promise<void>): Promise<Connection> {
  try {
    await test();
    return { ...subject, error: null };
  } catch (error) {
    if (!(error instanceof AsofError)) throw error;
    return { ...subject, error: error.message };
  }
}

/** Opens it and reads nothing. */
export function checkSource(scan: ScanNode, profiling: Profiling): Promise<Connection> {
  const { plan, mode } = profiling;
  const { table, connector } = scan;
  const onWarning = (message: string): void => profiling.warn(message);
  return tried({ name: table, role: 'source', description: connector.description }, async () => {
    // A pipe can be opened only once, and its profile does that.
    if (connector.replayable) await dryRun(plan, scan, { mode, onWarning, onUnreadable() {}, isEnough: () => true });
    const kafka = kafkaTableOf(scan);
    if (kafka !== undefined) await checkKafka(kafka, kafka.deadLetterTopic, onWarning);
  });
}

export function checkSink(sink: SinkNode, warn: (message: string) => void): Promise<Connection> {
  const { name, connector, metadata } = sink;
  return tried({ name, role: 'sink', description: connector.description }, async () => {
    const kafka = kafkaTableOf(sink);
    if (kafka !== undefined) await checkKafka(kafka, sinkTopicOf(kafka, metadata), warn);
    if (connector instanceof FileConnector && !connector.table.isPipe) checkWritable(connector);
  });
}

async function checkKafka(
  table: KafkaTable,
  written: string | undefined,
  warn: (message: string) => void,
): Promise<void> {
  if (written !== undefined) {
    const { Cluster } = await import('../../connectors/kafka/client/cluster.js');
    const cluster = await new Cluster(table.client, warn).connect();
    const found = await cluster.topics([written]).finally(() => cluster.close());
    if (found.length === 0)
      warn(`the topic '${written}' of ${table.name} does not exist; create it, unless Kafka is set to do that`);
  }
  for (const { format, spec } of [table.key ?? [], table.value].flat()) await format.checkAccess?.(spec.settings);
}

/** A run makes the folders that are missing, so what counts is the nearest that exists. */
function checkWritable({ table }: FileConnector): void {
  const { path, stagingDir } = targetOf(table);
  attempt('write', path, () => {
    let folder = stagingDir;
    while (statsOf(folder) === undefined) folder = dirname(folder);
    if (!statsOf(folder)?.isDirectory()) {
      const problem = `cannot write ${shownPath(path)}: ${shownPath(folder)} is a file, and has to be a folder`;
      throw new AsofError('output', `${problem}; move it, or write to another path`);
    }
    accessSync(folder, constants.W_OK | constants.X_OK);
  });
}
