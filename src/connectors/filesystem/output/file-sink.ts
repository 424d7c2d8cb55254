import type { Batch } from '../../../types/batch.js';
import { assert } from '../../../types/errors.js';
import type { SinkWriter } from '../../connector.js';
import type { EarlierBookmarks } from '../../past.js';
import type { Part } from './earlier-parts.js';
import type { Occasion, Output } from './output.js';
import { OutputFile } from './output-file.js';
import { type PartWriter, TextPartWriter } from './part-writer.js';
import type { SinkSetup } from './site.js';

const DESCRIPTORS_MAX = 64;
/** Where rows show only in a finished file, showing each batch would make a file of each. */
const WHOLE_FILE_INTERVAL_MS = 1000;

/**
 * Writes rows into a file, or a folder of them. They are hidden until they are published: at a checkpoint in a durable
 * run, at once in another endless run, and otherwise when all went well.
 */
export class FileSink implements SinkWriter {
  readonly encoded: SinkWriter['encoded'];
  readonly #setup: SinkSetup;
  readonly #output: Output;
  readonly #isLive: boolean;
  /** The last part of each partition. */
  readonly #parts = new Map<string, Part>();
  /** The parts written to since they were last published. */
  readonly #changed = new Set<Part>();
  #shownAtMs = 0;

  constructor(setup: SinkSetup, output: Output) {
    const { format, partitioner, request } = setup;
    this.#setup = setup;
    this.#output = output;
    this.#isLive = request.endless && !request.bookmarks.durable;
    for (const part of output.earlierParts) this.#parts.set(part.partition, part);
    if (format.textRequest && !partitioner.isPartitioned) {
      this.encoded = { request: format.textRequest, write: (bytes) => this.#writeEncoded(bytes) };
    }
  }

  async write(batch: Batch): Promise<void> {
    if (batch.length === 0) return;
    const { partitioner, format, request } = this.#setup;
    for (const [partition, rows] of partitioner.split(batch))
      await this.#writeTo(partition, (writer) => writer.write(rows));
    for (const [name, amount] of Object.entries(format.takeCounts())) request.count(name, amount);
    await this.#showIfLive();
  }

  async flush(): Promise<void> {
    if (this.#setup.filesGrow) {
      for (const part of this.#changed) await part.writer?.flush();
    } else {
      await this.#showIfLive();
    }
  }

  async prepare(): Promise<void> {
    const { bookmarks, isWhole } = this.#setup.request;
    if (bookmarks.durable && !isWhole && this.#changed.size > 0) await this.#publish('checkpoint');
  }

  async finish(): Promise<void> {
    const needsFile = this.#output.isEmpty && this.#changed.size === 0 && !this.#setup.partitioner.isPartitioned;
    if (needsFile) await this.#writeTo('', async () => {});
    await this.#publish('finish');
    await this.#output.close();
  }

  async abort(): Promise<void> {
    try {
      try {
        for (const { file } of this.#changed) await file.rollBack();
      } finally {
        await this.#output.close();
      }
    } catch {
      // The fault that stopped the run is the one to report, and a restart takes back what is left.
    }
  }

  strandedSince(earlier: EarlierBookmarks): Promise<string[]> {
    return this.#output.strandedSince(earlier);
  }

  async #writeEncoded(bytes: Uint8Array): Promise<void> {
    if (bytes.length === 0) return;
    await this.#writeTo('', (writer) => {
      assert(writer instanceof TextPartWriter, 'only text is encoded elsewhere');
      return writer.writeBytes(bytes);
    });
    await this.#showIfLive();
  }

  async #writeTo(partition: string, write: (writer: PartWriter) => Promise<void>): Promise<void> {
    let part = this.#parts.get(partition);
    if (part === undefined || !this.#changed.has(part)) {
      await this.#output.admit(partition);
      // An old partition may be cleared away while the run goes on.
      if (this.#setup.target.isFolder && part && (await part.file.isRemoved())) part.writer = undefined;
    }
    if (part && this.#isDue(part)) await this.#end(part);
    if (part?.writer === undefined) part = this.#begin(partition);
    else if (this.#growsAtOnce(part)) await this.#output.publish([part], 'show');
    assert(part.writer, 'a new part takes rows');
    this.#changed.add(part);
    await write(part.writer);
    await part.file.drain();
    if (this.#parts.size > DESCRIPTORS_MAX) part.file.release();
  }

  /** An endless run that goes on in a file shows its rows as they come, unless something must be cut first. */
  #growsAtOnce(part: Part): boolean {
    const { file } = part;
    const isUntouched = file.kept !== undefined && !file.isPublished && !this.#changed.has(part);
    return isUntouched && this.#setup.request.endless && this.#output.isSettled;
  }

  #isDue({ file, begunAtMs }: Part): boolean {
    const { table, target, request } = this.#setup;
    const isOld = request.endless && Date.now() - begunAtMs >= table.partAgeMaxMs;
    return target.isFolder && (file.length >= table.partBytesMax || isOld);
  }

  #begin(partition: string): Part {
    const { target, format } = this.#setup;
    const file = new OutputFile(target, target.path);
    const { terms } = this.#output;
    const part: Part = { partition, file, shape: format.shape, terms, begunAtMs: Date.now(), writer: undefined };
    this.#parts.set(partition, part);
    this.#changed.add(part);
    part.writer = format.writer(file);
    return part;
  }

  async #end(part: Part): Promise<void> {
    await part.writer?.end();
    part.writer = undefined;
    part.file.release();
  }

  async #showIfLive(): Promise<void> {
    const isDue = this.#setup.filesGrow || Date.now() - this.#shownAtMs >= WHOLE_FILE_INTERVAL_MS;
    if (!this.#isLive || !isDue || this.#changed.size === 0) return;
    await this.#publish('show');
    this.#shownAtMs = Date.now();
  }

  async #publish(occasion: Occasion): Promise<void> {
    for (const part of this.#changed) {
      if (occasion === 'finish' || !this.#setup.filesGrow) await this.#end(part);
      else await part.writer?.flush();
      await part.file.drain();
    }
    await this.#output.publish([...this.#changed], occasion);
    this.#changed.clear();
  }
}
