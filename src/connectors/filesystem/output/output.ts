import { assert } from '../../../types/errors.js';
import type { WriteOrigin } from '../../output-request.js';
import type { EarlierBookmarks } from '../../past.js';
import { fileFault, shownPath } from '../../local-disk.js';
import { dirname, join } from '../file-system/paths.js';
import { authorOf, sharesState, writeModeOf } from './author.js';
import { namedPartitions, replacedAnyway, replacedIn } from './clearance.js';
import { checkNeighbour, outdatedFiles } from './columns.js';
import { earlierParts, type Part } from './earlier-parts.js';
import { Ledger } from './ledger.js';
import { type LockTerms, OutputLock } from './lock.js';
import { OutputRecord } from './record.js';
import { removeKillMarker } from './resume.js';
import { rewrittenPart } from './rewrite.js';
import type { FoundFile, SinkSetup, Site } from './site.js';
import { entriesIn, surveyOf } from './survey.js';
import { hashOf } from './target.js';

/** What a publication is for. Only that of a checkpoint moves the ledger. */
export type Occasion = 'checkpoint' | 'show' | 'finish';

const NO_ORIGIN: WriteOrigin = { job: { text: '', paths: [] }, useOf: () => undefined, reports: [] };

/**
 * A file or a folder that a run has the right to write. It puts parts in their place, and takes away what they replace:
 * never before the first publication, so that a run which fails or is refused until then has changed nothing.
 */
export class Output {
  readonly #lockTerms: LockTerms;
  readonly #firstOldFolder: string;
  readonly #ledger: Ledger | undefined;
  readonly #kept = new Set<string>();
  /** The partitions in which nothing is in the way any more. */
  readonly #cleared = new Set<string>();
  readonly #nextIndexes = new Map<string, number>();
  /** The published parts whose claims are open. */
  readonly #growing = new Set<Part>();
  #site: Site;
  #lock: OutputLock | undefined;
  #earlierParts: readonly Part[] = [];
  #hasSurplus = false;
  #isEmpty = true;
  #hasPublished = false;

  static async open(setup: SinkSetup): Promise<Output> {
    const { table, target, partitioner, request } = setup;
    const { state, bookmarks, endless } = request;
    assert(state !== undefined || !bookmarks.durable, 'durable bookmarks belong to a state');
    // Runs that each write their own partitions or parts, as in a backfill, can work side by side.
    const isShared = partitioner.isPartitioned || (target.isFolder && writeModeOf(table, request) === 'append');
    const terms = bookmarks.durable
      ? { isBrief: false, state: hashOf(state?.id, state?.dir) }
      : { isBrief: isShared && !endless };
    const { folders } = target.fileSystem;
    let [lock, firstOldFolder]: [OutputLock | undefined, string] = [undefined, dirname(target.lockPath)];
    try {
      firstOldFolder = (await folders?.make(dirname(target.lockPath))) ?? firstOldFolder;
      lock = await OutputLock.acquire(target, terms);
      const output = new Output(setup, await lookAt(setup), lock, terms, firstOldFolder);
      await output.#inspect();
      await output.#releaseIfBrief();
      return output;
    } catch (error) {
      await lock?.release();
      await folders?.removeEmpty(dirname(target.lockPath), firstOldFolder);
      throw fileFault('write', target.path, error);
    }
  }

  private constructor(
    setup: SinkSetup,
    { record, survey }: Pick<Site, 'record' | 'survey'>,
    lock: OutputLock,
    lockTerms: LockTerms,
    firstOldFolder: string,
  ) {
    const { table, target, format, request } = setup;
    const earlier = [...record.authors()].find(({ state }) => sharesState(state, request.state));
    const ledger = request.bookmarks.durable ? new Ledger(table, request.bookmarks, earlier?.state?.ledger) : undefined;
    const origin = request.origin?.() ?? NO_ORIGIN;
    const mode = writeModeOf(table, request);
    this.#site = {
      ...setup,
      origin,
      author: authorOf(target, origin, request, { mode, layout: format.layout, ledger: ledger?.id }),
      record,
      survey,
      kept: this.#kept,
      committed: new Set(ledger?.entries.map(({ partition }) => partition)),
    };
    for (const { partition, index } of ledger?.entries ?? []) this.#nextIndexes.set(partition, index + 1);
    this.#ledger = ledger;
    this.#lock = lock;
    this.#lockTerms = lockTerms;
    this.#firstOldFolder = target.isFolder && target.found ? target.path : firstOldFolder;
  }

  get terms(): Part['terms'] {
    return { author: this.#site.author };
  }

  /** The files that rows go on in, or after. Each partition's last comes last. */
  get earlierParts(): readonly Part[] {
    return this.#earlierParts;
  }

  /** Whether nothing that is there will stay, and nothing has been published. */
  get isEmpty(): boolean {
    return this.#isEmpty && !this.#hasPublished;
  }

  /** Whether a publication would leave what the last run left, and only add to it. */
  get isSettled(): boolean {
    return this.#hasPublished || !this.#hasSurplus;
  }

  async strandedSince(earlier: EarlierBookmarks): Promise<string[]> {
    return (await this.#ledger?.strandedSince(earlier))?.map((path) => shownPath(path)) ?? [];
  }

  /** Refuses a partition that has something in the way, as soon as its first row comes. */
  async admit(partition: string): Promise<void> {
    if (this.#cleared.has(partition)) return;
    try {
      await this.#checkPartition(partition);
    } catch {
      // Another run may have published since the last look.
      await this.#whileLocked({ needsSurvey: true }, () => this.#checkPartition(partition));
    }
  }

  /** Shows the parts as they are now. Their writers have been flushed or ended. */
  async publish(parts: readonly Part[], occasion: Occasion): Promise<void> {
    const hidden = parts.filter(({ file }) => !file.isPublished);
    const isFirst = !this.#hasPublished;
    if (hidden.length === 0 && !isFirst) return this.#secure(parts, occasion);
    const partitions = new Set(hidden.map(({ partition }) => partition).filter((each) => !this.#cleared.has(each)));
    await this.#whileLocked({ needsSurvey: isFirst || partitions.size > 0 }, async () => {
      const site = this.#site;
      const replaced = byName([
        ...(isFirst ? await replacedAnyway(site) : []),
        ...(await replacedIn(site, partitions)),
      ]);
      const outdated = isFirst ? await outdatedFiles(site, (name) => !replaced.has(name)) : [];
      const untouched = new Map(isFirst ? this.#earlierParts.map((part) => [part.place?.name, part]) : []);
      const rewritten: Part[] = [];
      try {
        for (const file of outdated) {
          rewritten.push(await rewrittenPart(site, file, untouched.get(file.name)));
          untouched.delete(file.name);
        }
        const cut: Part[] = [];
        for (const part of untouched.values())
          if (part.file.hasSurplus && !(site.target.isFolder && (await part.file.isRemoved()))) cut.push(part);
        const all = [...new Set([...rewritten, ...cut, ...hidden])];
        await this.#putInPlace(all, replaced);
        for (const partition of [...partitions, ...namedPartitions(site)]) this.#cleared.add(partition);
        await this.#secure([...new Set([...all, ...parts])], occasion);
      } finally {
        for (const { file } of rewritten) await file.rollBack();
      }
      site.request.count('rewrittenFiles', rewritten.length);
      if (this.#lockTerms.isBrief) await this.#compact();
    });
  }

  /** Gives up the output. What no publication has secured is taken back. */
  async close(): Promise<void> {
    const { target, record } = this.#site;
    try {
      if (this.#lock === undefined) return;
      await this.#lock.check();
      for (const part of this.#growing) {
        await part.file.rollBack();
        await this.#confirm(part);
      }
      await record.write(false);
      if (this.#hasPublished) await this.#compact();
    } catch (error) {
      throw fileFault('write', target.path, error);
    } finally {
      await this.#lock?.release();
      this.#lock = undefined;
      if (!this.#hasPublished) await target.fileSystem.folders?.removeEmpty(target.stagingDir, this.#firstOldFolder);
    }
  }

  /** Finds what the run goes on from, and refuses all that can be known to stop it. */
  async #inspect(): Promise<void> {
    const site = this.#site;
    const { target, partitioner, request, record } = site;
    this.#earlierParts = await earlierParts(site, this.#ledger);
    for (const { place } of this.#earlierParts) if (place) this.#kept.add(place.name);
    const replaced = byName(await replacedAnyway(site));
    const named = namedPartitions(site);
    for (const partition of named) await this.#checkPartition(partition);
    const knowsPartitions =
      !partitioner.isPartitioned || (named.length > 0 && named.length === request.partitions?.length);
    const outdated = await outdatedFiles(
      site,
      (name) => this.#kept.has(name) || (knowsPartitions && !replaced.has(name)),
    );
    this.#hasSurplus = replaced.size + outdated.length > 0 || this.#earlierParts.some(({ file }) => file.hasSurplus);
    this.#isEmpty = site.committed.size === 0 && entriesIn(site.survey).every(({ name }) => replaced.has(name));
    if (site.committed.size > 0 && this.#earlierParts.length === 0 && replaced.size === 0)
      request.warn?.(`all the files that earlier runs wrote to ${site.table.name} are gone; only new rows are written`);
    await record.write(true);
    if (this.#ledger) await removeKillMarker(site);
    await target.fileSystem.removeAbandoned(target.stagingDir);
  }

  async #checkPartition(partition: string): Promise<void> {
    const site = this.#site;
    await replacedIn(site, [partition]);
    if (site.author.mode === 'append' && site.target.isFolder) await checkNeighbour(site, partition);
  }

  async #whileLocked({ needsSurvey }: { needsSurvey: boolean }, work: () => Promise<void>): Promise<void> {
    const { target, table } = this.#site;
    try {
      if (this.#lock === undefined) {
        await target.fileSystem.folders?.make(dirname(target.lockPath));
        this.#lock = await OutputLock.acquire(target, this.#lockTerms);
        this.#site = { ...this.#site, ...(await lookAt(this.#site)) };
      } else if (needsSurvey) {
        this.#site = { ...this.#site, survey: await surveyOf(target, table) };
      }
      await this.#lock.check();
      await work();
    } catch (error) {
      throw fileFault('write', target.path, error);
    } finally {
      await this.#releaseIfBrief();
    }
  }

  async #releaseIfBrief(): Promise<void> {
    if (!this.#lockTerms.isBrief) return;
    await this.#lock?.release();
    this.#lock = undefined;
  }

  /** The record first, then the new files, and last the removal of the old, so that no kill loses a file or its owner. */
  async #putInPlace(parts: readonly Part[], replaced: ReadonlyMap<string, FoundFile>): Promise<void> {
    const { target, record } = this.#site;
    const { fileSystem } = target;
    const isDurable = this.#ledger !== undefined;
    const names: string[] = [];
    for (const part of parts) names.push((part.place ??= await this.#freePlace(part.partition, replaced)).name);
    for (const [at, { file }] of parts.entries()) await file.checkPublishable(join(target.path, names[at]));
    for (const [at, { file, terms, writer }] of parts.entries()) {
      const content = (file.growsInPlace ? file.kept : undefined) ?? file.content;
      record.announce(names[at], {
        ...terms,
        ...content,
        isOpen: file.growsInPlace || writer !== undefined || undefined,
      });
    }
    await record.write(isDurable);
    this.#hasPublished = true;
    await fileSystem.folders?.make(target.stagingDir);
    for (const [at, part] of parts.entries()) {
      await part.file.publish(join(target.path, names[at]), isDurable);
      part.file.release();
      this.#growing.add(part);
      // A file that only got new columns may yet be replaced with its partition.
      if (part.terms.author === this.#site.author) this.#kept.add(names[at]);
    }
    const written = new Set(names);
    const removed = [...replaced.values()].filter(({ name }) => !written.has(name));
    for (const { path } of removed) await fileSystem.remove(path);
    for (const folder of new Set(removed.map(({ path }) => dirname(path)))) {
      if (isDurable) await fileSystem.folders?.sync(folder);
      if (target.isFolder) await fileSystem.folders?.removeEmpty(folder, target.path);
    }
    this.#noteReplaced([...replaced.values()]);
  }

  async #freePlace(partition: string, replaced: ReadonlyMap<string, FoundFile>): Promise<NonNullable<Part['place']>> {
    const { target } = this.#site;
    for (let index = this.#nextIndexes.get(partition) ?? 0; ; index++) {
      const name = target.nameOf(partition, index);
      if (target.isFolder && !replaced.has(name) && (await target.fileSystem.stat(join(target.path, name)))) continue;
      this.#nextIndexes.set(partition, index + 1);
      return { name, index };
    }
  }

  /** A state's own surplus is no news, unless the state is new and has taken it over. */
  #noteReplaced(files: readonly FoundFile[]): void {
    const { request } = this.#site;
    const news = files.filter(({ isOwn, status }) => status.size > 0 && (!isOwn || request.state?.isNew));
    const partitions = new Set(news.map(({ name }) => dirname(name)).filter((folder) => folder !== '.'));
    if (news.length > 0) request.noteReplaced?.(news.length, [...partitions].sort());
  }

  /** Makes what the parts hold outlast a failure of this run. */
  async #secure(parts: readonly Part[], occasion: Occasion): Promise<void> {
    for (const { partition, place, shape, file, terms } of parts) {
      if (this.#ledger === undefined || occasion === 'show') {
        file.keep();
        continue;
      }
      const extent = await file.sync();
      file.release();
      if (occasion === 'checkpoint' && place && terms.author.state)
        this.#ledger.note({ ...place, partition, shape, extent });
    }
    const complete = [...this.#growing].filter(({ writer }) => writer === undefined);
    // A durable run confirms only what it has synced.
    if (complete.length === 0 || (this.#ledger && occasion === 'show')) return;
    for (const part of complete) await this.#confirm(part);
    await this.#site.record.write(false);
  }

  async #confirm(part: Part): Promise<void> {
    const { place, file, terms } = part;
    assert(place, 'a published part has a name');
    this.#growing.delete(part);
    file.release();
    this.#site.record.confirm(place.name, { ...terms, ...file.content, stamp: await file.stamp() });
  }

  /** A state's folder may have moved, and its job may have another name, since its older files were written. */
  async #compact(): Promise<void> {
    const { record, author } = this.#site;
    await record.compact((earlier) =>
      sharesState(earlier.state, author.state) ? { ...author, layout: earlier.layout } : earlier,
    );
  }
}

/** The output as it is now. It stays so while the lock is held. */
async function lookAt({ target, table }: SinkSetup): Promise<Pick<Site, 'record' | 'survey'>> {
  return { record: await OutputRecord.read(target), survey: await surveyOf(target, table) };
}

function byName(files: readonly FoundFile[]): Map<string, FoundFile> {
  return new Map(files.map((file) => [file.name, file]));
}
