import type { Page, PageRequest } from '../../state/backends/backend.js';
import { toByteString } from '../../state/byte-string.js';
import type { StorageReader } from '../../state/storage.js';
import { HORIZONS_MAP, mapNameOf } from '../../state/stores/definition.js';
import type { VersionView } from '../../state/versions/version-view.js';
import { assert } from '../../types/errors.js';
import type { MaybePromise } from '../../types/value.js';
import { UNFINISHED_MAP } from '../../state/backends/flags.js';
import { checkComplete, wholeMapOf } from '../../runtime/completeness.js';
import { badQuery } from '../../runtime/queries/errors.js';
import { shapesOfTask } from '../../runtime/queries/local-source.js';
import { ScanPace } from '../../runtime/queries/pace.js';
import type { MapRead, PeerRead } from '../../runtime/queries/peer.js';
import { storedNameOf } from '../../runtime/queries/source.js';
import type { Task } from '../../runtime/task.js';

/** The committed state that holds a table. That of a table from files is in memory. */
export function tableReaderOf(task: Task, store: string): StorageReader | undefined {
  const node = [...task.dataflow.operators.keys()].find((each) => each.kind === 'dimension' && each.store === store);
  return node && task.storageOf(node).committed;
}

export function readMap({ context }: Task, read: MapRead): MaybePromise<unknown> {
  const map = context.storage.committed.map(read.map).raw;
  if (read.kind !== 'page') return read.kind === 'get' ? map.get(read.key) : map.count();
  assert(map.home.backend !== undefined, 'a task of an application has no back end');
  return map.home.backend.page(read.map, read.page);
}

export async function checkStoresOf(task: Task): Promise<void> {
  for (const store of await shapesOfTask(task))
    await checkComplete(tableReaderOf(task, storedNameOf(store)) ?? task.context.storage.committed, store);
}

/** Answers another instance or thread, from what stores are made of and nothing else. */
export async function answerFrom(task: Task, read: PeerRead): Promise<unknown> {
  if (read.kind === 'stores') return shapesOfTask(task);
  if ('map' in read) {
    if (!isOfStores(task, read.map)) throw badQuery('that map belongs to no store');
    return readMap(task, read);
  }
  const reader = tableReaderOf(task, read.store);
  if (reader === undefined) throw badQuery('there is no such table');
  if (read.kind === 'whole') return reader.map(wholeMapOf(read.store)).raw.get('');
  const view = reader.versionView(read.store);
  if (read.kind === 'keys') return keysOf(view, read.page);
  const [time, fine, tie] = read.position.map(Number);
  const slice = await view.sliceAt(read.key, { time, fine, tie });
  const versions = slice?.versions.map((version) => ({ ...version, payload: toByteString(version.payload) }));
  // As text, since JSON has no infinities.
  return (
    slice &&
    JSON.stringify({ ...slice, versions }, (_, value: unknown) => (typeof value === 'number' ? String(value) : value))
  );
}

function isOfStores({ dataflow }: Task, map: string): boolean {
  if (map.startsWith(mapNameOf('')) || map === HORIZONS_MAP || map === UNFINISHED_MAP) return true;
  return [...dataflow.operators.keys()].some(
    (node) => node.kind === 'dimension' && (map === node.store || map === wholeMapOf(node.store)),
  );
}

async function keysOf(view: VersionView, page: PageRequest): Promise<Page> {
  const cursor = view.keys(page, page.reverse);
  const pace = new ScanPace();
  while (cursor.prepare?.()) if (pace.isDue()) await pace.pause();
  const keys: string[] = [];
  while (keys.length < page.limit && (await cursor.next())) keys.push(cursor.key);
  return { keys, values: keys.map(() => ''), more: keys.length === page.limit };
}
