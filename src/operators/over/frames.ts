import { compileExpression } from '../../expr/compile.js';
import type { Environment } from '../../expr/expression.js';
import type { ByteString } from '../../state/byte-string.js';
import { allOf, andThen } from '../../state/maybe-promise.js';
import type { SpillMaps } from '../../state/memory/spill-maps.js';
import { Usage } from '../../state/memory/usage.js';
import type { Batch } from '../../types/batch.js';
import { NANOS_PER_MS } from '../../types/calendar.js';
import { type Column, valueAt } from '../../types/column.js';
import { canBeFine, type DataType, isFloating } from '../../types/data-type.js';
import { addExact } from '../../types/exact.js';
import { type Exact, type MaybePromise, msOf, nanosOf, type Time, type Value } from '../../types/value.js';
import type { AggregateCall, OrderKey } from '../aggregate/accumulator.js';
import { Aggregates } from '../aggregate/aggregates.js';
import { layoutOf, type NamedColumn } from '../layout.js';
import { rowOf } from '../order/entries.js';
import { packTexts, unpackRows } from '../rows/byte-strings.js';
import { FrameEdge, type Queue } from './frame-edge.js';
import type { FrameRows, Place } from './frame-rows.js';
import type { LongPartition, PartitionPart } from './long-partition.js';
import type { Frame } from './over-rules.js';
import type { Stretch } from './partition.js';

/** Stored rows that have been read, by their indexes among all such. */
type Loaded = Omit<Queue, 'input'>;

const NO_ROWS: Loaded = { rows: [], places: [] };

/**
 * Slides a frame along partitions, adding each row to the aggregates once and taking it out once. Rows that have yet to
 * do either are stored, and are read again only when their turn comes.
 */
export class Frames {
  readonly #frame: Frame;
  readonly #columns: readonly NamedColumn[];
  readonly #stored: FrameRows;
  /** Where distinct values wait between stretches. Absent with a back end, which stores them with their partition. */
  readonly #spilling: SpillMaps | undefined;
  readonly #aggregates: Aggregates;
  readonly #slides: boolean;
  readonly #key: (OrderKey & { readonly evaluate: (batch: Batch) => Column }) | undefined;

  constructor(
    { frame, calls, orderBy }: { frame: Frame; calls: readonly AggregateCall[]; orderBy: readonly OrderKey[] },
    columns: readonly NamedColumn[],
    stored: FrameRows,
    spilling: SpillMaps | undefined,
    env: Environment,
  ) {
    const layout = layoutOf(columns);
    const key = frame.unit === 'values' ? orderBy[0] : undefined;
    const inUnits = (offset: Exact): Exact =>
      key && canBeFine(key.expr.type) && !frame.inNanos && isFinitePlace(offset)
        ? BigInt(offset) * BigInt(NANOS_PER_MS)
        : offset;
    this.#frame = { ...frame, start: inUnits(frame.start), end: inUnits(frame.end) };
    this.#columns = columns;
    this.#stored = stored;
    this.#spilling = spilling;
    this.#slides = frame.start > -Infinity;
    this.#aggregates = new Aggregates(calls, layout, env, this.#slides);
    this.#aggregates.grow(1);
    this.#key = key && { ...key, evaluate: compileExpression(key.expr, layout, env) };
  }

  /** For each row of the batch, the results of the calls. */
  async results(batch: Batch, entries: readonly ByteString[], stretches: readonly Stretch[]): Promise<Value[][]> {
    const keys = this.#key?.evaluate(batch);
    const earlier: ByteString[] = [];
    const places = stretches.map((stretch) => this.#placesOf(stretch, keys));
    const moving = await allOf(stretches.map((stretch, index) => this.#moving(stretch, places[index], earlier)));
    const old = unpackRows(
      packTexts(earlier, () => 0),
      this.#columns,
    );
    const aggregates = this.#aggregates;
    const [ownInput, oldInput] = [aggregates.read(batch), aggregates.read(old)];
    const results = new Array<Value[]>(batch.length);
    stretches.forEach((stretch, index) => {
      const { partition } = stretch;
      const keptBefore = this.#firstKept(stretch);
      const own = { input: ownInput, rows: stretch.rows, places: places[index] };
      const [entering, leaving] = moving[index].map(({ rows, places }) => [{ input: oldInput, rows, places }, own]);
      this.#takeUp(partition.accumulators);
      this.#sweep(
        stretch,
        own.places,
        new FrameEdge(aggregates, 'front', entering),
        new FrameEdge(aggregates, 'back', leaving),
        results,
      );
      if (!stretch.goesOn) return;
      partition.accumulators = this.#spilling ? aggregates.park(0, this.#spilling) : aggregates.save(0);
      this.#store(stretch, keptBefore, own.places, entries);
    });
    return results;
  }

  /** Gives the results for each part of a long partition in turn. Each end of the frame reads the partition for itself. */
  along(long: LongPartition, isOver: (usage: Usage) => boolean): (part: PartitionPart) => Value[][] {
    this.#takeUp(null);
    const front = new FrameEdge(this.#aggregates, 'front', this.#queuesOf(long, isOver));
    const back = new FrameEdge(this.#aggregates, 'back', this.#slides ? this.#queuesOf(long, isOver) : []);
    return ({ batch, stretch }) => {
      const results = new Array<Value[]>(batch.length);
      this.#sweep(stretch, this.#placesOf(stretch, this.#key?.evaluate(batch)), front, back, results);
      return results;
    };
  }

  /** Whether a partition's accumulators hold on to spilled values, so that `forget` must be given them. */
  get parksValues(): boolean {
    return this.#spilling !== undefined && this.#aggregates.distinctSets.length > 0;
  }

  forget(key: ByteString, accumulators: Value): MaybePromise<void> {
    this.#takeUp(accumulators);
    this.#aggregates.clear(0);
    return this.#stored.forget(key);
  }

  #takeUp(accumulators: Value): void {
    this.#aggregates.clear(0);
    if (accumulators !== null) this.#aggregates.merge(0, accumulators);
  }

  *#queuesOf(long: LongPartition, isOver: (usage: Usage) => boolean): Generator<Queue, void> {
    for (const { batch, stretch } of long.parts()) {
      const usage = new Usage();
      this.#aggregates.measure(usage, 1);
      if (isOver(usage) && this.#spilling && this.parksValues) this.#takeUp(this.#aggregates.park(0, this.#spilling));
      const places = this.#placesOf(stretch, this.#key?.evaluate(batch));
      yield { input: this.#aggregates.read(batch), rows: stretch.rows, places };
    }
  }

  #sweep(
    { rows, partition }: Stretch,
    places: readonly Place[],
    front: FrameEdge,
    back: FrameEdge,
    results: Value[][],
  ): void {
    let current: Value[] | undefined;
    for (let index = 0; index < rows.length; index++) {
      const entered = front.moveTo(this.#shift(places[index], this.#frame.end));
      const left = back.moveTo(this.#shift(places[index], this.#frame.start));
      if (current === undefined || entered + left > 0) current = this.#aggregates.results(0);
      results[rows[index]] = current;
      partition.entered += entered;
      partition.left += left;
    }
  }

  /** The stored rows that enter the frame during a stretch, and those that leave it. */
  #moving(stretch: Stretch, places: readonly Place[], texts: ByteString[]): MaybePromise<Loaded[]> {
    const { left, entered } = stretch.partition;
    const last = places[places.length - 1];
    const [start, end] = [this.#shift(last, this.#frame.start), this.#shift(last, this.#frame.end)];
    return allOf([
      this.#load(stretch, entered, (place) => place <= end, texts),
      this.#load(stretch, this.#slides ? left : Infinity, (place) => place < start, texts),
    ]);
  }

  /** Stored rows from the number `from` on, for as long as they move. Their texts are added to `texts`. */
  #load(
    { key, first }: Stretch,
    from: number,
    moves: (place: Place) => boolean,
    texts: ByteString[],
  ): MaybePromise<Loaded> {
    if (from >= first) return NO_ROWS;
    const queue = { rows: [] as number[], places: [] as Place[] };
    const reading = this.#stored.read(key, from, (place, text) => {
      if (!moves(place)) return false;
      queue.rows.push(texts.push(text) - 1);
      return queue.places.push(place) > 0;
    });
    return andThen(reading, () => queue);
  }

  #store(stretch: Stretch, keptBefore: number, places: readonly Place[], entries: readonly ByteString[]): void {
    const { key, first, rows } = stretch;
    const kept = this.#firstKept(stretch);
    if (keptBefore < Math.min(kept, first)) this.#stored.drop(key, keptBefore, Math.min(kept, first));
    for (let index = Math.max(0, kept - first); index < rows.length; index++) {
      this.#stored.append(key, first + index, places[index], rowOf(entries[rows[index]]));
    }
  }

  #firstKept({ partition }: Stretch): number {
    return this.#slides ? partition.left : partition.entered;
  }

  #placesOf({ rows, first, denseRanks }: Stretch, keys: Column | undefined): Place[] {
    const key = this.#key;
    if (key === undefined || keys === undefined) {
      return this.#frame.unit === 'rows' ? rows.map((_, index) => first + index) : [...denseRanks];
    }
    return rows.map((row) => {
      const value = valueAt(keys, key.expr.type, row);
      if (value === null) return key.nullsFirst ? -Infinity : Infinity;
      const place = placeOf(value as Exact | Time, key.expr.type, this.#frame);
      return key.descending ? -place : place;
    });
  }

  /** NULLs, at an infinite place, are within any distance of each other and of nothing else. */
  #shift(place: Place, offset: Exact): Place {
    if (!isFinitePlace(offset)) return offset;
    if (!isFinitePlace(place)) return place;
    return this.#key && isFloating(this.#key.expr.type) ? Number(place) + Number(offset) : addExact(place, offset);
  }
}

function isFinitePlace(place: Place): boolean {
  return place !== Infinity && place !== -Infinity;
}

function placeOf(value: Exact | Time, type: DataType, { inNanos }: Frame): Place {
  if (inNanos || canBeFine(type))
    return BigInt(msOf(value as Time)) * BigInt(NANOS_PER_MS) + BigInt(nanosOf(value as Time));
  if (!isFloating(type)) return value as Exact;
  return Number.isNaN(value) ? Number.MAX_VALUE : Math.max(-1e308, Math.min(1e308, value as number));
}
