// What each kind of step stores, as rows that can be looked at and removed. See docs/stored-format.md.
import { compileExpression } from '../../expr/compile.js';
import type { Environment, Expr } from '../../expr/expression.js';
import type { AggregateNode } from '../../operators/aggregate/node.js';
import { keyPartOf } from '../../operators/aggregate/publisher.js';
import { packEntries, StoredSide } from '../../operators/join/stored-side.js';
import { keptColumns, layoutOf, type NamedColumn, type Row } from '../../operators/layout.js';
import { Memo } from '../../operators/memo.js';
import type { PlanNode } from '../../operators/node.js';
import { EntryCodec, type Ordering, partitionOf } from '../../operators/order/entries.js';
import { readsOf } from '../../operators/order/over-rules.js';
import { columnLabelsOf } from '../../operators/refit.js';
import { packTexts, unpackRows } from '../../operators/rows/byte-strings.js';
import { JoinedEvents } from '../../operators/temporal-join/joined-events.js';
import { keyValuesOf } from '../../operators/temporal-join/keys.js';
import { resultColumnsOf } from '../../operators/temporal-join/matcher.js';
import type { DimensionNode, TemporalJoinNode } from '../../operators/temporal-join/node.js';
import { waitingMapOf } from '../../operators/temporal-join/waiting-events.js';
import { type ByKind, dispatch } from '../../plan/tree.js';
import { ALL_KEYS, type ByteString, prefixRange, toByteString, toBytes } from '../../state/byte-string.js';
import type { KeyCodec } from '../../state/codecs/codec.js';
import { codecFor } from '../../state/codecs/codecs.js';
import { decodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { OrderedMap } from '../../state/ordered-map.js';
import { decodeBatch, encodeBatch } from '../../state/rows/row-codec.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import { decodeKey } from '../../state/rows/value-keys.js';
import type { Storage } from '../../state/storage.js';
import { mapNameOf, readDefinitions } from '../../state/stores/definition.js';
import { eraseVersions } from '../../state/versions/head-cursor.js';
import { type Batch, keepRows, rowAt, rowRange, withColumns } from '../../types/batch.js';
import type { DataType, Field } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { dimensionRecordOf } from '../../runtime/manifest/manifest.js';
import { copiedId, idsOf, keptBy } from './traces.js';
import { keysOf, removeVersions, rowOfVersion } from './versions.js';

/** A stored row. It gives each column as a text that is equal where the values are. */
export type Cells = (at: number) => string | null;

/** Whether a row stays. With no cells, it cannot be read. */
export type Sieve = (cells: Cells | undefined) => boolean;

export interface Holding {
  /** What it is, if that is not just the step's state. */
  readonly label?: string;
  readonly columns: readonly NamedColumn[];
  /** The ids of further columns that it holds in a form that cannot be read back. */
  readonly opaque: readonly number[];
  /** Removes the rows that do not stay, and says how many. */
  sift(stays: Sieve): Promise<number>;
}

export interface StepPlace {
  readonly storage: Storage;
  readonly env: Environment;
  readonly name: string;
  /** Of a temporal join: columns for its keys, if they are to be computed. */
  readonly keyColumns: readonly NamedColumn[];
}

export function textOf(value: Value | undefined, type: DataType): string | null {
  return textOfPart(keyPartOf(value ?? null, type));
}

function textOfPart(part: unknown): string | null {
  if (part instanceof Uint8Array) return toByteString(part);
  return part === null ? null : String(part as string | number | bigint | boolean);
}

function cellsOf(columns: readonly Field[], row: Row): Cells {
  return (at) => textOf(row[at], columns[at].type);
}

function typesOf(columns: readonly { readonly type: DataType }[]): DataType[] {
  return columns.map(({ type }) => type);
}

/** A key that is computed gets an id that no column has. */
function columnsOfKeys(exprs: readonly Expr[]): NamedColumn[] {
  return exprs.map((expr) => ({ id: copiedId(expr) ?? Number.NaN, name: '', type: expr.type }));
}

async function siftMap(
  map: OrderedMap,
  stays: (key: ByteString, value: ByteString) => boolean,
  range = ALL_KEYS,
): Promise<number> {
  let count = 0;
  for (const cursor = map.cursor(range); await cursor.next(); ) {
    if (stays(cursor.key, cursor.value)) continue;
    map.delete(cursor.key);
    count++;
  }
  return count;
}

/** Goes through a `GroupTable`. `kept` gives the state that a group is left with, or undefined to remove it. */
async function siftGroups(
  { storage, name }: StepPlace,
  keys: readonly Field[],
  kept: (key: Row, state: Value, keyBytes: ByteString) => Value | undefined,
): Promise<number> {
  const [groups, timers, parts] = ['groups', 'timers', 'parts'].map((map) => storage.map(`${name}/${map}`).raw);
  let count = 0;
  for (const cursor = groups.cursor(ALL_KEYS); await cursor.next(); ) {
    const { key, value } = cursor;
    const before = decodeValue(toBytes(value), FLOAT_BYTES);
    const after = kept(decodeKey(typesOf(keys), toBytes(key), true), before, key);
    if (after === before) continue;
    count++;
    if (after !== undefined) {
      groups.put(key, value.slice(0, FLOAT_BYTES) + toByteString(encodeValue(after)));
      continue;
    }
    groups.delete(key);
    const due = decodeFloat(value, 0);
    if (due < Infinity) timers.delete(encodeOrderedFloat(due) + key);
    await siftMap(parts, () => false, prefixRange(key));
  }
  return count;
}

function groupsOf(place: StepPlace, columns: readonly NamedColumn[], opaque: readonly number[]): Holding {
  const sift: Holding['sift'] = (stays) =>
    siftGroups(place, columns, (key, state) => (stays(cellsOf(columns, key)) ? state : undefined));
  return { columns, opaque, sift };
}

/** The rows that queries see, among them those of windows that have closed. */
function publishedBy({ storage, name }: StepPlace, groups: Holding, { publication }: AggregateNode): Holding[] {
  if (publication === undefined) return [];
  async function sift(stays: Sieve): Promise<number> {
    const definition = (await readDefinitions(storage)).find((each) => each.name === publication?.store);
    if (definition === undefined) return 0;
    const codec = codecFor(definition.key) as KeyCodec<unknown>;
    const staysFrom = (at: number) => (bytes: ByteString) => {
      // The empty key holds the facts of a store of windows.
      if (bytes === '') return true;
      const key = codec.readKey({ bytes, at });
      return stays((part) => textOfPart(groups.columns.length > 1 ? (key as unknown[])[part] : key));
    };
    await siftMap(storage.map(`${name}/closed`).raw, staysFrom(FLOAT_BYTES));
    return siftMap(storage.map(mapNameOf(definition.name)).raw, staysFrom(0));
  }
  return [{ ...groups, label: `the store ${publication.store}`, sift }];
}

/** `computed` gives further columns for a batch of `input`. */
function waitingIn(
  { storage, name }: StepPlace,
  input: readonly NamedColumn[],
  computed: { readonly columns: readonly NamedColumn[]; of(batch: Batch): Batch } = {
    columns: [],
    of: (batch) => batch,
  },
): Holding {
  const columns = [...input, ...computed.columns];
  const [types, wanted] = [typesOf(columns), columnLabelsOf(input)];
  async function sift(stays: Sieve): Promise<number> {
    const map = storage.map(waitingMapOf(name));
    let count = 0;
    for await (const { key, value } of map.scan()) {
      const [watermark, labels, encoded] = decodeValue(value) as [number, string[], Uint8Array];
      const stored = decodeBatch(encoded);
      const fits = wanted.every((label) => labels.includes(label));
      const batch = fits
        ? computed.of(
            withColumns(
              stored,
              wanted.map((label) => stored.columns[labels.indexOf(label)]),
            ),
          )
        : undefined;
      const rows = rowRange(0, stored.length).filter((row) =>
        stays(batch && cellsOf(columns, rowAt(batch, types, row))),
      );
      count += stored.length - rows.length;
      if (rows.length === 0) map.delete(key);
      else if (rows.length < stored.length)
        map.put(key, encodeValue([watermark, labels, encodeBatch(keepRows(stored, rows))]));
    }
    return count;
  }
  return { columns, opaque: [], sift };
}

function eventsOf(join: TemporalJoinNode, place: StepPlace): Holding[] {
  const { storage, env, name, keyColumns } = place;
  const input = join.input.output;
  const keys = keyColumns.map((_, at) => compileExpression(join.keys[at], layoutOf(input), env));
  const withKeys = (batch: Batch): Batch => withColumns(batch, [...batch.columns, ...keys.map((key) => key(batch))]);
  const joined = [...input, ...resultColumnsOf(join)];
  const columns = [...joined, ...keyColumns];
  async function sift(stays: Sieve): Promise<number> {
    const saved = await new Memo(storage, `${name}/corrections`).load();
    const fits = saved?.[3] === columnLabelsOf(joined).join(', ');
    const events = new JoinedEvents(storage, name);
    let count = 0;
    for await (const { place: at, event, result } of events.of()) {
      const batch = fits
        ? withKeys(
            unpackRows(
              packTexts([event + result], () => 0),
              joined,
            ),
          )
        : undefined;
      if (stays(batch && cellsOf(columns, rowAt(batch, typesOf(columns), 0)))) continue;
      events.remove(at);
      count++;
    }
    return count;
  }
  const { table } = join.dimension;
  return [
    { ...waitingIn(place, input, { columns: keyColumns, of: withKeys }), label: `the events that wait for ${table}` },
    { label: `the events that are kept for corrections against ${table}`, columns, opaque: [], sift },
  ];
}

function sideOf({ storage }: StepPlace, name: string, columns: readonly NamedColumn[]): Holding {
  async function sift(stays: Sieve): Promise<number> {
    const side = new StoredSide(storage, name);
    let count = 0;
    for await (const entries of side.all()) {
      const batch = unpackRows(packEntries(entries), columns);
      for (const [row, entry] of entries.entries()) {
        if (stays(cellsOf(columns, rowAt(batch, typesOf(columns), row)))) continue;
        count += entry.copies;
        side.save({ ...entry, copies: 0 });
      }
    }
    return count;
  }
  return { columns, opaque: [], sift };
}

function orderedRowsOf(
  { storage, env, name }: StepPlace,
  node: Ordering & { readonly input: PlanNode },
  kept: readonly NamedColumn[],
): Holding {
  const codec = new EntryCodec(node, node.input.output, kept, env);
  const partition = columnsOfKeys(node.partitionBy);
  const columns = [...partition, ...kept];
  const rowOf = (entry: ByteString): Row => [
    ...decodeKey(typesOf(partition), toBytes(partitionOf(entry)), true),
    ...rowAt(codec.decode([entry]), typesOf(kept), 0),
  ];
  return {
    columns,
    opaque: idsOf([...node.partitionBy, ...[...node.orderBy, ...node.ties].map(({ expr }) => expr)]),
    sift: (stays) => siftMap(storage.map(`${name}/rows`).raw, (entry) => stays(cellsOf(columns, rowOf(entry)))),
  };
}

/** Maps whose keys have a partition after so many times. */
function partitionsOf(
  { storage, name }: StepPlace,
  { partitionBy }: Ordering,
  maps: Readonly<Record<string, number>>,
  held: readonly Expr[],
): Holding {
  const columns = columnsOfKeys(partitionBy);
  async function sift(stays: Sieve): Promise<number> {
    const counts: number[] = [];
    for (const [map, times] of Object.entries(maps)) {
      const rowOf = (key: ByteString): Row =>
        decodeKey(typesOf(columns), toBytes(key.slice(times * FLOAT_BYTES)), true);
      counts.push(await siftMap(storage.map(`${name}/${map}`).raw, (key) => stays(cellsOf(columns, rowOf(key)))));
    }
    return counts[0];
  }
  return { columns, opaque: idsOf([...partitionBy, ...held]), sift };
}

function versionsOf(node: DimensionNode, { storage }: StepPlace): Holding {
  const record = dimensionRecordOf(node);
  const columns = [...columnsOfKeys(node.keys), ...node.stored];
  const sift: Holding['sift'] = (stays) =>
    removeVersions(storage, record, keysOf(storage, record), (key, version) => {
      return !stays(cellsOf(columns, [...keyValuesOf(record.keys, key), ...rowOfVersion(record, version)]));
    });
  return { label: `the store ${node.store}`, columns, opaque: idsOf(node.keys), sift };
}

const HOLDINGS: ByKind<StepPlace, Holding[]> = {
  'temporal-join': eventsOf,
  aggregate(node, place) {
    const keys = node.keys.map(({ column }) => column);
    const groups = groupsOf(place, keys, idsOf(node.calls.flatMap(({ call }) => keptBy(call))));
    return [groups, ...publishedBy(place, groups, node)];
  },
  window: (node, place) =>
    node.mark.shape.kind === 'session' ? [groupsOf(place, node.partitionBy, layoutOf(node.output))] : [],
  changes({ form, keys, output }, place) {
    if (form === 'label') return [];
    if (form === 'final') return [groupsOf(place, output, [])];
    const columns = [...keys, ...output];
    const sift: Holding['sift'] = (stays) =>
      siftGroups(place, keys, (key, state) => {
        const rows = (state as Row[]).filter((row) => stays(cellsOf(columns, [...key, ...row])));
        if (rows.length === (state as Row[]).length) return state;
        return rows.length === 0 ? undefined : rows;
      });
    return [{ columns, opaque: [], sift }];
  },
  capture({ table, keys, output }, place) {
    const { storage, name } = place;
    const columns = [...keys, ...output];
    async function siftLatest(stays: Sieve): Promise<number> {
      const gone: ByteString[] = [];
      await siftGroups(place, keys, (key, state, keyBytes) => {
        if (stays(cellsOf(columns, [...key, ...((state as Row[] | null)?.[3] ?? [])]))) return state;
        gone.push(keyBytes);
        return undefined;
      });
      for (const key of gone) await eraseVersions(storage.map(`${name}/events`).raw, key);
      return gone.length;
    }
    async function siftDeleted(stays: Sieve): Promise<number> {
      const memo = new Memo(storage, `${name}/progress`);
      const saved = await memo.load();
      const deleted = saved?.[2] as readonly [moment: Value, row: Row] | null | undefined;
      if (!saved || !deleted || stays(cellsOf(output, deleted[1]))) return 0;
      memo.save(saved.with(2, null));
      return 1;
    }
    const label = `the captured changes of ${table}`;
    return [
      { label, columns, opaque: [], sift: siftLatest },
      { label, columns: output, opaque: [], sift: siftDeleted },
    ];
  },
  join: ({ inputs, build }, place) => [
    sideOf(place, `${place.name}/left`, inputs[0].output),
    sideOf(place, `${place.name}/right`, inputs[1].output),
    ...(build === undefined ? [] : [waitingIn(place, inputs[1 - build].output)]),
  ],
  sort: (node, place) => [orderedRowsOf(place, node, node.output)],
  'top-n': (node, place) => [
    orderedRowsOf(place, node, keptColumns(node.input.output, layoutOf(node.output))),
    partitionsOf(place, node, { expiries: 1, timers: 2 }, []),
  ],
  over: (node, place) => [
    orderedRowsOf(place, node, keptColumns(node.input.output, layoutOf(node.output), readsOf(node))),
    partitionsOf(place, node, { partitions: 0, frames: 0, timers: 1 }, [
      ...readsOf(node),
      ...node.orderBy.map(({ expr }) => expr),
    ]),
  ],
  // Only its own code knows what a processor keeps.
  process: () => [],
  scan: () => [],
  values: () => [],
  project: () => [],
  filter: () => [],
  unnest: () => [],
  union: () => [],
  exchange: () => [],
  limit: () => [],
};

export function holdingsOf(step: PlanNode | DimensionNode, place: StepPlace): Holding[] {
  return step.kind === 'dimension' ? [versionsOf(step, place)] : dispatch(HOLDINGS, step, place);
}
