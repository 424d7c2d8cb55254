import { textFormatNamed } from '../../formats/registry.js';
import type { Capabilities } from '../capabilities.js';
import type {
  Connector,
  ConnectorRecipe,
  ProbeRequest,
  ReadRequest,
  Role,
  SinkWriter,
  SourceReader,
  WriteRequest,
} from '../connector.js';
import { FILE_METADATA } from './assignment.js';
import { listLocalFiles } from './listing.js';
import { realPathOf, STANDARD_STREAM } from './location.js';
import { openFileSink } from './output/open-sink.js';
import { overwrittenInput } from './output/overlap.js';
import { STANDARD_ERROR } from './output/pipe-sink.js';
import { checkWritable } from './output/target.js';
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
    if (role === 'sink' && !this.#table.isPipe) await checkWritable(this.#table);
  }

  overwrites(other: Connector): string | undefined {
    if (!(other instanceof FileConnector) || this.#table.isPipe || other.#table.isPipe) return undefined;
    return overwrittenInput(this.#table, other.#table.location);
  }

  localPaths(role: Role): string[] {
    const { location, isPipe } = this.#table;
    if (role === 'sink') return [realPathOf(location.path)];
    return isPipe ? [] : listLocalFiles(location).map(({ path }) => realPathOf(path));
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
