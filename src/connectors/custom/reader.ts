import { setImmediate } from 'node:timers/promises';
import { toJavaScript } from '../../formats/objects.js';
import { batchFromRows, batchOf, RowKind } from '../../types/batch.js';
import type { Field } from '../../types/data-type.js';
import type { Json, Value } from '../../types/value.js';
import type { ReadRequest, SourceEvent, SourceReader, TableDeclaration } from '../connector.js';
import type { SourcePast } from '../past.js';
import { wantedValuesOf, withSourceOrder } from '../program-rows.js';
import type { Guard } from './guard.js';
import { type ChunkEvent, SplitScheduler } from './split-scheduler.js';
import type { Chunk, Source, SplitReader } from './types.js';

export interface CustomSource {
  readonly source: Source;
  readonly declaration: TableDeclaration;
  readonly changes: boolean;
  readonly guard: Guard;
}

/** The bookmark of a split, under its name. `rank` and `rows` give its rows their source order in later runs too. */
type SplitState = { readonly rank: number; readonly rows: number; readonly position?: Json };

const POLL_INTERVAL_MS = 1000;

/** The past of a source that only ever grows. */
const UNCHANGED: SourcePast = { changes: [], missingSince: () => [] };

export async function openCustomReader(custom: CustomSource, request: ReadRequest): Promise<SourceReader> {
  const { source, declaration, guard } = custom;
  const { fields } = declaration;
  const stop = new AbortController();
  const columns = request.wanted.map((index) => fields[index].name);
  const filters = (request.filters ?? []).map(({ field, operator, value }) => ({
    column: fields[field].name,
    operator,
    value: toJavaScript(value, fields[field].type),
  }));
  const opening = guard.openReader(source, { columns, filters, signal: stop.signal });
  // A run waits for it as for a read, so that it can be stopped meanwhile. A dry run may never read.
  if (request.dryRun) await opening;
  return new CustomReader(custom, request, opening, stop);
}

/** Turns chunks into batches. A slow call of the user's holds up neither the other sources nor a stop. */
class CustomReader implements SourceReader {
  readonly past: SourcePast | undefined;
  readonly #custom: CustomSource;
  readonly #request: ReadRequest;
  readonly #opening: Promise<SplitReader>;
  readonly #stop: AbortController;
  readonly #scheduler: SplitScheduler;
  readonly #events: AsyncGenerator<SourceEvent | ChunkEvent, void>;
  readonly #splits: Map<string, SplitState>;
  /** A delete needs only the key. */
  readonly #deleteFields: readonly Field[];
  #isOpening = true;
  #next: Promise<IteratorResult<SourceEvent | ChunkEvent, void>> | undefined;
  /** Whether the user's code has yet to give `#next`. */
  #isWaiting = false;
  #rowsRead = 0;

  constructor(custom: CustomSource, request: ReadRequest, opening: Promise<SplitReader>, stop: AbortController) {
    const { source, declaration, guard } = custom;
    const { bookmarks } = request;
    this.past = source.keepsHistory ? UNCHANGED : undefined;
    this.#custom = custom;
    this.#request = request;
    this.#opening = opening;
    const settled = (): void => void (this.#isOpening = false);
    opening.then(settled, settled);
    this.#stop = stop;
    this.#splits = new Map(bookmarks.names().map((name) => [splitIn(name), bookmarks.get(name) as SplitState]));
    this.#deleteFields = declaration.fields.map((field) => ({
      ...field,
      notNull: declaration.primaryKey.includes(field.name),
    }));
    this.#scheduler = new SplitScheduler({
      list: async () => this.#ranked(await guard.splitsOf(await this.#reader())),
      read: (split) => this.#chunksOf(split),
      now: () => request.now(),
    });
    this.#events = source.bounded
      ? this.#scheduler.readOnce()
      : this.#scheduler.follow(source.pollIntervalMs ?? POLL_INTERVAL_MS);
  }

  async read(): Promise<SourceEvent> {
    const next = (this.#next ??= this.#pull());
    // The turn of the event loop also lets timers and signals through, where the user's code never waits.
    await setImmediate();
    if (this.#isWaiting) return { kind: 'quiet' };
    this.#next = undefined;
    const { done, value: event } = await next;
    if (done) return { kind: 'end' };
    return event.kind === 'chunk' ? this.#rowsOf(event) : event;
  }

  hurry(): void {
    this.#scheduler.hurry();
  }

  extent(): { done: number } {
    return { done: this.#rowsRead };
  }

  async close(): Promise<void> {
    if (this.#stop.signal.aborted) return;
    this.#stop.abort();
    const returned = this.#events.return();
    try {
      // A generator that is waiting runs its `finally` only when it goes on, which may be never.
      if (this.#isWaiting) returned.catch(() => {});
      else await returned;
    } finally {
      const close = (reader: SplitReader): Promise<void> => this.#custom.guard.run('close', () => reader.close?.());
      // A failure of `open` is reported by `read`.
      const closed = this.#opening.then(close, () => {});
      if (this.#isOpening) closed.catch(() => {});
      else await closed;
    }
  }

  /** Fails once the run is over, so that a reader that opens late is only closed. */
  async #reader(): Promise<SplitReader> {
    const reader = await this.#opening;
    this.#stop.signal.throwIfAborted();
    return reader;
  }

  async *#chunksOf(split: string): AsyncGenerator<Chunk<Json>> {
    const { guard, changes } = this.#custom;
    yield* guard.chunksOf(await this.#reader(), split, this.#splits.get(split)?.position, changes);
  }

  #pull(): Promise<IteratorResult<SourceEvent | ChunkEvent, void>> {
    this.#isWaiting = true;
    const next = this.#events.next();
    const settled = (isNews: boolean): void => {
      this.#isWaiting = false;
      if (isNews) this.#request.wake();
    };
    next.then(
      ({ value }) => settled(value?.kind !== 'quiet'),
      () => settled(true),
    );
    return next;
  }

  #ranked(splits: readonly string[]): readonly string[] {
    let rank = [...this.#splits.values()].reduce((next, split) => Math.max(next, split.rank + 1), 0);
    for (const split of splits) if (!this.#splits.has(split)) this.#splits.set(split, { rank: rank++, rows: 0 });
    return splits;
  }

  /** The position moves only here, as the rows are handed out, so that no checkpoint has the one without the other. */
  #rowsOf({ split, chunk }: ChunkEvent): SourceEvent {
    const { name, fields } = this.#custom.declaration;
    const { rank, rows: before } = this.#splits.get(split) as SplitState;
    const origin = split === '' ? name : `${name}, split '${split}'`;
    const rows: Value[][] = [];
    const kinds: number[] = [];
    for (const [index, row] of chunk.rows.entries()) {
      const kind = RowKind[chunk.kinds?.[index] ?? 'insert'];
      const place = { origin, line: before + index + 1 };
      const values = wantedValuesOf(row, kind === RowKind.delete ? this.#deleteFields : fields, place, this.#request);
      if (values === undefined) continue;
      rows.push(values);
      kinds.push(kind);
    }
    const state = { rank, rows: before + chunk.rows.length, position: chunk.position };
    this.#splits.set(split, state);
    this.#request.bookmarks.set(bookmarkOf(split), state);
    this.#rowsRead += chunk.rows.length;
    const types = this.#request.wanted.map((index) => fields[index].type);
    const { length, columns } = batchFromRows(types, rows);
    const batch = batchOf(length, columns, kinds.some(Boolean) ? Uint8Array.from(kinds) : null);
    return { kind: 'rows', partition: split, batch: withSourceOrder(batch, before, this.#request, rank) };
  }
}

const BOOKMARK_PREFIX = 'split/';

function bookmarkOf(split: string): string {
  return BOOKMARK_PREFIX + split;
}

function splitIn(bookmark: string): string {
  return bookmark.slice(BOOKMARK_PREFIX.length);
}
