import { AsofError } from '../../../types/errors.js';
import { shownPath } from '../../local-disk.js';
import { resolve } from '../file-system/paths.js';
import type { Author } from './author.js';
import type { FoundFile, Site } from './site.js';

export function cannotWrite(
  path: string,
  problem: string,
  choices: readonly (string | false | undefined)[],
): AsofError {
  const all = choices.filter((choice) => typeof choice === 'string');
  const cure = all.length > 1 ? `${all.slice(0, -1).join(', ')}, or ${all.at(-1)}` : all[0];
  return new AsofError('output', `cannot write ${shownPath(path)}: ${problem}; ${cure}`);
}

export const ANOTHER_PATH = 'write to another path';

/** Words for a file in a message about the whole output. */
export function subjectOf({ target }: Site, { path }: FoundFile): string {
  return target.isFolder ? shownPath(path) : 'it';
}

export function stateDirOf({ target }: Site, { state }: Author): string | undefined {
  return state?.dir === undefined ? undefined : resolve(target.path, state.dir);
}

/** For a file that the run may neither replace nor leave beside its rows. */
export function inTheWay(site: Site, file: FoundFile): AsofError {
  const { target, author, format } = site;
  const owner = file.claim?.author;
  const stateDir = owner && stateDirOf(site, owner);
  const isSameJob = owner?.job === author.job;
  const canAppend = author.mode === 'replace' && !owner?.state && (target.isFolder || format.isAppendable);
  return cannotWrite(target.path, `${subjectOf(site, file)} ${whose(site, file)}`, [
    isSameJob &&
      stateDir !== undefined &&
      owner.state?.id !== author.state?.id &&
      `pass --state ${shownPath(stateDir)} to go on with it`,
    author.mode !== 'overwrite' && 'write INSERT OVERWRITE to replace it',
    canAppend && "set 'asof.write' = 'append' to add to it",
    ANOTHER_PATH,
    'remove it',
  ]);
}

export function whose(site: Site, { name, claim }: FoundFile): string {
  if (claim === undefined) {
    return site.record.claimsOn(name).length > 0
      ? 'has been edited since asof wrote it'
      : 'is there already, and asof has no record of writing it';
  }
  const { state, job, script, mode } = claim.author;
  if (state !== undefined) {
    if (state.id === site.author.state?.id) return "holds what another table of this run's state has written";
    const dir = stateDirOf(site, claim.author);
    const other = site.author.state ? 'another' : 'stored';
    return `holds the output of runs with ${dir === undefined ? `${other} state` : `${other} state (--state ${shownPath(dir)})`}`;
  }
  if (job !== site.author.job) {
    const named = script === undefined || script === site.author.script;
    return `was written by another job${named ? '' : ` (${shownPath(resolve(site.target.path, script))})`}`;
  }
  return mode === 'append'
    ? "holds rows that were added with 'asof.write' = 'append'"
    : 'was written by a run without this state';
}
