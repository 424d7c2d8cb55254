// What a back end implements. A `Backend` holds one task's bytes; a `StateProvider` is the life of all of a
// pipeline's state: how it is opened, read from outside, reset, erased and checked.
import type { BackendType } from '../plan/settings.js';
import type { StateSource } from '../runtime/queries/source.js';
import type { Backend } from '../state/backends/backend.js';
import type { Peers, Storage } from '../state/storage.js';
import type { Options } from '../types/options.js';

/** An entry of the registry. It is loaded with every command, so it leaves its code and its libraries to `provide`. */
export interface BackendDefinition<Settings = unknown> extends BackendType {
  readSettings?(options: Options, baseDir?: string): Settings;
  /** The same settings, from the option that `openStores` and `openState` have under the back end's name. */
  settingsOf?(option: unknown): Settings;
  /** What an administrator has to create, which `asof NAME-schema` prints. */
  readonly schema?: { readonly description: string; script(settings: Settings): Promise<string> };
  provide(location: StateLocation, settings: Settings, folders: StateFolders): Promise<StateProvider>;
}

/** Whose state it is, and where. */
export interface StateLocation {
  /** What the pipeline is called outside this process. */
  readonly name?: string;
  /** The state folder. */
  readonly dir?: string;
  readonly cacheBytes?: number;
  readonly warn?: (message: string) => void;
  /** Aborted when the run is told to stop. From then on, a server that is down is waited for only briefly. */
  readonly stopping?: AbortSignal;
}

/** A provider serves one run or one command. It holds nothing until a method is called. */
export interface StateProvider {
  /** Opens the state of a run in one process. Closing the storage closes the provider too. */
  open(): Promise<Storage>;
  /** The same, to try a script against. It disturbs no run, and must not be committed. */
  openToTry(): Promise<Storage | undefined>;
  /** The folder for this machine's copies of an application's tasks. Without one, they are kept in memory. */
  localDir(): string | undefined;
  /** Present in a shared back end, which holds an application's tasks in place of those copies. */
  openTasks?(log: TaskLog): Promise<SharedTasks>;
  /** What has been committed, whether or not a run is under way. Undefined if there is nowhere to look. */
  read(): Promise<StateSource | undefined>;
  /** What `asof reset` removes. Absent if removing the state folder does it all. */
  reset?(): Promise<Removable>;
  erase(): Promise<Eraser>;
  /** For `asof check`. Absent if there is no server to reach. */
  probe?(): Probe;
  close(): Promise<void>;
}

export interface Removable {
  /** In words for the user. Empty if there is nothing. */
  readonly items: readonly string[];
  remove(): Promise<void>;
}

/** Opens stopped state so that what is deleted from it does not linger. */
export interface Eraser extends Pick<StateProvider, 'openTasks'> {
  /** The state of a run in one process. Undefined if there is nowhere to look; throws if the run is under way. */
  open(): Promise<Storage | undefined>;
  /** Where a deletion takes effect beside the state folder, and where it does not, in words for the user. */
  readonly reached: readonly string[];
  readonly unreached: readonly string[];
}

export interface Probe {
  readonly name: string;
  readonly description: string;
  /** Throws an `AsofError` unless a run could use the server. It writes nothing. */
  test(): Promise<void>;
}

/** The changelog of an application. State made from one log is never mixed with that from another. */
export interface TaskLog {
  readonly id: string;
  readonly taskCount: number;
}

/** The tasks of an application. Any process can open any of them. */
export interface SharedTasks {
  /** The one value of `noteMap` says how far the changelog is applied, as JSON with an `offset`. */
  task(task: number, noteMap: string, cacheBytes: number): Promise<SharedTask>;
}

export interface SharedTask {
  /** Takes what is read from the changelog until `own` is called, and commits after that. */
  readonly backend: Backend;
  readonly peers: Peers;
  /** The value of the note map, when the task was opened. */
  readonly note: string | undefined;
  /** The maps that it may have entries in. */
  readonly maps: ReadonlySet<string>;
  /** What the back end's own cache leaves for the version tables. */
  readonly cacheBytes: number;
  own(): Promise<void>;
}

/** State folders on this machine. They hold a run's state, a task's copy, or the redo log of a shared back end. */
export interface StateFolders {
  open(dir: string, options?: FolderOptions): Promise<Backend>;
  /** Writes a folder's data anew, so that nothing that was deleted stays in its free space. */
  compact(dir: string): Promise<void>;
}

export interface FolderOptions {
  /** Takes no lock, and sees each commit of the process that has it. */
  readonly readOnly?: boolean;
  /** Without it, a folder that holds a redo log is refused. */
  readonly holdsRedoLog?: boolean;
}
