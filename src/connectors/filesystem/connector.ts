import { accessSync, constants } from 'node:fs';
import { dirname, join, relative, sep } from 'node:path';
import { textFormatNamed } from '../../formats/registry.js';
import { AsofError } from '../../types/errors.js';
import type { Capabilities } from '../capabilities.js';
import type {
  Connector,
  ProbeRequest,
  ReadRequest,
  Role,
  SinkWriter,
  SourceReader,
  WriteRequest,
} from '../connector.js';
import type { ConnectorRecipe } from '../recipe.js';
import { FILE_METADATA } from './assignment.js';
import { attempt, shownPath } from './faults.js';
import { listFiles, wouldList } from './listing.js';
import { realPathOf, STANDARD_STREAM, statsOf } from './location.js';
import { openFileSink, STANDARD_ERROR } from './output/open-sink.js';
import { isPartFile, targetOf } from './output/target.js';
import { FileSource } from './source.js';
import type { FileTable } from './table.js';

/** A table in a file, a folder or a pipe. */
export class FileConnector implements Connector {
  readonly capabilities: Capabilities;
  readonly recipe: ConnectorRecipe | undefined;
  readonly #table: FileTable;

  constructor(table: FileTable, recipe: ConnectorRecipe) {
    this.#table = table;
    this.capabilities = capabilitiesOf(table);
    this.recipe = table.isPipe ? undefined : recipe;
  }

  async read(request: ReadRequest): Promise<SourceReader> {
    return FileSource.open(this.#table, request);
  }

  async write(request: WriteRequest): Promise<SinkWriter> {
    return openFileSink(this.#table, request);
  }

  async probe({ role }: ProbeRequest): Promise<void> {
    if (role === 'source' || this.#table.isPipe) return;
    const { path, stagingDir } = targetOf(this.#table);
    // A run makes the folders that are missing, so what counts is the nearest that exists.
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

  overwrites(other: Connector): string | undefined {
    if (!(other instanceof FileConnector) || this.#table.isPipe || other.#table.isPipe) return undefined;
    const { location } = other.#table;
    const target = targetOf(this.#table);
    const isWritten = (path: string): boolean =>
      target.isFolder ? isPartFile(path) && relative(target.path, path).split(sep)[0] !== '..' : path === target.path;
    const hit = listFiles(location).files.find(({ path }) => isWritten(realPathOf(path)));
    if (hit) return shownPath(hit.path);
    const isSamePlace = realPathOf(location.path) === target.path;
    return isSamePlace || wouldList(location, join(target.path, target.nameOf('', 0)))
      ? shownPath(target.path)
      : undefined;
  }

  localPaths(role: Role): string[] {
    const { location, isPipe } = this.#table;
    if (role === 'sink') return [realPathOf(location.path)];
    return isPipe ? [] : listFiles(location).files.map(({ path }) => realPathOf(path));
  }
}

function capabilitiesOf({
  location,
  format,
  unlessJson,
  fields,
  isPipe,
  follows,
  isLivePipe,
}: FileTable): Capabilities {
  const place = location.path === STANDARD_STREAM ? 'standard stream' : location.written;
  const description = `${place} (${format.name}${unlessJson ? ` or ${unlessJson.name}` : ''})`;
  const changeMetadata = textFormatNamed(format.name)?.changeMetadata;
  const isStream = isPipe || STANDARD_ERROR.includes(location.path);
  return {
    description,
    bounded: !follows && !isLivePipe,
    replayable: !isPipe,
    updating: changeMetadata !== undefined,
    capturesChanges: changeMetadata !== undefined,
    hasOneWriter: true,
    metadata: new Map([...FILE_METADATA, ...(changeMetadata ?? [])]),
    fields,
    ...(!isPipe && { splitNoun: 'file', contents: { path: location.path, format } }),
    ...(!isStream && { output: 'revocable', identity: { place: description } }),
  };
}
