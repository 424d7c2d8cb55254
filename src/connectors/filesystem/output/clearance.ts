import { MARKER_FILE } from '../../../state/backends/state-folder.js';
import { dirname, join } from '../file-system/paths.js';
import { localStatusOf, realPathOf } from '../location.js';
import { partitionNames } from '../partitions.js';
import { type Author, sharesState } from './author.js';
import { ANOTHER_PATH, cannotWrite, inTheWay, stateDirOf, subjectOf, whose } from './refusals.js';
import { type FoundFile, filesClaimed, findFiles, type Site } from './site.js';
import { entriesIn } from './survey.js';

// Which files make way for a run's rows. Nothing here changes a file; what is in the way and must stay is a refusal.

/** The files that go when the run first writes to these partitions. */
export async function replacedIn(site: Site, partitions: Iterable<string>): Promise<FoundFile[]> {
  const replaced: FoundFile[][] = [];
  for (const partition of partitions) {
    const entries = (site.survey.get(partition) ?? []).filter(({ name }) => !site.kept.has(name));
    replaced.push(await thoseThatGo(site, await findFiles(site, entries), site.committed.has(partition)));
  }
  return replaced.flat();
}

/** The files that go whichever partitions get rows. */
export async function replacedAnyway(site: Site): Promise<FoundFile[]> {
  const { author, kept } = site;
  const isSurplus = ({ state }: Author): boolean => sharesState(state, author.state);
  const isSameCall = (earlier: Author): boolean =>
    author.mode === 'replace' &&
    author.call !== undefined &&
    earlier.call === author.call &&
    isEarlierResult(site, earlier);
  const claimed = (await filesClaimed(site, (earlier) => isSurplus(earlier) || isSameCall(earlier))).filter(
    (file) => !kept.has(file.name) && (!file.claim || file.isOwn || isSameCall(file.claim.author)),
  );
  return [
    ...(await thoseThatGo(site, claimed, false)),
    ...(await replacedIn(site, namedPartitions(site))),
    ...(await replacedForOtherPartitioning(site)),
  ];
}

/** The partitions that are written even if there are no rows. An output without partitions is one, named ''. */
export function namedPartitions({ partitioner, request }: Site): string[] {
  if (!partitioner.isPartitioned) return [''];
  return (request.partitions ?? []).flatMap((values) => partitioner.partitionNamedBy(values) ?? []);
}

async function thoseThatGo(site: Site, files: readonly FoundFile[], isCommitted: boolean): Promise<FoundFile[]> {
  const going: FoundFile[] = [];
  for (const file of files) if (await mustGo(site, file, isCommitted)) going.push(file);
  return going;
}

async function mustGo(site: Site, file: FoundFile, isCommitted: boolean): Promise<boolean> {
  const { author, target, origin } = site;
  const earlier = file.claim?.author;
  if (target.isFolder && origin.reports.includes(file.path)) return false;
  if (target.isFolder && author.mode === 'append' && earlier === undefined) return false;
  if (earlier === undefined) await refuseNeeded(site, file);
  if (file.isOwn) return true;
  if (author.mode === 'append' && file.status.size > 0) {
    if (earlier?.state && (earlier.mode !== 'append' || !target.isFolder)) throw inTheWay(site, file);
    return false;
  }
  if (author.mode === 'overwrite' && !(earlier && lacksItsState(site, earlier))) return true;
  if (earlier && !isCommitted && isEarlierResult(site, earlier)) return true;
  if (file.status.size === 0) return !target.isFolder;
  throw inTheWay(site, file);
}

/** Whether a rerun of this job is meant to take its place. */
function isEarlierResult({ author }: Site, { job, state, mode }: Author): boolean {
  return job === author.job && state === undefined && mode !== 'append';
}

/** A job that always says OVERWRITE does not mean by it that what its state has gathered may go. */
function lacksItsState(site: Site, earlier: Author): boolean {
  if (earlier.state === undefined || earlier.job !== site.author.job || earlier.mode !== 'overwrite') return false;
  const dir = stateDirOf(site, earlier);
  return earlier.state.id !== site.author.state?.id && (dir === undefined || localStatusOf(dir) !== undefined);
}

async function refuseNeeded(site: Site, file: FoundFile): Promise<void> {
  const isState = (await file.fileSystem.stat(join(dirname(file.path), MARKER_FILE))) !== undefined;
  const use = site.origin.useOf(realPathOf(file.path)) ?? (isState ? 'in a state folder' : undefined);
  if (use !== undefined) throw cannotWrite(site.target.path, `${subjectOf(site, file)} is ${use}`, [ANOTHER_PATH]);
}

export function isPartitionedAlike({ table, target }: Site, name: string): boolean {
  const columns = partitionNames(name);
  return !target.isFolder || columns.join('/') === table.partitionedBy.join('/');
}

/** Parts from when the table was partitioned by other columns would be read with the new ones. */
async function replacedForOtherPartitioning(site: Site): Promise<FoundFile[]> {
  const { author, request, partitioner, target } = site;
  if (!partitioner.isPartitioned) return [];
  const entries = entriesIn(site.survey).filter(({ name }) => !isPartitionedAlike(site, name));
  const isOverwritten = author.mode === 'overwrite' && !request.partitions?.some((values) => values.size > 0);
  return (await findFiles(site, entries)).filter((file) => {
    if (file.claim === undefined || file.isOwn) return false;
    const isWholeResult = !file.name.includes('/') && author.mode !== 'append';
    if ((isWholeResult || isOverwritten) && isEarlierResult(site, file.claim.author)) return true;
    const owner = file.claim.author.job === author.job ? '' : `${whose(site, file)} and `;
    throw cannotWrite(target.path, `${subjectOf(site, file)} ${owner}is not partitioned as this table is`, [
      ANOTHER_PATH,
      'remove the earlier output',
    ]);
  });
}
