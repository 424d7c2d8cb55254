import { basename } from 'node:path';
import { CannotCutBack } from '../../connector.js';
import { shownPath } from '../../local-disk.js';
import { changedOutput } from '../faults.js';
import { join } from '../file-system/paths.js';
import { stampOf } from '../stamp.js';
import type { Author } from './author.js';
import { isPartitionedAlike } from './clearance.js';
import { storedLayoutOf } from './columns.js';
import { NO_CONTENT, sameContent, startsWithContent } from './content.js';
import type { Entry, Ledger } from './ledger.js';
import type { Claim } from './record.js';
import { inTheWay } from './refusals.js';
import { type FoundFile, filesClaimed, findFile, type Site } from './site.js';
import { entriesIn } from './survey.js';
import { isPartFile } from './target.js';

const START_AFRESH = 'remove the state folder to write the output again';

/** A file of the ledger that is still there. What follows its extent is surplus. */
export interface ResumedFile {
  readonly entry: Entry;
  readonly file: FoundFile;
  readonly claim: Claim;
}

/** Checks a durable run's files against its ledger, and claims those that are its own by other means. Changes none. */
export async function resume(site: Site, ledger: Ledger): Promise<ResumedFile[]> {
  await inherit(site, ledger);
  const wasKilled = ledger.predatesRecord && (await site.target.fileSystem.stat(markerPathOf(site))) !== undefined;
  const resumed: ResumedFile[] = [];
  for (const entry of ledger.entries) {
    const file = await findFile(site, { name: entry.name });
    if (file === undefined || isSuperseded(site, file)) {
      if (!site.target.isFolder) throw changed(site, site.target.path, 'removed');
      continue;
    }
    if (!isPartitionedAlike(site, file.name))
      throw new CannotCutBack(`${shownPath(file.path)} is not partitioned as the table now is; ${START_AFRESH}`);
    if (file.claim && !file.isOwn)
      throw site.author.mode === 'overwrite' ? changed(site, file.path, 'replaced') : inTheWay(site, file);
    const claim = file.claim ?? (await adopt(site, entry, file, wasKilled));
    resumed.push({ entry: file.claim ? await located(entry, file, claim) : entry, file, claim });
  }
  if (wasKilled) adoptUncommitted(site, ledger);
  return resumed;
}

/** Once the record says what it said. */
export async function removeKillMarker(site: Site): Promise<void> {
  await site.target.fileSystem.remove(markerPathOf(site));
}

/** Before there were records, this file showed that a run had not ended, so that bytes beyond the ledger were its own. */
function markerPathOf({ target }: Site): string {
  return join(target.stagingDir, `.${basename(target.path).slice(-60)}.asof-writing`);
}

/**
 * A new state in the place of the job's earlier one starts afresh, and takes over its files as surplus. So does a state
 * of format 1 whose id was drawn by a run that never committed.
 */
async function inherit(site: Site, ledger: Ledger): Promise<void> {
  const { author, request, record } = site;
  const isPredecessor = ({ state, job }: Author): boolean =>
    state !== undefined &&
    state.id !== author.state?.id &&
    state.dir === author.state?.dir &&
    (request.state?.isNew ? job === author.job : ledger.predatesRecord && state.sink === author.state?.sink);
  for (const { name, claim } of await filesClaimed(site, isPredecessor)) {
    if (claim && isPredecessor(claim.author))
      record.announce(name, { ...claim, author: { ...author, layout: claim.author.layout } });
  }
}

/** A partition that a run without state has written anew is as good as removed. */
function isSuperseded({ partitioner, author }: Site, { claim }: FoundFile): boolean {
  return partitioner.isPartitioned && author.mode !== 'overwrite' && claim !== undefined && !claim.author.state;
}

/** The entry, as it applies to a file that the record knows as this sink's. */
async function located(entry: Entry, file: FoundFile, claim: Claim): Promise<Entry> {
  const { path, status } = file;
  const { rewrite } = claim;
  const isRewritten = rewrite !== undefined && sameContent(rewrite.from, entry.extent);
  const extent = isRewritten ? { ...rewrite.to, stamp: '' } : entry.extent;
  // It fails after a rewrite, and for a state folder that was restored from before the output was redone.
  if (status.size < extent.length || !(await startsWithContent(file, extent, claim)))
    throw new CannotCutBack(`${shownPath(path)} no longer starts with what the state has committed; ${START_AFRESH}`);
  return isRewritten ? { ...entry, extent, shape: rewrite.shape } : entry;
}

/** For a file that fits no claim: the ledger alone must show that it is this sink's. */
async function adopt(site: Site, { extent, shape }: Entry, file: FoundFile, wasKilled: boolean): Promise<Claim> {
  const { name, path, status } = file;
  if (status.size < extent.length) throw changed(site, path, 'truncated or replaced');
  if (stampOf(status) !== extent.stamp && !(await startsWithContent(file, extent)))
    throw changed(site, path, 'changed');
  const isLonger = status.size > extent.length;
  const stale = site.record.claimsOn(name).at(0);
  if (isLonger && !wasKilled && site.author.mode !== 'overwrite')
    throw changedOutput(path, stale && status.size <= stale.length ? 'changed' : 'added to');
  const author = { ...site.author, layout: stale?.author.layout ?? (await storedLayoutOf(site, file, shape)) };
  const claim = { length: extent.length, checksum: extent.checksum, author, base: stale?.base };
  if (!isLonger) site.record.announce(name, { ...claim, stamp: stampOf(status) });
  else if (wasKilled) site.record.announce(name, { ...claim, isOpen: true });
  return claim;
}

function adoptUncommitted({ survey, record, author }: Site, ledger: Ledger): void {
  const committed = new Set(ledger.entries.map(({ name }) => name));
  for (const { name } of entriesIn(survey)) {
    if (isPartFile(name) && !committed.has(name) && record.claimsOn(name).length === 0)
      record.announce(name, { ...NO_CONTENT, author, isOpen: true });
  }
}

/** Under OVERWRITE, what someone else made of a file goes, and the committed rows must be written again. */
function changed({ author }: Site, path: string, how: string): Error {
  const error = changedOutput(path, how);
  return author.mode === 'overwrite' ? new CannotCutBack(error.message) : error;
}
