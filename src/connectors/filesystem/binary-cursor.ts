import { type BinaryBlock, type BinaryCodec, IncompleteFile } from '../../formats/binary/binary-format.js';
import { encodeBatch } from '../../state/rows/batch-codec.js';
import { bufferLike } from '../../types/bytes.js';
import type { Json } from '../../types/value.js';
import type { Cursor, CursorRequest, Piece } from './cursor.js';
import { ChangedInput } from './faults.js';
import type { StoredInput } from './input/stored-input.js';
import type { Place } from './place.js';

type BinaryPosition = {
  readonly rows: number;
  /** The file as it was when the rows were read. */
  readonly size: number;
  readonly checksum: number;
  readonly stamp: string | undefined;
};

/** Reads a file whose format finds its own way in it. A position is a count of rows. */
export class BinaryCursor implements Cursor {
  bytesRead = 0;
  readonly #input: StoredInput;
  readonly #request: CursorRequest;
  readonly #follows: boolean;
  readonly #blocks: AsyncIterator<BinaryBlock>;
  #position: BinaryPosition;

  static async open(
    codec: BinaryCodec,
    input: StoredInput,
    request: CursorRequest,
    follows: boolean,
  ): Promise<BinaryCursor> {
    return new BinaryCursor(codec, input, request, follows, await startIn(input, request));
  }

  private constructor(
    codec: BinaryCodec,
    input: StoredInput,
    request: CursorRequest,
    follows: boolean,
    start: BinaryPosition,
  ) {
    this.#input = input;
    this.#request = request;
    this.#follows = follows;
    this.#position = start;
    this.#blocks = codec.read(input, request.request, start.rows)[Symbol.asyncIterator]();
  }

  async next(spare: ArrayBufferLike = new ArrayBuffer(0)): Promise<Piece | 'paused' | 'ended'> {
    const decoded = await this.#nextBlock();
    if (decoded === undefined) return this.#follows ? 'paused' : 'ended';
    const { request, columns } = this.#request;
    const { rows } = this.#position;
    const { batch, bytesRead, ...outcome } = decoded;
    this.bytesRead = bytesRead;
    this.#position = { ...this.#position, rows: rows + outcome.lineCount };
    const bytes = encodeBatch(
      batch,
      (size) => new Uint8Array(spare.byteLength >= size ? spare : bufferLike(spare, size + (size >>> 3))),
    );
    const place: Place = { offset: rows, columns, packed: outcome };
    return { block: { bytes, request, layout: null, place: place as unknown as Json }, skippedLines: 0 };
  }

  async catchUp(): Promise<void> {}

  position(): BinaryPosition {
    return this.#position;
  }

  async ready(): Promise<void> {}

  async park(): Promise<boolean> {
    return false;
  }

  async unpark(): Promise<boolean> {
    return false;
  }

  close(): void {
    this.#input.close();
  }

  async #nextBlock(): Promise<BinaryBlock | undefined> {
    try {
      const next = await this.#blocks.next();
      return next.done ? undefined : next.value;
    } catch (error) {
      if (this.#follows && error instanceof IncompleteFile) return undefined;
      throw error;
    }
  }
}

/** The position to go on from, in the file as it is now. */
async function startIn(input: StoredInput, request: CursorRequest): Promise<BinaryPosition> {
  const from = request.from as BinaryPosition | undefined;
  const { size, stamp } = input;
  if (from !== undefined && from.stamp === stamp) return from;
  const earlier = from?.rows ? from : { rows: 0, size: 0, checksum: 0 };
  if (earlier.size > size || (await input.checksum(0, earlier.size, 0)) !== earlier.checksum) {
    throw new ChangedInput('has been replaced or rewritten');
  }
  const checksum = request.resumable ? await input.checksum(earlier.size, size, earlier.checksum) : 0;
  return { rows: earlier.rows, size, checksum, stamp };
}
