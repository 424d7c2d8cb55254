import type { Writable } from 'node:stream';
import type { Batch } from '../types/batch.js';
import type { Field } from '../types/data-type.js';
import { scriptError } from '../types/errors.js';
import { Options } from '../types/options.js';
import { didYouMean } from '../types/suggest.js';
import type { Connector, ConnectorRecipe, SinkWriter, TableDeclaration } from './connector.js';
import { blackholeConnector, printConnector } from './debug-sinks.js';
import { FileConnector } from './filesystem/connector.js';
import type { DescribeRequest, Description } from './filesystem/describe.js';
import { textFormat } from './filesystem/formats.js';
import { locate } from './filesystem/location.js';
import { boundFileTable, declaredFileTable } from './filesystem/table.js';
import { KafkaConnector } from './kafka/connector.js';
import { IterableConnector } from './memory/iterable.js';
import { MemoryConnector } from './memory/table.js';
import type { IterableTable } from './program-rows.js';
import { recipeOf } from './recipe.js';
import { StreamSink } from './stream-sink.js';

const CONNECTORS = new Map<string, (declaration: TableDeclaration) => Connector>([
  ['filesystem', (declaration) => new FileConnector(declaredFileTable(declaration), recipeOf(declaration))],
  ['kafka', (declaration) => new KafkaConnector(declaration, { upserts: false })],
  ['upsert-kafka', (declaration) => new KafkaConnector(declaration, { upserts: true })],
  ['print', printConnector],
  ['blackhole', blackholeConnector],
]);

export function isBuiltIn(name: string): boolean {
  return CONNECTORS.has(name.toLowerCase());
}

/** By the option `connector`. A misspelt name is also held against `otherNames`. */
export function connectorFor(declaration: TableDeclaration, otherNames: readonly string[] = []): Connector {
  const { options } = declaration;
  const name = options.required('connector', 'filesystem');
  const create = CONNECTORS.get(name.toLowerCase());
  if (create === undefined)
    throw options.invalid('connector', `cannot be '${name}'${didYouMean(name, [...CONNECTORS.keys(), ...otherNames])}`);
  return create(declaration);
}

/** A table in memory, which starts with these rows. */
export function memoryConnector(batches: readonly Batch[] = []): Connector {
  const connector = new MemoryConnector();
  for (const batch of batches) connector.append(batch);
  return connector;
}

export function iterableConnector(table: IterableTable): Connector {
  return new IterableConnector(table);
}

/**
 * Binds a table to a file, folder or glob relative to the working folder, or to standard input by `-`. Of the table's
 * own options, those of the file's format still hold.
 */
export function connectorForFile(declaration: TableDeclaration, path: string): Connector {
  return new FileConnector(boundFileTable(declaration, path), recipeOf(declaration, path));
}

/** Makes a built-in connector again, as on another thread. */
export function connectorFrom({ input, options, ...table }: ConnectorRecipe): Connector {
  const declaration = { ...table, options: Options.from(options) };
  return input === undefined ? connectorFor(declaration) : connectorForFile(declaration, input);
}

export type { DescribeRequest };

/** Infers the format and the columns of a file, folder or glob, from a path relative to the working folder. */
export async function describePath(
  path: string,
  request: DescribeRequest,
): Promise<Description & { absolutePath: string }> {
  const location = locate(path, process.cwd());
  if (location === undefined || path === '')
    throw scriptError(`'${path}' is no path on this machine; fetch the data first`);
  const { describeFiles } = await import('./filesystem/describe.js');
  return { ...(await describeFiles(location, request)), absolutePath: location.path };
}

export interface PrintOptions {
  readonly timeZone?: string;
  /** Scoped to the format. */
  readonly options?: Options;
  readonly count?: (name: string, amount: number) => void;
}

/** Prints rows in a text format. It leaves the stream open. */
export function streamSink(
  stream: Writable,
  formatName: string,
  fields: readonly Field[],
  { timeZone = 'UTC', options = Options.from({}), count }: PrintOptions = {},
): SinkWriter {
  const format = textFormat(formatName);
  const request = { format: { name: format.name, settings: format.configure(options) }, fields, timeZone };
  return new StreamSink({ stream, encoder: format.encoder(request), request, count });
}
