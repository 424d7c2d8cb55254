import type { SpillFile } from '../memory/spill-file.js';
import { RecordLog } from './record-log.js';

/** Murmur3, which has nothing in common with the hash of a key table or with the one that deals keys out to tasks. */
export function partitionHashOf(key: DataView, from: number, to: number): number {
  let hash = to - from;
  for (let at = from; at < to; at += 4) {
    let word = 0;
    if (at + 4 <= to) word = key.getInt32(at, true);
    else for (let rest = to - 1; rest >= at; rest--) word = (word << 8) | key.getUint8(rest);
    word = Math.imul(word, 0xcc9e2d51);
    hash ^= Math.imul((word << 15) | (word >>> 17), 0x1b873593);
    hash = (Math.imul((hash << 13) | (hash >>> 19), 5) + 0xe6546b64) | 0;
  }
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/** Where a partition starts. With an order of -Infinity it lies between two hashes, and cuts no key. */
export interface Bound {
  readonly hash: number;
  readonly order: number;
}

function compareBounds(a: Bound, b: Bound): number {
  return a.hash - b.hash || (a.order < b.order ? -1 : Number(a.order > b.order));
}

const DIRECTORY_BITS = 10;

/** Finds the range of a record among ascending bounds, of which the first is before all records. */
class Ranges {
  readonly bounds: readonly Bound[];
  readonly #hashes: Uint32Array;
  readonly #orders: Float64Array;
  /** By the first bits of a hash, the range in which those start. Mostly that leaves nothing to search. */
  readonly #directory = new Int32Array((1 << DIRECTORY_BITS) + 1);

  constructor(bounds: readonly Bound[]) {
    this.bounds = bounds;
    this.#hashes = Uint32Array.from(bounds, ({ hash }) => hash);
    this.#orders = Float64Array.from(bounds, ({ order }) => order);
    for (let slot = 0; slot < this.#directory.length; slot++)
      this.#directory[slot] = this.#search(slot * 2 ** (32 - DIRECTORY_BITS), -Infinity, 0, bounds.length - 1);
  }

  indexOf(hash: number, order: number): number {
    const slot = hash >>> (32 - DIRECTORY_BITS);
    return this.#search(hash, order, this.#directory[slot], this.#directory[slot + 1]);
  }

  #search(hash: number, order: number, first: number, last: number): number {
    let low = first;
    for (let high = last; low < high; ) {
      const middle = (low + high + 1) >> 1;
      const bound = this.#hashes[middle];
      if (bound < hash || (bound === hash && this.#orders[middle] <= order)) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

/** The parts of the memory that go to one partition's records, and to one block of each of a set of logs. */
const PARTITION_SHARE = 1 / 16;
const BLOCKS_SHARE = 1 / 16;
/** An index of a partition takes several times its records, and must stay well inside 32-bit offsets. */
const PARTITION_BYTES = { min: 256, max: 2 ** 28 };
const BLOCK_BYTES = { min: 128, max: 2 ** 17 };
const FAN_OUT = { min: 4, max: 256 };
const SAMPLES_PER_PART = 64;

const clamp = (value: number, { min, max }: { min: number; max: number }): number =>
  Math.max(min, Math.min(max, value));

/**
 * Records on disk, in ranges of their hash and then their order, so that each range can be worked on in memory. A key
 * that has more records than fit is cut by their order. Within a partition, records stay in the order of their coming.
 */
export class Partitions {
  logs: readonly RecordLog[];
  readonly #file: SpillFile;
  readonly #memoryBytes: number;
  readonly #fanOut: number;
  #ranges: Ranges;

  constructor(file: SpillFile, memoryBytes: number) {
    this.#file = file;
    this.#memoryBytes = memoryBytes;
    const count = (this.#fanOut = clamp(2 ** Math.round(Math.log2(Math.sqrt(memoryBytes) / 64)), FAN_OUT));
    this.#ranges = new Ranges(
      Array.from({ length: count }, (_, at) => ({ hash: (at / count) * 2 ** 32, order: -Infinity })),
    );
    this.logs = this.#newLogs(count);
  }

  get recordCount(): number {
    return this.logs.reduce((sum, { count }) => sum + count, 0);
  }

  /** The block size at which a log for each partition can be written or read at once. */
  get blockBytes(): number {
    return this.#blockBytesFor(this.logs.length);
  }

  indexOf(hash: number, order: number): number {
    return this.#ranges.indexOf(hash, order);
  }

  /** Where a partition starts, if that is in the middle of a hash. */
  cutBefore(index: number): Bound | undefined {
    const bound = this.#ranges.bounds.at(index);
    return bound !== undefined && bound.order > -Infinity ? bound : undefined;
  }

  /** Splits the partitions that are too large, once all records have come. It yields the size of each, to let others run. */
  *seal(mayCutKeys: boolean): Generator<number, void> {
    const bytesMax = clamp(this.#memoryBytes * PARTITION_SHARE, PARTITION_BYTES);
    const open = this.logs.map((log, at) => ({ log, bound: this.#ranges.bounds[at], isFinal: false })).reverse();
    for (const { log } of open) log.flush();
    const done: typeof open = [];
    for (let next = open.pop(); next !== undefined; next = open.pop()) {
      const { log, bound, isFinal } = next;
      const partCount = Math.min(this.#fanOut, Math.ceil((1.5 * log.byteCount) / bytesMax) + 1);
      const bounds = isFinal || log.byteCount <= bytesMax ? [bound] : boundsIn(log, bound, partCount, mayCutKeys);
      if (bounds.length === 1) {
        done.push(next);
        continue;
      }
      const parts = this.#split(log, new Ranges(bounds));
      for (let at = parts.length - 1; at >= 0; at--)
        open.push({ log: parts[at], bound: bounds[at], isFinal: parts[at].count === log.count });
      yield log.count;
    }
    this.logs = done.map(({ log }) => log);
    this.#ranges = new Ranges(done.map(({ bound }) => bound));
  }

  /** A log in the same file that is no partition. */
  newLog(): RecordLog {
    return new RecordLog(this.#file, this.blockBytes);
  }

  close(): void {
    this.#file.close();
  }

  #split(log: RecordLog, ranges: Ranges): RecordLog[] {
    const parts = this.#newLogs(ranges.bounds.length);
    for (const reader = log.reader(); reader.next(); ) parts[ranges.indexOf(reader.hash, reader.order)].copy(reader);
    for (const part of parts) part.flush();
    return parts;
  }

  #newLogs(count: number): RecordLog[] {
    return Array.from({ length: count }, () => new RecordLog(this.#file, this.#blockBytesFor(count)));
  }

  #blockBytesFor(logCount: number): number {
    return clamp(Math.floor((this.#memoryBytes * BLOCKS_SHARE) / logCount), BLOCK_BYTES);
  }
}

/** Bounds from `first` on that cut a log into about so many equal parts. They cut only a key that fills a part. */
function boundsIn(log: RecordLog, first: Bound, partCount: number, mayCutKeys: boolean): Bound[] {
  const sample = sampleOf(log, partCount * SAMPLES_PER_PART).sort(compareBounds);
  const quantile = (part: number): Bound => sample[Math.floor((part / partCount) * (sample.length - 1))];
  const bounds = [first];
  for (let part = 1; part <= partCount; part++) {
    const { hash, order } = quantile(part);
    const isLarge = quantile(part - 1).hash === hash;
    const bound = { hash, order: mayCutKeys && isLarge ? order : -Infinity };
    // The last quantile starts a part only if no other does, as where one key or one time has nearly all records.
    if (part === partCount && bounds.length > 1) break;
    if (compareBounds(bound, bounds[bounds.length - 1]) > 0 && compareBounds(bound, sample[0]) > 0) bounds.push(bound);
  }
  return bounds;
}

const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2;

/** One record of each stretch of the log, at places that follow no period which the input may have. */
function sampleOf(log: RecordLog, count: number): Bound[] {
  const stretch = Math.max(1, log.count / count);
  const sample: Bound[] = [];
  const reader = log.reader();
  for (let at = 0, wanted = 0; reader.next(); at++) {
    if (at < wanted) continue;
    sample.push({ hash: reader.hash, order: reader.order });
    wanted = Math.floor((sample.length + ((sample.length * GOLDEN_RATIO) % 1)) * stretch);
  }
  return sample;
}
