import { AsofError } from '../../../types/errors.js';
import { shownPath } from '../../local-disk.js';
import { adapterFor, baseOf } from './append.js';
import { type Author, sameLayout } from './author.js';
import { replacedIn } from './clearance.js';
import type { Content } from './content.js';
import type { Ledger } from './ledger.js';
import { OutputFile } from './output-file.js';
import type { PartWriter } from './part-writer.js';
import type { Base, Claim } from './record.js';
import { resume } from './resume.js';
import { type FoundFile, findFile, type Site } from './site.js';

/** One file of an output, while a run has to do with it. */
export interface Part {
  readonly partition: string;
  readonly file: OutputFile;
  readonly shape: number;
  readonly begunAtMs: number;
  /** What its claims say besides its content. */
  readonly terms: Pick<Claim, 'author' | 'base' | 'rewrite'>;
  /** A new part gets it when it is published. */
  place?: { readonly name: string; readonly index: number };
  /** Undefined once the file takes no more rows. */
  writer: PartWriter | undefined;
}

/** The files that a run goes on from: those of its ledger, or the one that it adds to. Changes none. */
export async function earlierParts(site: Site, ledger: Ledger | undefined): Promise<Part[]> {
  const parts = ledger ? await committedParts(site, ledger) : [];
  const file = site.target.isFolder || parts.length > 0 ? undefined : await findFile(site, { name: '' });
  const base = file && (await baseToKeep(site, file));
  if (!file || !base) return parts;
  return [
    partOf(site, file, { partition: '', index: 0, shape: base.shape, kept: base }, { author: site.author, base }),
  ];
}

async function committedParts(site: Site, ledger: Ledger): Promise<Part[]> {
  return (await resume(site, ledger)).map(({ entry, file, claim: { author, base, rewrite } }) => {
    if (rewrite !== undefined) ledger.note(entry);
    const { partition, index, shape, extent } = entry;

    return partOf(site, file, { partition, index, shape, kept: extent }, { author, base, rewrite });
  });
}

async function baseToKeep(site: Site, file: FoundFile): Promise<Base | undefined> {
  const { mode } = site.author;
  if (file.isOwn) return mode === 'overwrite' ? undefined : file.claim?.base;
  return mode === 'append' && (await replacedIn(site, [''])).length === 0 ? baseOf(site, file) : undefined;
}

function partOf(
  site: Site,
  { name, path, status }: FoundFile,
  { partition, index, shape, kept }: { partition: string; index: number; shape: number; kept: Content },
  terms: Part['terms'],
): Part {
  const { target, format, filesGrow, request } = site;
  const fits =
    shape === format.shape && (target.isFolder ? filesGrow && hasColumnsOf(site, terms.author) : format.isAppendable);
  if (!fits && !target.isFolder) {
    throw new AsofError(
      'output',
      `${shownPath(path)} was begun with other columns or another format, so the new rows do not fit in it; ` +
        'write them to another path',
    );
  }
  const file = new OutputFile(target, path, {
    status,
    kept: { length: kept.length, checksum: kept.checksum },
    // A bounded run without state has no next run that would cut off half an addition.
    growsInPlace: target.fileSystem.inPlace !== undefined && (request.bookmarks.durable || request.endless),
  });
  const writer = fits ? format.writer(file, terms.base && adapterFor(terms.base, kept.length)) : undefined;
  const own = fits ? { ...terms, author: site.author } : terms;
  return { partition, file, shape, begunAtMs: Date.now(), terms: own, place: { name, index }, writer };
}

function hasColumnsOf({ format }: Site, { layout }: Author): boolean {
  return layout === undefined || sameLayout(layout, format.layout);
}
