import type { KeyField } from '../../operators/temporal-join/keys.js';
import type { MissReason } from '../../state/versions/miss-reasons.js';
import { type ByteString, type KeyRange, prefixEnd, prefixRange } from '../../state/byte-string.js';
import { show } from '../../state/codecs/codec.js';
import type { OrderedReader } from '../../state/ordered-map.js';
import type { StorageReader } from '../../state/storage.js';
import { mapNameOf } from '../../state/stores/definition.js';
import { durationOfMs } from '../../types/duration.js';
import type { MaybePromise } from '../../types/value.js';
import { entryStepper, intersect, type Row, type Stepper, timelineStepper, type Walk } from './cursors.js';
import { badQuery } from '../../runtime/queries/errors.js';
import { formsOf, type StoreForms } from './forms.js';
import { merged, type RowBatches, sequential } from './merge.js';
import { Partitions } from './partitions.js';
import type { StateSource, StoreShape } from '../../runtime/queries/source.js';
import { EARLIEST, LATEST, type Moment } from './times.js';
import { type AsOf, PartitionVersions } from './versions.js';

// Keys and times are as the caller gave them. Undefined, and for a time null, is open.

export interface AsOfRequest {
  readonly at?: unknown;
  readonly orEarliest?: boolean;
  /** Milliseconds. */
  readonly within?: number;
}

export interface ScanRequest extends AsOfRequest {
  /** One key, in place of a range. On a store of versions the scan is then the key's history. */
  readonly key?: unknown;
  readonly from?: unknown;
  readonly to?: unknown;
  readonly prefix?: unknown;
  /** Of a history, of windows' starts, or the earliest end and the latest start of sessions. */
  readonly timeFrom?: unknown;
  readonly timeTo?: unknown;
  /** Whether a history lists its deletes. */
  readonly deletes?: boolean;
  readonly reverse?: boolean;
  /** `partition` reads one partition after the other. */
  readonly order?: 'key' | 'partition';
  /** The last row of an earlier scan with the same request. */
  readonly after?: { readonly partition: number; readonly position: ByteString };
}

type Opener = (reader: StorageReader, walk: Walk) => MaybePromise<Stepper>;

/** Every query on one store, across its partitions. Rows come as they are stored, and `forms` spells them. */
export class StoreQuery {
  readonly shape: StoreShape;
  readonly forms: StoreForms;
  readonly hasVersions: boolean;
  readonly hasWindows: boolean;
  readonly #source: StateSource;
  readonly #partitions: Partitions;

  constructor(source: StateSource, shape: StoreShape) {
    this.shape = shape;
    this.forms = formsOf(shape);
    this.hasVersions = shape.kind === 'table' || shape.kind === 'versioned';
    this.hasWindows = shape.kind === 'window' || shape.kind === 'session';
    this.#source = source;
    this.#partitions = new Partitions(source, shape, this.forms.keys, this.forms.zone);
  }

  /** Throws unless every partition can be read. */
  async checkReady(): Promise<void> {
    await Promise.all(this.#partitions.all().map((partition) => this.#partitions.reader(partition)));
  }

  /** A key's entry or version, or why it has none. */
  async lookup(given: unknown, request: AsOfRequest = {}): Promise<Row | MissReason> {
    if (this.hasWindows) throw badQuery(`\`${this.shape.name}\` has many values for a key; fetch them by time`);
    if (this.shape.kind === 'table' && matchesNothing(given, this.shape.record.keys)) return 'null-key';
    const key = this.forms.keys.encode(given, 'key', 'key');
    const asOf = this.#asOf(request);
    const { first, further } = this.#partitions.of(key);
    for (const partitions of [first, further]) {
      const answers = await Promise.all(partitions.map((partition) => this.#lookupIn(partition, key, asOf)));
      const known =
        answers.find((answer) => typeof answer !== 'string') ?? answers.find((why) => why !== 'unknown-key');
      if (known !== undefined) return known;
    }
    return 'unknown-key';
  }

  /** Fails before its first row if a partition that it needs is not ready. */
  async *scan(request: ScanRequest): RowBatches {
    const { keys } = this.forms;
    const { reverse = false, order = 'key', after } = request;
    if (order !== 'key' && order !== 'partition')
      throw badQuery(`bad order ${show(order)}: it is 'key' or 'partition'`);
    const key = request.key === undefined ? undefined : keys.encode(request.key, 'key', 'key');
    const range = key === undefined ? this.#rangeOf(request) : prefixRange(key);
    const open = this.#openerOf(request, key);
    const holders = key === undefined ? undefined : this.#partitions.of(key);
    const partitions = holders?.further.length === 0 ? holders.first : this.#partitions.all();
    const inKeyOrder = order === 'key';
    const lanes = await Promise.all(
      partitions
        .filter((partition) => inKeyOrder || partition >= (after?.partition ?? 0))
        .map(async (partition) => {
          const reader = await this.#partitions.reader(partition);
          const resumes = after !== undefined && (inKeyOrder || partition === after.partition);
          const resume = resumes ? { position: after.position, inclusive: partition > after.partition } : undefined;
          return { partition, open: () => open(reader, { range, reverse, resume }) };
        }),
    );
    yield* inKeyOrder ? merged(lanes, reverse) : sequential(lanes, reverse);
  }

  /** How many rows the scan would give. */
  async count(request: ScanRequest = {}, isWanted: () => boolean = () => true): Promise<number> {
    this.#source.checkCount?.(this.shape);
    if (this.shape.kind === 'keyValue' && Object.values(request).every((part) => part === undefined)) {
      const countIn = async (partition: number): Promise<number> =>
        this.#mapIn(await this.#partitions.reader(partition)).count();
      return (await Promise.all(this.#partitions.all().map(countIn))).reduce((sum, count) => sum + count, 0);
    }
    let count = 0;
    for await (const rows of this.scan({ ...request, order: 'partition' })) {
      if (!isWanted()) break;
      count += rows.length;
    }
    return count;
  }

  async #lookupIn(partition: number, key: ByteString, asOf: AsOf): Promise<Row | MissReason> {
    const reader = await this.#partitions.reader(partition);
    if (this.hasVersions) return (await this.#versionsIn(reader)).match(key, asOf);
    const value = await this.#mapIn(reader).get(key);
    return value === undefined ? 'unknown-key' : { position: key, value };
  }

  #rangeOf({ from, to, prefix }: ScanRequest): KeyRange {
    const { keys } = this.forms;
    const bound = (given: unknown, role: string): ByteString =>
      given === undefined || given === null ? '' : keys.encode(given, 'bound', `\`${role}\` key`);
    const range = { from: bound(from, 'from'), below: prefixEnd(bound(to, 'to')) };
    return prefix === undefined ? range : intersect(range, prefixRange(keys.encode(prefix, 'prefix', 'prefix')));
  }

  #openerOf(request: ScanRequest, key: ByteString | undefined): Opener {
    const { shape } = this;
    const asOf = this.#asOf(request);
    const from = this.#time(request.timeFrom, 'timeFrom') ?? EARLIEST;
    const to = this.#time(request.timeTo, 'timeTo') ?? LATEST;
    if (shape.kind === 'keyValue') return (reader, walk) => entryStepper(this.#mapIn(reader), walk);
    if (shape.kind === 'window' || shape.kind === 'session') {
      const at = asOf.at?.time;
      const startTo = Math.min(to.time, at ?? Infinity);
      const span =
        shape.kind === 'window'
          ? { key, startFrom: from.time, startTo, endFrom: -Infinity, endAfter: at ?? -Infinity }
          : { key, startFrom: -Infinity, startTo, endFrom: Math.max(from.time, at ?? -Infinity), endAfter: -Infinity };
      return (reader, walk) => timelineStepper(this.#mapIn(reader), walk, span, shape.size);
    }
    if (key !== undefined) {
      const span = { from, to, misses: request.deletes ?? false };
      return async (reader, walk) => (await this.#versionsIn(reader)).historyStepper(key, walk, span);
    }
    if (from !== EARLIEST || to !== LATEST) {
      throw badQuery(`\`${shape.name}\` gives one version of each key; use \`at\`, or the history of one key`);
    }
    return async (reader, walk) => (await this.#versionsIn(reader)).matchStepper(walk, asOf);
  }

  #asOf({ at, orEarliest = false, within }: AsOfRequest): AsOf {
    if (!this.hasVersions && (orEarliest || within !== undefined)) {
      throw badQuery(
        `\`${orEarliest ? 'orEarliest' : 'within'}\` is for versions, and \`${this.shape.name}\` has none`,
      );
    }
    const moment = this.#time(at, 'at');
    if (within !== undefined && !(typeof within === 'number' && within >= 0 && moment !== undefined)) {
      throw badQuery(`bad \`within\` ${show(within)}: it is milliseconds, 0 or more, and needs a time to measure from`);
    }
    return { at: moment, orEarliest, within: durationOfMs(within ?? Infinity) };
  }

  #time(given: unknown, name: string): Moment | undefined {
    return given === undefined || given === null ? undefined : this.forms.times.read(given, `time \`${name}\``);
  }

  #mapIn(reader: StorageReader): OrderedReader {
    return reader.map(mapNameOf(this.shape.name)).raw;
  }

  #versionsIn(reader: StorageReader): Promise<PartitionVersions> {
    const { values, times } = this.forms;
    return PartitionVersions.open(reader, this.shape, { isVisible: values.isVisible, now: times.now });
  }
}

/** Whether the key has a NULL in a part that is joined by `=`. */
function matchesNothing(given: unknown, fields: readonly KeyField[]): boolean {
  const parts: unknown[] = Array.isArray(given) ? given : [given];
  return parts.some((part, at) => part === null && !fields.at(at)?.matchesNull);
}
