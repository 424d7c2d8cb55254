import binary from '#kernels';
import { copyMemory } from '../../types/bytes.js';
import { AsofError } from '../../types/errors.js';
import { Slab } from '../../types/allocator.js';
import { LF } from '../ascii.js';
import type { Kernels } from './exports.js';
import { PADDING_BYTES, UNWANTED } from './kinds.js';

/** What a reading kernel asks of its format. Positions count from the block's start, and a negative one declines. */
export interface ReadHost {
  readOther(at: number, index: number, row: number): number;
  endRow?(at: number): number;
  /** Undefined leaves the record to the general path. */
  findName?(start: number, end: number): number | undefined;
}

/** Writes a value at an address, and returns the address after it. */
export type WriteHost = (at: number, index: number, row: number) => number;

/** The little of it that is used here: its types come only with those of the browser. */
declare const WebAssembly: {
  Memory: new (sizes: { initial: number; maximum: number; shared: true }) => Memory;
  Module: new (bytes: Uint8Array) => object;
  Instance: new (module: object, imports: object) => { exports: Kernels };
};

interface Memory {
  readonly buffer: ArrayBufferLike;
  grow(pages: number): void;
}

const PAGE_BYTES = 2 ** 16;
/** Below 2 GB, an address is a positive number on both sides. */
const PAGES_MAX = 2 ** 15 - 1;

/**
 * A thread's kernels and their memory: first the block that was last loaded, and then what the call at hand claims.
 * Reading and writing never wait, so one is enough. The memory is shared only so that its views outlast its growth.
 */
export class Workspace extends Slab {
  readonly kernels: Kernels;
  readonly inputAt: number;
  readHost: ReadHost | undefined;
  writeHost: WriteHost | undefined;
  /** All of the memory. */
  whole: Buffer;
  buffer: ArrayBufferLike;
  readonly #memory = new WebAssembly.Memory({ initial: 1, maximum: PAGES_MAX, shared: true });
  #loaded: Buffer | undefined;
  #used = 0;

  constructor() {
    super();
    const addressOf = (position = -1): number => (position < 0 ? 0 : this.inputAt + position);
    const host = {
      readOther: (at: number, index: number, row: number) =>
        addressOf(this.readHost?.readOther(at - this.inputAt, index, row)),
      endRow: (at: number) => addressOf(this.readHost?.endRow?.(at - this.inputAt)),
      findName: (start: number, end: number) =>
        this.readHost?.findName?.(start - this.inputAt, end - this.inputAt) ?? UNWANTED - 1,
      writeOther: (at: number, index: number, row: number) => this.writeHost?.(at, index, row),
      reach: (end: number) => this.reach(end >>> 0),
    };
    const module = new WebAssembly.Module(Buffer.from(binary, 'base64'));
    this.kernels = new WebAssembly.Instance(module, { env: { memory: this.#memory }, host }).exports;
    this.inputAt = this.kernels.freeMemory();
    this.buffer = this.#memory.buffer;
    this.whole = Buffer.from(this.buffer);
  }

  /** Gives up all claims, and returns a copy of the block that a line end and zeros follow. */
  load(block: Buffer): Buffer {
    this.#used = this.inputAt;
    this.#loaded = undefined;
    const end = this.place(block) + block.length;
    this.claim(PADDING_BYTES);
    this.kernels.clear(end, PADDING_BYTES);
    this.whole[end] = LF;
    this.#loaded = block;
    return this.whole.subarray(this.inputAt, end + PADDING_BYTES);
  }

  /** Gives up all claims but that of the loaded block. */
  release(): void {
    this.#used = this.inputAt;
    this.claim(this.#loaded?.length ?? 0);
  }

  /** Whether these very bytes are at `inputAt`, as the strings of a batch that has just been read are. */
  holds(bytes: Buffer): boolean {
    return bytes === this.#loaded;
  }

  /** The address of that many bytes, which hold anything. */
  claim(byteCount: number): number {
    const at = this.#used;
    this.#used += Math.ceil(byteCount / 16) * 16;
    this.reach(this.#used + PADDING_BYTES);
    return at;
  }

  /** The address of a copy. */
  place(array: ArrayBufferView, byteCount = array.byteLength): number {
    const at = this.claim(byteCount);
    copyMemory(array, new Uint8Array(this.buffer, at, byteCount), byteCount);
    return at;
  }

  reach(end: number): void {
    const pages = this.whole.length / PAGE_BYTES;
    const needed = Math.ceil(end / PAGE_BYTES);
    if (needed <= pages) return;
    if (needed > PAGES_MAX)
      throw new AsofError('output', 'one batch of rows takes more than 2 GB; select fewer columns or shorter values');
    this.#memory.grow(Math.min(PAGES_MAX, needed * 2) - pages);
    this.buffer = this.#memory.buffer;
    this.whole = Buffer.from(this.buffer);
  }

  protected claimZeros(byteCount: number): number {
    const at = this.claim(byteCount);
    this.kernels.clear(at, byteCount);
    return at;
  }
}

let ofThisThread: { readonly workspace: Workspace | undefined } | undefined;

/** Undefined where WebAssembly cannot run, as under `--jitless` or a limit on address space: the general paths serve. */
export function threadWorkspace(): Workspace | undefined {
  try {
    ofThisThread ??= { workspace: new Workspace() };
  } catch {
    ofThisThread = { workspace: undefined };
  }
  return ofThisThread.workspace;
}
