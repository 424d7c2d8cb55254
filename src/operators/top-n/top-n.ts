import { type ByteString, prefixRange } from '../../state/byte-string.js';
import { decodeFloat, encodeOrderedFloat } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import { type Batch, batchOf, RowKind } from '../../types/batch.js';
import { columnOf } from '../../types/column.js';
import { BIGINT } from '../../types/data-type.js';
import { groupBy } from '../../types/group-by.js';
import { signOf } from '../aggregate/aggregates.js';
import { keptColumns, type Layout, layoutOf, type NamedColumn, pickColumns, positionsIn } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { Operator, OperatorContext, Output } from '../operator.js';
import { bestInMap, bestInTable, type BestRows, type Leaders } from '../order/best-rows.js';
import { EntryCodec, groupOf, type Ordering, rowOf, stemOf } from '../order/entries.js';
import type { Progress } from '../progress.js';
import { firstKeys } from '../rows/byte-strings.js';
import { Expiries } from '../rows/expiries.js';
import { StepMaps } from '../rows/step-maps.js';

export interface TopNRules extends Ordering {
  readonly count: number;
  /** The `ROW_NUMBER` column. If the output lacks it, a row that only changes its place is not emitted again. */
  readonly rank: NamedColumn;
  /** Whether the input takes rows back, so that those outside the first `count` must be kept too. */
  readonly retracts: boolean;
  readonly bounded: boolean;
  /** How long by the clock a partition is kept after its last row. */
  readonly ttlMs?: number;
}

export interface TopNSpec extends TopNRules {
  readonly name: string;
  readonly input: readonly NamedColumn[];
  readonly output: Layout;
}

interface Change {
  readonly entry: ByteString;
  readonly rank: number;
  readonly kind: number;
}

/** The first rows of each partition as an updating result. With a count of 1, that is deduplication. */
export class TopN implements Operator {
  readonly #output: Output;
  readonly #context: OperatorContext;
  readonly #spec: TopNSpec;
  readonly #codec: EntryCodec;
  readonly #maps: StepMaps;
  readonly #rows: OrderedMap;
  readonly #best: BestRows;
  readonly #expiryByGroup: OrderedMap;
  readonly #timers: Expiries;
  readonly #valueState: ValueState<[serial: number]>;
  readonly #outputPositions: readonly number[];
  /** Only the final table is wanted of a bounded run, unless a later run may have to change it. */
  readonly #waitsForEnd: boolean;

  constructor(output: Output, context: OperatorContext, spec: TopNSpec) {
    const { storage, env } = context;
    const kept = keptColumns(spec.input, spec.output);
    this.#output = output;
    this.#context = context;
    this.#spec = spec;
    this.#codec = new EntryCodec(spec, spec.input, kept, env);
    this.#waitsForEnd = spec.bounded && !storage.resumable;
    this.#maps = new StepMaps(context, spec.name, 'a top-N');
    this.#rows = this.#maps.open('rows');
    this.#best =
      storage.hasBackend || spec.retracts
        ? bestInMap(this.#rows, spec.count)
        : bestInTable(context, spec.name, spec.count, this.#waitsForEnd && spec.ttlMs === undefined);
    this.#expiryByGroup = this.#maps.open('expiries');
    this.#timers = new Expiries(this.#maps.open('timers'));
    this.#valueState = new ValueState(storage, `${spec.name}/progress`);
    this.#outputPositions = positionsIn([...layoutOf(kept), spec.rank.id], spec.output);
  }

  async restore(): Promise<void> {
    [this.#codec.serial] = (await this.#valueState.load()) ?? [0];
  }

  async push(_: number, batch: Batch): Promise<void> {
    const { retracts, ttlMs } = this.#spec;
    const entries = this.#codec.encode(batch);
    const retractions = new Set(batch.kinds && entries.filter((_, row) => signOf(batch.kinds?.[row] ?? 0) < 0));
    const groups = groupBy(entries, groupOf);
    const leaders = await (retracts
      ? Promise.all(Array.from(groups, ([group, own]) => this.#apply(group, own, retractions)))
      : this.#best.offer(groups));
    if (ttlMs !== undefined) await this.#renew([...groups.keys()], this.#context.now() + ttlMs);
    if (!this.#waitsForEnd) await this.#emit(leaders.flatMap((each) => this.#changesOf(each)));
  }

  async advance(_: number, progress: Progress): Promise<void> {
    if (this.#waitsForEnd && !progress.ended) return;
    if (this.#waitsForEnd) await this.#emitAll();
    await this.#output.advance({ ...progress, watermark: -Infinity });
  }

  async tick(): Promise<void> {
    if (this.#spec.ttlMs === undefined) return;
    for await (const groups of this.#timers.fire(this.#context.now())) {
      for (const group of groups) this.#expiryByGroup.delete(group);
      await this.#best.forget(groups);
    }
  }

  snapshot(): void {
    this.#valueState.save([this.#codec.serial]);
  }

  async close(): Promise<void> {
    this.#maps.close();
    this.#best.close?.();
  }

  async #apply(group: ByteString, entries: readonly ByteString[], retractions: Set<ByteString>): Promise<Leaders> {
    const before = await firstKeys(this.#rows, prefixRange(group), this.#spec.count);
    for (const entry of entries) {
      if (!retractions.has(entry)) this.#rows.put(entry, '');
      else for (const copy of await firstKeys(this.#rows, prefixRange(stemOf(entry)), 1)) this.#rows.delete(copy);
    }
    return { before, after: await firstKeys(this.#rows, prefixRange(group), this.#spec.count) };
  }

  async #renew(groups: readonly ByteString[], expiresAt: number): Promise<void> {
    const earlier = await this.#expiryByGroup.getMany(groups);
    groups.forEach((group, index) => {
      const text = earlier[index];
      this.#timers.move(group, text === undefined ? Infinity : decodeFloat(text, 0), expiresAt);
      this.#expiryByGroup.put(group, encodeOrderedFloat(expiresAt));
    });
  }

  /** All retractions come first, so that the rows are right by any key that the result has. */
  #changesOf({ before, after }: Leaders): Change[] {
    if (before === after) return [];
    const showsRank = this.#spec.output.includes(this.#spec.rank.id);
    const shown = ({ entry, rank }: Change): string => (showsRank ? `${rank} ${rowOf(entry)}` : rowOf(entry));
    const old = groupBy(ranked(before, RowKind.retract), shown);
    const added = ranked(after, RowKind.insert).filter((change) => old.get(shown(change))?.pop() === undefined);
    const removed = [...old.values()].flat();
    return [
      ...removed,
      ...added.map((change, at) => (at < removed.length ? { ...change, kind: RowKind.update } : change)),
    ];
  }

  async #emitAll(): Promise<void> {
    let [group, rank] = ['', 0];
    for await (const entries of this.#best.all()) {
      const changes = entries.map((entry) => {
        if (groupOf(entry) !== group) [group, rank] = [groupOf(entry), 0];
        return { entry, rank: ++rank, kind: RowKind.insert };
      });
      await this.#emit(changes.filter((change) => change.rank <= this.#spec.count));
    }
  }

  async #emit(changes: readonly Change[]): Promise<void> {
    if (changes.length === 0) return;
    const { length, columns } = this.#codec.decode(changes.map(({ entry }) => entry));
    const ranks = changes.map(({ rank }) => rank);
    const kinds = Uint8Array.from(changes, ({ kind }) => kind);
    const shown = pickColumns([...columns, columnOf(BIGINT, ranks)], this.#outputPositions);
    await this.#output.push(batchOf(length, shown, kinds.some((kind) => kind !== RowKind.insert) ? kinds : null));
  }
}

function ranked(entries: readonly ByteString[], kind: number): Change[] {
  return entries.map((entry, index) => ({ entry, rank: index + 1, kind }));
}
