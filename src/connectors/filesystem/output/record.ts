import { AsofError } from '../../../types/errors.js';
import { shownPath } from '../../local-disk.js';
import { type FileStatus, readText } from '../file-system/file-system.js';
import { join } from '../file-system/paths.js';
import { stampOf } from '../stamp.js';
import type { Author } from './author.js';
import { type Content, contentOf, sameContent } from './content.js';
import type { Target } from './target.js';

const VERSION = 1;

/** Says that a file with this content is an author's. */
export type Claim = Content & {
  readonly author: Author;
  /** While the file has this stamp, it need not be read. */
  readonly stamp?: string;
  /** Set while the file is being added to: whatever follows the content is the author's too. */
  readonly isOpen?: boolean;
  /** What the file held before a durable run first added to it, which that run never cuts. */
  readonly base?: Base;
  /** Set if the file was written anew with other columns. A ledger may still know it as it was. */
  readonly rewrite?: { readonly from: Content; readonly to: Content; readonly shape: number };
};

type ClaimLine = Omit<Claim, 'author'> & { readonly file: string; readonly by: number; readonly isFinal?: boolean };
type Line = { readonly version: number } | { readonly id: number; readonly author: Author } | ClaimLine;

/**
 * Which files of an output asof wrote, and for whom: a hidden file of JSON lines. A claim is added before its file is put
 * in place, so that whenever a run is killed, the file fits either that claim or an earlier one. Hold the lock to change it.
 */
export class OutputRecord {
  readonly #target: Target;
  /** By the file's name below the target, the latest first. */
  readonly #claims = new Map<string, Claim[]>();
  readonly #recognised = new Map<string, { stamp: string; claims: Claim[] }>();
  #authorIds = new Map<Author, number>();
  #nextAuthorId = 0;
  #unwritten = '';
  /** What the file holds. */
  #text: string;
  #isChanged = false;

  static async read(target: Target): Promise<OutputRecord> {
    return new OutputRecord(target, (await readText(target.fileSystem, target.recordPath)) ?? '');
  }

  private constructor(target: Target, text: string) {
    this.#target = target;
    this.#text = text;
    const authors = new Map<number, Author>();
    for (const line of text.split('\n').flatMap(parsed)) {
      if ('version' in line) {
        if (line.version > VERSION) throw newerRecord(target);
      } else if ('author' in line) {
        authors.set(line.id, line.author);
        this.#nextAuthorId = Math.max(this.#nextAuthorId, line.id + 1);
      } else {
        const { file, by, isFinal, ...claim } = line;
        const author = authors.get(by);
        if (author !== undefined) this.#keep(file, { ...claim, author }, isFinal);
      }
    }
  }

  authors(): Set<Author> {
    return new Set([...this.#claims.values()].flatMap((claims) => claims.map(({ author }) => author)));
  }

  /** Whether or not they fit the file that is there. */
  claimsOn(name: string): readonly Claim[] {
    return this.#claims.get(name) ?? [];
  }

  /** The claims that the file fits. It is read only if it was touched since, or was left open by a kill. */
  async recognise(name: string, status: FileStatus): Promise<readonly Claim[]> {
    const stamp = stampOf(status);
    const known = this.#recognised.get(name);
    if (known?.stamp === stamp) return known.claims;
    const all = this.claimsOn(name);
    const stamped = all.find((claim) => claim.stamp === stamp);
    const { fileSystem, path } = this.#target;
    const claims: Claim[] = [];
    for (const claim of all) {
      if (claim.isOpen && !stamped ? status.size < claim.length : status.size !== claim.length) continue;
      const content = stamped ?? (await contentOf({ fileSystem, path: join(path, name) }, claim.length));
      if (sameContent(claim, content)) claims.push(claim);
    }
    this.#recognised.set(name, { stamp, claims });
    this.#isChanged ||= claims.length > 0 && !stamped;
    return claims;
  }

  /** For a change that is yet to be made: the earlier claims stay. */
  announce(name: string, claim: Claim): void {
    this.#add(name, claim, undefined);
  }

  /** For a change that has been made. */
  confirm(name: string, claim: Claim): void {
    this.#add(name, claim, true);
  }

  async write(isDurable: boolean): Promise<void> {
    if (this.#unwritten === '') return;
    const { fileSystem, recordPath } = this.#target;
    // The line end closes a line that a kill may have torn.
    const added = (this.#text === '' ? lineOf({ version: VERSION }) : '\n') + this.#unwritten;
    if (fileSystem.inPlace) await fileSystem.inPlace.append(recordPath, added, isDurable);
    else await fileSystem.replace(recordPath, this.#text + added);
    [this.#unwritten, this.#text] = ['', this.#text + added];
  }

  /** Writes the record anew with only what holds now, if anything changed. `update` gives an author's present form. */
  async compact(update: (author: Author) => Author): Promise<void> {
    if (!this.#isChanged) return;
    const { fileSystem, path, recordPath } = this.#target;
    const authors = new Map<string, Author>();
    const updated = new Map<Author, Author>();
    for (const earlier of this.authors()) {
      const author = update(earlier);
      const text = JSON.stringify(author);
      if (!authors.has(text)) authors.set(text, author);
      updated.set(earlier, authors.get(text) ?? author);
    }
    [this.#authorIds, this.#nextAuthorId, this.#unwritten] = [new Map<Author, number>(), 0, ''];
    for (const [name, claims] of this.#claims) {
      const status = await fileSystem.stat(join(path, name));
      const known = this.#recognised.get(name);
      const isKnown = status && known?.stamp === stampOf(status) && known.claims.length > 0;
      const kept = isKnown
        ? known.claims.map((claim) => (claim.isOpen ? claim : { ...claim, stamp: known.stamp }))
        : claims;
      for (const claim of status ? kept.toReversed() : [])
        this.#spell(name, { ...claim, author: updated.get(claim.author) ?? claim.author }, undefined);
    }
    this.#text = this.#unwritten && lineOf({ version: VERSION }) + this.#unwritten;
    [this.#unwritten, this.#isChanged] = ['', false];
    await (this.#text === '' ? fileSystem.remove(recordPath) : fileSystem.replace(recordPath, this.#text));
  }

  #add(name: string, claim: Claim, isFinal: true | undefined): void {
    this.#keep(name, claim, isFinal);
    this.#spell(name, claim, isFinal);
    this.#isChanged = true;
  }

  #keep(name: string, claim: Claim, isFinal: boolean | undefined): void {
    this.#claims.set(name, [claim, ...(isFinal ? [] : this.claimsOn(name))]);
    this.#recognised.delete(name);
  }

  #spell(file: string, { author, ...claim }: Claim, isFinal: true | undefined): void {
    let by = this.#authorIds.get(author);
    if (by === undefined) {
      this.#authorIds.set(author, (by = this.#nextAuthorId++));
      this.#unwritten += lineOf({ id: by, author });
    }
    this.#unwritten += lineOf({ file, by, ...claim, isFinal });
  }
}

function lineOf(line: Line): string {
  return `${JSON.stringify(line)}\n`;
}

/** Nothing for a torn line. Its file then counts as someone else's, which is the safe side. */
function parsed(text: string): Line[] {
  try {
    return text.startsWith('{') ? [JSON.parse(text) as Line] : [];
  } catch {
    return [];
  }
}

function newerRecord({ path, recordPath }: Target): AsofError {
  return new AsofError(
    'output',
    `cannot write ${shownPath(path)}: its record ${shownPath(recordPath)} was written by a newer asof; upgrade, or write to another path`,
  );
}

/** What a file held before rows were added to it, and how they must be written to fit. */
export type Base = Content & { readonly shape: number; readonly lacksLineEnd?: boolean; readonly hasCrlf?: boolean };
