import type { SourceEvent, SourceReader } from '../connectors/connector.js';
import { Demand } from '../operators/operator.js';
import type { FailingRows } from '../operators/rows/failing-rows.js';
import type { Outlet } from './dataflow.js';
import type { SourceProgress } from './source-progress.js';
import type { StepClock } from './step-clock.js';

/** Rows that a stage has taken through the first steps. */
export interface StagedRows {
  readonly kind: 'staged';
  readonly partition: string;
  /** As they were read. */
  readonly rowCount: number;
  /** Hands them on after those steps. */
  deliver(): Promise<void>;
}

/** A reader, or the stage that decodes its blocks. */
export interface FeedInput {
  read(): Promise<SourceEvent | StagedRows>;
}

const QUIET: SourceEvent = { kind: 'quiet' };

/** What a feed has just done. */
export type Step = SourceEvent['kind'] | StagedRows['kind'];

export interface FeedOptions {
  /** Where its reader's bookmarks and its watermarks are stored. */
  readonly maps: { readonly positions: string; readonly watermarks: string };
  /** If so, the end of its input is handed on only by `end`. */
  readonly pauses: boolean;
  /** Absent for a `VALUES` list. */
  readonly table: string | undefined;
  readonly bounded: boolean;
  readonly reader: SourceReader;
  readonly input: FeedInput;
  readonly progress: SourceProgress;
  /** Several if the source can be read only once and the plan reads it more often. */
  readonly outlets: readonly Outlet[];
  readonly clock: StepClock;
  /** For rows whose event time cannot be computed. */
  readonly failing: FailingRows;
}

/** Drives one reader: hands its rows to the dataflow, and after them the progress that they make. */
export class Feed {
  readonly maps: FeedOptions['maps'];
  readonly table: string | undefined;
  readonly bounded: boolean;
  readonly reader: SourceReader;
  readonly progress: SourceProgress;
  rows = 0;
  /** Its reader has come to its end. */
  isExhausted = false;
  /** Named by its reader, and not yet drained. */
  unreadPartitions = 0;
  /** It had nothing when last asked, and has not said since that it has more. */
  isQuiet = false;
  lastReadAt = -Infinity;
  /** When it last gave rows, or else when it was opened. */
  lastRowAt: number;
  readonly #input: FeedInput;
  readonly #outlets: readonly Outlet[];
  readonly #clock: StepClock;
  readonly #failing: FailingRows;
  readonly #pauses: boolean;
  #wakes = 0;
  #isSuspended = false;

  constructor({ maps, pauses, table, bounded, reader, input, progress, outlets, clock, failing }: FeedOptions) {
    this.maps = maps;
    this.#pauses = pauses;
    this.table = table;
    this.bounded = bounded;
    this.reader = reader;
    this.progress = progress;
    this.#input = input;
    this.#outlets = outlets;
    this.#clock = clock;
    this.#failing = failing;
    this.lastRowAt = clock.now;
  }

  demand(): Demand {
    if (this.isExhausted || this.progress.current.ended) return Demand.none;
    return Math.max(...this.#outlets.map((outlet) => outlet.demand())) as Demand;
  }

  wake(): void {
    this.isQuiet = false;
    this.#wakes++;
  }

  /** Reads no more. Its progress stays as it is, so that an unread partition is not taken for idle. */
  suspend(): void {
    this.#isSuspended = true;
    this.progress.freeze();
  }

  /** Reads one event and takes it through the dataflow. */
  async step(): Promise<Step> {
    const wakes = this.#wakes;
    const event = this.#isSuspended ? QUIET : await this.#input.read();
    const now = (this.lastReadAt = this.#clock.advance());
    const { progress, rows } = this;
    switch (event.kind) {
      case 'partitions':
        this.unreadPartitions += event.names.length;
        progress.expect(event.names, now);
        break;
      case 'rows': {
        this.rows += event.batch.length;
        const believableUpTo = this.bounded ? Infinity : this.#clock.believableUpTo();
        const timed = this.#failing.attempt(event.batch, (batch) => progress.timed(batch));
        const batch = progress.observe(event.partition, timed, now, believableUpTo);
        for (const outlet of this.#outlets) await outlet.push(batch);
        break;
      }
      case 'staged':
        this.rows += event.rowCount;
        progress.raise(event.partition, -Infinity, now);
        await event.deliver();
        break;
      case 'relayed':
        this.rows += event.batch?.length ?? 0;
        if (event.batch) for (const outlet of this.#outlets) await outlet.push(event.batch);
        progress.current = event.progress;
        break;
      case 'drained':
        this.unreadPartitions--;
        progress.drain(event.partition, event.forGood, now);
        break;
      case 'caught-up':
        progress.catchUp(event.at);
        break;
      case 'quiet':
        this.isQuiet = wakes === this.#wakes;
        break;
      case 'end':
        this.isExhausted = true;
        if (!this.#pauses) progress.end();
        break;
      case 'unfinished':
        break;
    }
    if (this.rows > rows) this.lastRowAt = now;
    await this.#sendProgress();
    return event.kind;
  }

  /** Hands on the end of its input, however much of that it has read. */
  async end(): Promise<void> {
    this.progress.end();
    await this.#sendProgress();
  }

  async tick(): Promise<void> {
    this.isQuiet = false;
    this.progress.tick(this.#clock.now);
    await this.#sendProgress();
  }

  async #sendProgress(): Promise<void> {
    for (const outlet of this.#outlets) await outlet.advance(this.progress.current);
  }
}
