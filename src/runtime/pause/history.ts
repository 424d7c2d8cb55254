import type { EarlierBookmarks } from '../../connectors/past.js';
import { ALL_KEYS, type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import type { MapOverwrites } from '../../state/overwrites.js';
import type { Storage } from '../../state/storage.js';
import { unloadStores } from '../../state/stores/stores.js';
import { UndoLog } from '../../state/undo-log.js';
import type { Baseline } from '../../state/versions/baseline.js';
import type { Field } from '../../types/data-type.js';
import type { Json } from '../../types/value.js';
import { positionsMapOf } from '../bookmarks.js';
import type { Claim } from '../claim/claim.js';
import { idIn, kindOf, readJobRecord } from '../claim/job-record.js';
import { type Manifest, readManifest } from '../manifest/manifest.js';
import { wholeMapOf } from '../completeness.js';
import { branchOfMap, clearBranch, isNamedBy } from './branch-maps.js';
import { type Branch, hasProcessor, holdsRows, isOneTable, keepsRows } from './branches.js';
import { isComparable } from './rebuild.js';
import {
  baselineOf,
  type BranchHistory,
  Histories,
  presentSavepointOf,
  type RowCounts,
  type Savepoint,
  START,
} from './savepoints.js';

/** A redo that reaches further back starts from the empty state. */
const SAVEPOINTS_MAX = 1000;

/** A savepoint, with the bookmarks as they were then. */
export interface EarlierState {
  readonly savepoint: Savepoint;
  bookmarks(map: string): EarlierBookmarks;
}

/** Keeps each branch's savepoints and undo log, and takes its state back to one. All of it commits with the state. */
export class History {
  /** Undefined for a new state. */
  readonly manifest: Manifest | undefined;
  readonly #storage: Storage;
  readonly #claim: Claim;
  readonly #branches: readonly Branch[];
  readonly #histories: Histories;
  readonly #log: UndoLog;
  /** By store, for the tables that were joined before this run. */
  readonly #baselines = new Map<string, Baseline>();
  /** By store, for the tables that this run rebuilds: the names of their sources' bookmarks before it, by map. */
  readonly #readBeforeRebuild = new Map<string, Map<string, ByteString[]>>();

  private constructor(
    storage: Storage,
    claim: Claim,
    branches: readonly Branch[],
    histories: Histories,
    manifest: Manifest | undefined,
  ) {
    this.manifest = manifest;
    this.#storage = storage;
    this.#claim = claim;
    this.#branches = branches;
    this.#histories = histories;
    this.#log = new UndoLog(storage);
    for (const { store } of manifest?.dimensions ?? []) this.#baselines.set(store, baselineOf(storage, store));
  }

  /** Takes back what the end of the last run's input did. Call it before any operator is made. */
  static async open(storage: Storage, claim: Claim, branches: readonly Branch[]): Promise<History> {
    const history = new History(storage, claim, branches, await Histories.open(storage), await readManifest(storage));
    await history.#resume();
    return history;
  }

  /** Whether reading its input again may bring a key back into its state that was erased from there. */
  isErased(branch: Branch): boolean {
    return this.#histories.isErased && keepsRows(branch) && !this.of(branch).isReadSinceErasure;
  }

  of(branch: Branch): BranchHistory {
    return this.#histories.get(branch.name) as BranchHistory;
  }

  amend(branch: Branch, change: Partial<BranchHistory>): void {
    this.#histories.set(branch.name, { ...this.of(branch), ...change });
  }

  /** How the table's versions have changed since its joins last checked their rows. Undefined if that does not matter. */
  baselineOf(store: string): Baseline | undefined {
    return this.#baselines.get(store);
  }

  baselineColumnsOf(store: string): readonly Field[] | undefined {
    return this.#histories.baselineColumnsOf(store);
  }

  /** Call it before the table is dropped. Makes all of it the baseline, if its joins can tell what a change touches. */
  async prepareRebuild(store: string): Promise<void> {
    const isIt = (each: { readonly store: string }): boolean => each.store === store;
    const before = this.manifest?.dimensions.find(isIt);
    const branch = this.#branches.find(({ dimensions }) => dimensions.some(isIt));
    const node = branch?.dimensions.find(isIt);
    const joining = this.#branches.filter(({ joins }) => joins.some(({ dimension }) => isIt(dimension)));
    const job = await readJobRecord(this.#storage);
    if (
      !before ||
      !branch ||
      !node ||
      !isComparable(before, job, node, this.#claim) ||
      joining.some((each) => this.of(each).doubt)
    )
      return this.dropBaseline(store);
    await this.#baselines.get(store)?.noteAll();
    this.#histories.setBaselineColumns(store, this.baselineColumnsOf(store) ?? before.columns);
    const read = new Map<string, ByteString[]>();
    for (const map of this.manifest?.maps ?? []) {
      if (map.endsWith(positionsMapOf('')) && isNamedBy(map, branch))
        read.set(map, [...(await this.#copyOf(map)).keys()]);
    }
    this.#readBeforeRebuild.set(store, read);
  }

  /** Whether this run has rebuilt the table without some of the input that it had. Call it once the table has been read. */
  async lacksEarlierInput(store: string): Promise<boolean> {
    for (const [map, names] of this.#readBeforeRebuild.get(store) ?? []) {
      const now = await this.#copyOf(map);
      if (names.some((name) => !now.has(name))) return true;
    }
    return false;
  }

  /** No join will ask any more how the table has changed so far. */
  async dropBaseline(store: string): Promise<void> {
    await this.#noteMissed(store);
    await this.#baselines.get(store)?.reset();
    this.#baselines.delete(store);
    this.#histories.setBaselineColumns(store, undefined);
    this.#track();
  }

  /** Logs what has been written since the last call. Call it before each commit. */
  async record(): Promise<void> {
    for (const overwrites of await this.#takeOverwrites()) {
      const branch = branchOfMap(overwrites.map, this.#branches);
      if (branch !== undefined && isRebuild(overwrites, branch)) this.amend(branch, { isReadSinceErasure: true });
      if (branch === undefined || this.#epochOf(branch) === START.epoch) continue;
      if (overwrites.wasCleared) {
        await this.#forgetSavepoints(branch);
      } else {
        await this.#log.append(this.#epochOf(branch), overwrites);
        if (!this.of(branch).isDirty) this.amend(branch, { isDirty: true });
      }
    }
    this.#histories.write();
  }

  /** Makes the present a savepoint, unless it is one. The operators must have written their state. */
  async save(branch: Branch): Promise<void> {
    await this.record();
    const history = this.of(branch);
    if (!history.isDirty && this.#epochOf(branch) !== START.epoch) return;
    const savepoints = [...history.savepoints, this.#histories.newSavepoint(history)];
    for (const { epoch } of savepoints.splice(1, Math.max(0, savepoints.length - 1 - SAVEPOINTS_MAX))) {
      await this.#log.forget(epoch);
    }
    this.amend(branch, { savepoints, isDirty: false });
    this.#track();
  }

  /** The branch's savepoints, the latest first, with the bookmarks in `maps`. Each holds until the next is asked for. */
  async *earlierStates(branch: Branch, maps: readonly string[]): AsyncGenerator<EarlierState, void> {
    await this.record();
    const copies = new Map(await Promise.all(maps.map(async (map) => [map, await this.#copyOf(map)] as const)));
    const bookmarks = (map: string): EarlierBookmarks => ({
      get(name) {
        const value = copies.get(map)?.get(toByteString(Buffer.from(name)));
        return value === undefined ? undefined : (JSON.parse(toBytes(value).toString()) as Json);
      },
    });
    for (const savepoint of this.of(branch).savepoints.toReversed()) {
      for (const [map, copy] of copies) {
        if (savepoint.epoch === START.epoch) copy.clear();
        else await this.#log.undoInCopy(savepoint.epoch, map, copy);
      }
      yield { savepoint, bookmarks };
    }
  }

  /** The branch's operators must have been closed, and be made anew afterwards. */
  async goBack(branch: Branch, savepoint: Savepoint): Promise<void> {
    await this.record();
    const { savepoints } = this.of(branch);
    const index = savepoints.findIndex(({ epoch }) => epoch === savepoint.epoch);
    if (index === 0) await this.#clear(branch);
    else for (const { epoch } of savepoints.slice(index).reverse()) await this.#log.undo(epoch);
    await this.#takeOverwrites();
    this.#unload(branch);
    const { read, fleeting, given }: RowCounts = savepoint;
    const kept = savepoints.slice(0, index + 1);
    this.amend(branch, { read, fleeting, given, savepoints: kept, isDirty: false, isTail: false });
    if (index === 0) this.amend(branch, { doubt: undefined, missedJoins: undefined, addedSteps: undefined });
    this.#track();
  }

  async #resume(): Promise<void> {
    const histories = this.#histories;
    this.#storage.track((map) => this.#baselines.has(map));
    for (const name of histories.names()) {
      const history = histories.get(name) as BranchHistory;
      const branch = this.#branches.find((each) => each.name === name);
      if (history.isTail) await this.#log.undo(presentSavepointOf(history).epoch);
      if (history.isTail && history.isDirty && branch !== undefined) this.#unload(branch);
      const doubt = branch === undefined ? 'absent' : history.doubt;
      histories.set(name, { ...history, doubt, isTail: false, isDirty: history.isDirty && !history.isTail });
      const isRegrouped =
        !branch && this.#branches.some(({ prefixes }) => prefixes.some((each) => name.includes(each)));
      if (!isRegrouped) continue;
      for (const { epoch } of history.savepoints.slice(1)) await this.#log.forget(epoch);
      histories.delete(name);
    }
    await this.#takeOverwrites();
    for (const branch of this.#branches)
      if (!histories.get(branch.name)) histories.set(branch.name, this.#first(branch));
    this.#track();
  }

  /** The joins that the script leaves out will not see the table's baseline. */
  async #noteMissed(store: string): Promise<void> {
    const absent = this.#claim.unclaimed.filter((record) => kindOf(record) === 'join' && idIn(record.role) === store);
    if (absent.length === 0 || !(await this.#baselines.get(store)?.hasChanged())) return;
    for (const name of this.#histories.names()) {
      const history = this.#histories.get(name) as BranchHistory;
      const own = absent.filter(({ serves }) => name.includes(serves[0])).map((record) => record.name);
      if (own.length === 0) continue;
      this.#histories.set(name, { ...history, missedJoins: [...new Set([...(history.missedJoins ?? []), ...own])] });
    }
  }

  /** State with no history is taken to have read and given rows, as it does not tell. */
  #first(branch: Branch): BranchHistory {
    const { manifest } = this;
    if (!manifest?.maps.some((map) => isNamedBy(map, branch)))
      return { read: 0, fleeting: 0, given: 0, savepoints: [START], isReadSinceErasure: true };
    const counts = { read: 1, fleeting: 1, given: 1 };
    const doubt = manifest.version === 1 && holdsRows(branch.steps) ? 'ended' : 'unrecorded';
    return { ...counts, doubt, savepoints: [START, this.#histories.newSavepoint(counts)] };
  }

  #epochOf(branch: Branch): number {
    return presentSavepointOf(this.of(branch)).epoch;
  }

  #track(): void {
    this.#storage.track((map) => {
      const branch = branchOfMap(map, this.#branches);
      return this.#baselines.has(map) || (branch !== undefined && this.#epochOf(branch) !== START.epoch);
    });
  }

  /** The baselines see every change, those that are taken back too. */
  async #takeOverwrites(): ReturnType<Storage['takeOverwrites']> {
    const taken = await this.#storage.takeOverwrites();
    for (const { map, entries } of taken) await this.#baselines.get(map)?.note(entries);
    return taken;
  }

  async #forgetSavepoints(branch: Branch): Promise<void> {
    for (const { epoch } of this.of(branch).savepoints.slice(1)) await this.#log.forget(epoch);
    this.amend(branch, { savepoints: [START] });
    this.#track();
  }

  async #clear(branch: Branch): Promise<void> {
    for (const { store } of branch.dimensions) await this.#baselines.get(store)?.noteAll();
    await clearBranch(this.#storage, branch, new Set([...(this.manifest?.maps ?? []), ...this.#storage.openedMaps()]));
    await this.#forgetSavepoints(branch);
  }

  /** Forgets what is in memory of the branch's maps, and that its tables are whole. */
  #unload(branch: Branch): void {
    const storage = this.#storage;
    for (const map of storage.openedMaps()) if (branchOfMap(map, this.#branches) === branch) storage.unload(map);
    for (const { store } of branch.dimensions) storage.drop(wholeMapOf(store));
    if (hasProcessor(branch)) unloadStores(storage);
  }

  async #copyOf(map: string): Promise<Map<ByteString, ByteString>> {
    const copy = new Map<ByteString, ByteString>();
    const cursor = this.#storage.map(map).raw.cursor(ALL_KEYS);
    while (await cursor.next()) copy.set(cursor.key, cursor.value);
    return copy;
  }
}

/** Whether `--rebuild` has dropped the store of the one table that the branch is. */
function isRebuild({ map, wasCleared }: MapOverwrites, branch: Branch): boolean {
  return wasCleared && isOneTable(branch) && branch.dimensions[0].store === map;
}
