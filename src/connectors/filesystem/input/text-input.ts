import { AsofError } from '../../../types/errors.js';
import { compressionNamedBy } from '../compression.js';
import { truncatedInputError } from '../faults.js';
import type { FileRef } from '../file-system/file-system.js';
import { compressionShownBy, decompress, endsWithinMagic } from './decompress.js';
import { markedEncoding, refuseUnmarkedUtf16, startsWith, type Transcoder, transcoderFor, UTF_8 } from './encodings.js';
import { FileInput } from './file-input.js';
import { ByteQueue, ENDED, type Input, Lookahead, PAUSED } from './input.js';

/** What has been learned of a file's bytes. */
export type Coding = {
  /** Undefined for UTF-8 that neither a mark nor the table names. */
  readonly encoding?: string;
  /** Set if the text is the file's own bytes from this offset on, so that a reader can seek in it. */
  readonly textStart?: number;
};

export class NotText extends AsofError {
  /** The name of the format that may read the file. */
  readonly format: string | undefined;

  constructor(what: string, format: string | undefined) {
    super('input', `this is not text but ${what}`);
    this.format = format;
  }
}

const FOREIGN_FILES: readonly (readonly [signature: string, what: string, format?: string])[] = [
  ['504b0304', "a zip archive or a workbook; unpack it, or set 'format' = 'xlsx'", 'xlsx'],
  ['d0cf11e0', 'an old Excel workbook; save it as .xlsx or CSV'],
  ['5041523115', "a Parquet file; set 'format' = 'parquet'", 'parquet'],
  ['4f626a01', "an Avro file; set 'format' = 'avro'", 'avro'],
  ['04224d18', 'packed with LZ4; unpack it, or pipe `lz4 -dc` into asof'],
  ['fd377a58', 'packed with xz; unpack it, or pipe `xz -dc` into asof'],
  ['425a6839314159', 'packed with bzip2; unpack it, or pipe `bzip2 -dc` into asof'],
];

const SIGNATURE_BYTES = 8;
const CHUNK_BYTES = 64 << 10;

/** A file's text as UTF-8 without a byte-order mark, however it is packed and encoded. */
export class TextInput implements Input {
  #input: Lookahead;
  readonly #path: string;
  readonly #transcoded = new ByteQueue();
  #encoding: string | undefined;
  #transcoder: Transcoder | undefined;
  #markLength = 0;
  #isPacked = false;
  #isStarted = false;

  static async open(file: FileRef, encoding?: string): Promise<TextInput> {
    return new TextInput(await FileInput.open(file), file.path, encoding);
  }

  /** `resumed` is given if `raw` stands in the middle of a file in UTF-8. */
  constructor(raw: Input, path: string, encoding: string | undefined, resumed?: Coding) {
    this.#input = new Lookahead(raw);
    this.#encoding = resumed?.encoding ?? encoding;
    this.#path = path;
    this.#isStarted = resumed !== undefined;
    this.#markLength = resumed?.textStart ?? 0;
  }

  get isPacked(): boolean {
    return this.#isPacked;
  }

  get coding(): Coding {
    return { encoding: this.#encoding, textStart: this.#isPacked || this.#transcoder ? undefined : this.#markLength };
  }

  async read(target: Buffer): Promise<number> {
    if (!this.#isStarted && !(await this.#start())) return PAUSED;
    return this.#transcoder ? this.#readTranscoded(target, this.#transcoder) : this.#input.read(target);
  }

  close(): void {
    this.#input.close();
  }

  async #start(): Promise<boolean> {
    const { bytes, ended } = await this.#input.peek(SIGNATURE_BYTES);
    if (bytes.length < SIGNATURE_BYTES && !ended && !bytes.includes('\n')) return false;
    const compression = this.#isPacked ? undefined : compressionShownBy(bytes);
    if (compression) {
      this.#isPacked = true;
      this.#input = new Lookahead(await decompress(this.#input, compression));
      return this.#start();
    }
    const named = this.#isPacked ? undefined : compressionNamedBy(this.#path);
    if (named && ended && endsWithinMagic(bytes, named)) throw truncatedInputError(named);
    const foreign = FOREIGN_FILES.find(([signature]) => startsWith(bytes, signature));
    if (foreign) throw new NotText(foreign[1], foreign[2]);
    const marked = markedEncoding(bytes);
    this.#markLength = marked?.markLength ?? 0;
    if (this.#markLength > 0) await this.#input.read(Buffer.alloc(this.#markLength));
    this.#encoding = marked?.encoding ?? this.#encoding;
    if (this.#encoding === undefined) refuseUnmarkedUtf16(bytes);
    else if (this.#encoding !== UTF_8) this.#transcoder = await transcoderFor(this.#encoding);
    this.#isStarted = true;
    return true;
  }

  async #readTranscoded(target: Buffer, transcode: Transcoder): Promise<number> {
    while (this.#transcoded.length === 0) {
      const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
      const count = await this.#input.read(chunk);
      if (count === PAUSED) return PAUSED;
      this.#transcoded.push(transcode(count === ENDED ? undefined : chunk.subarray(0, count)));
      if (count === ENDED && this.#transcoded.length === 0) return ENDED;
    }
    return this.#transcoded.moveTo(target);
  }
}
