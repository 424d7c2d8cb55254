import type { OutputRequest, WriteOrigin } from '../../output-request.js';
import type { FileEntry, FileRef, FileStatus } from '../file-system/file-system.js';
import { join } from '../file-system/paths.js';
import type { FileTable } from '../table.js';
import { type Author, sharesState } from './author.js';
import type { PartFormat } from './part-format.js';
import type { Partitioner } from './partitioner.js';
import type { Claim, OutputRecord } from './record.js';
import { entriesIn, type Survey } from './survey.js';
import type { Target } from './target.js';

/** What a sink is to write, and where. */
export interface SinkSetup {
  readonly table: FileTable;
  readonly target: Target;
  readonly format: PartFormat;
  /** Whether a file that is shown takes more rows, which its format and its store must both allow. */
  readonly filesGrow: boolean;
  readonly partitioner: Partitioner;
  readonly request: OutputRequest;
}

/** An output as a run finds it. */
export interface Site extends SinkSetup {
  readonly origin: WriteOrigin;
  readonly author: Author;
  readonly record: OutputRecord;
  readonly survey: Survey;
  /** The files that this run goes on with or has published, by name. */
  readonly kept: ReadonlySet<string>;
  /** The partitions in which its state has committed rows. */
  readonly committed: ReadonlySet<string>;
}

export interface FoundFile extends FileRef {
  readonly name: string;
  readonly status: FileStatus;
  /** Undefined if asof did not write it, or it was edited since. */
  readonly claim: Claim | undefined;
  /** Whether this sink of this run's state wrote it. */
  readonly isOwn: boolean;
}

/** The file as it was when its entry was first looked up. Undefined if it is gone. */
export async function findFile({ target, record, author }: Site, entry: FileEntry): Promise<FoundFile | undefined> {
  const { name } = entry;
  const [fileSystem, path] = [target.fileSystem, join(target.path, name)];
  const status = (entry.status ??= await fileSystem.stat(path));
  if (status === undefined) return undefined;
  const claims = await record.recognise(name, status);
  const own = claims.find((claim) => sharesState(claim.author.state, author.state));
  return { name, fileSystem, path, status, claim: own ?? claims.at(0), isOwn: own !== undefined };
}

/** Those that are still there. One at a time, as each may have to be opened. */
export async function findFiles(site: Site, entries: readonly FileEntry[]): Promise<FoundFile[]> {
  const files: FoundFile[] = [];
  for (const entry of entries) {
    const file = await findFile(site, entry);
    if (file) files.push(file);
  }
  return files;
}

/** The files that are there and have a claim which passes the test, whether or not they still fit it. */
export function filesClaimed(site: Site, test: (author: Author) => boolean): Promise<FoundFile[]> {
  const isClaimed = ({ name }: FileEntry): boolean => site.record.claimsOn(name).some(({ author }) => test(author));
  return findFiles(site, entriesIn(site.survey).filter(isClaimed));
}
