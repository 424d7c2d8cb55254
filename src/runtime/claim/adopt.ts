import { forgetStores } from '../../operators/process/store-owners.js';
import { columnLabelsOf } from '../../operators/refit.js';
import { packTexts, unpackRows } from '../../operators/rows/byte-strings.js';
import { ValueState } from '../../operators/value-state.js';
import { JoinedEvents } from '../../operators/temporal-join/joined-events.js';
import { waitingMapOf } from '../../operators/temporal-join/waiting-events.js';
import { ALL_KEYS } from '../../state/byte-string.js';
import { decodeStoredBatch, encodeStoredBatch, encodeRows } from '../../state/rows/row-codec.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import type { Storage } from '../../state/storage.js';
import { dropStore, mapNameOf } from '../../state/stores/definition.js';
import type { Column } from '../../types/column.js';
import type { Value } from '../../types/value.js';
import { readManifest, writeManifest } from '../manifest/manifest.js';
import { wholeMapOf } from '../completeness.js';
import type { Claim } from './claim.js';
import { idIn, JOB_KEY, JOB_MAP, type JobRecord, readJobRecord, type StateRecord } from './job-record.js';
import { inputShapeName, JOINED, reshaperOf, type RowShape, WAITING } from './row-shapes.js';

/** Makes a task's state that of `job`: drops what that no longer has, and stores it. All waits for the next commit. */
export async function adoptJob(storage: Storage, job: JobRecord): Promise<void> {
  const gone: StateRecord[] = [];
  const moves: [from: string, to: string][] = [];
  for (const before of (await readJobRecord(storage))?.states ?? []) {
    const now = job.states.find(({ name, since }) => name === before.name && since === before.since);
    if (now === undefined) gone.push(before);
    else if (before.published && now.published && before.published !== now.published)
      moves.push([before.published, now.published]);
  }
  if (gone.length > 0) await dropStates(storage, gone);
  await moveStores(storage, moves);
  const text = Buffer.from(JSON.stringify(job));
  if (!(await storage.map(JOB_MAP).get(JOB_KEY))?.equals(text)) storage.map(JOB_MAP).put(JOB_KEY, text);
}

export function isMapOf(map: string, { name, role, serves }: StateRecord): boolean {
  if (map === name || map.startsWith(`${name}/`)) return true;
  return role === 'dimension' && (map === idIn(serves[0]) || map === wholeMapOf(idIn(serves[0])));
}

async function dropStates(storage: Storage, gone: readonly StateRecord[]): Promise<void> {
  const manifest = await readManifest(storage);
  if (manifest === undefined) return;
  const isKept = (name: string): boolean => !gone.some((record) => isMapOf(name, record));
  for (const map of manifest.maps) if (!isKept(map)) storage.drop(map);
  for (const { published } of gone) if (published !== undefined) dropStore(storage, published);
  await forgetStores(storage, isKept);
  writeManifest(storage, {
    ...manifest,
    dimensions: manifest.dimensions.filter(({ store }) => isKept(store)),
    steps: manifest.steps.filter(([name]) => isKept(name)),
    joins: manifest.joins.filter(([name]) => isKept(name)),
    maps: manifest.maps.filter(isKept),
  });
}

/** Queries find an aggregation by the name of its view. Two views may have swapped theirs. */
async function moveStores(storage: Storage, moves: readonly (readonly [from: string, to: string])[]): Promise<void> {
  const entries: [store: string, key: string, value: string][] = [];
  for (const [from, to] of moves) {
    for (const cursor = storage.map(mapNameOf(from)).raw.cursor(ALL_KEYS); await cursor.next(); )
      entries.push([to, cursor.key, cursor.value]);
    dropStore(storage, from);
  }
  for (const [store, key, value] of entries) storage.map(mapNameOf(store)).raw.put(key, value);
}

/** Gives the rows that earlier scripts left in the steps the columns of this one. A step refuses those that lack one. */
export async function reshapeRows(storage: Storage, { steps }: Claim, job: JobRecord): Promise<void> {
  for (const { now } of steps) {
    const known = job.states.find(({ name }) => name === now.name)?.shapes ?? [];
    if (now.shapes === undefined || now.topic !== undefined || known.length <= now.shapes.length) continue;
    await reshapeWaiting(storage, now.name, now.shapes, known);
    const joined = now.shapes.find(({ of }) => of === JOINED);
    if (joined !== undefined) await reshapeJoined(storage, now.name, joined, known, now.shapes[0].columns.length);
  }
}

function labelsOf({ columns }: RowShape): string {
  return columnLabelsOf(columns).join(', ');
}

/** The shape of rows with these labels, unless they need no change. */
function earlierShape(labels: string, wanted: RowShape, known: readonly RowShape[]): RowShape | undefined {
  if (labels === labelsOf(wanted)) return undefined;
  return known.find((shape) => shape.of === wanted.of && labelsOf(shape) === labels);
}

async function reshapeWaiting(
  storage: Storage,
  name: string,
  shapes: readonly RowShape[],
  known: readonly RowShape[],
): Promise<void> {
  const map = storage.map(waitingMapOf(name));
  for await (const { key, value } of map.scan()) {
    // A processor's rows begin with the name of their input, and a join's with a watermark.
    const [head, labels, encoded, ...rest] = decodeValue(value) as [string | number, string[], Uint8Array, ...Value[]];
    const wanted = shapes.find(({ of }) => of === (typeof head === 'string' ? inputShapeName(head) : WAITING));
    const stored = wanted && earlierShape(labels.join(', '), wanted, known);
    const reshape = stored && reshaperOf(stored, wanted);
    if (reshape === undefined || wanted === undefined) continue;
    const batch = encodeStoredBatch(reshape(decodeStoredBatch(encoded)));
    map.put(key, encodeValue([head, columnLabelsOf(wanted.columns), batch, ...rest]));
  }
}

/** The first `eventWidth` columns are the event's, and the rest its result. */
async function reshapeJoined(
  storage: Storage,
  name: string,
  wanted: RowShape,
  known: readonly RowShape[],
  eventWidth: number,
): Promise<void> {
  const memo = new ValueState(storage, `${name}/corrections`);
  const saved = await memo.load();
  const stored = saved && earlierShape(saved[3] as string, wanted, known);
  const reshape = stored && reshaperOf(stored, wanted);
  if (saved === undefined || stored === undefined || reshape === undefined) return;
  const storedColumns = stored.columns.map((column, id) => ({ ...column, id }));
  const textOf = (columns: readonly Column[]): string => encodeRows(columns, 1).bytes.toString('latin1');
  const events = new JoinedEvents(storage, name);
  for await (const joined of events.of()) {
    const row = packTexts([joined.event + joined.result], () => 0);
    const { columns } = reshape(unpackRows(row, storedColumns));
    events.replace({
      ...joined,
      event: textOf(columns.slice(0, eventWidth)),
      result: textOf(columns.slice(eventWidth)),
    });
  }
  memo.save(saved.with(3, labelsOf(wanted)));
}
