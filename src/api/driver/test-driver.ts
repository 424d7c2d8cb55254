import { fromJavaScript, type PlainRow, Unfit } from '../../formats/objects.js';
import { readManifest } from '../../runtime/manifest/manifest.js';
import { tableAsStore } from '../../inspect/queries/table-store.js';
import type { Stats } from '../../runtime/stats.js';
import { show } from '../../state/codecs/codec.js';
import { storageReader } from '../../state/storage.js';
import { readDefinitions } from '../../state/stores/definition.js';
import type { ReadonlyKeyValueStore } from '../../state/stores/key-value-store.js';
import { type ReadonlyStore, readStore } from '../../state/stores/read-store.js';
import type { ReadonlySessionStore } from '../../state/stores/session-store.js';
import type { ReadonlyVersionedStore } from '../../state/stores/versioned-store.js';
import type { ReadonlyWindowStore } from '../../state/stores/window-store.js';
import { CHANGE_KINDS, type ChangeKind } from '../../types/batch.js';
import { type DataType, timestampType } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { timeZoneNamed, UTC } from '../../types/time-zone.js';
import { msOf, type Time } from '../../types/value.js';
import { type Duration, durationMs } from '../builder/syntax.js';
import { refuseUnknownOptions } from '../known-options.js';
import type { TimeInput } from '../queries/views.js';
import type { AnyRow } from '../schema.js';
import type { SessionOptions } from '../session.js';
import { valuesOfEntry } from './input-log.js';
import type { Change } from './output-log.js';
import { type PipelineUnderTest, planPipeline } from './pipeline.js';
import { type Input, named, Rig, TestEnvironment } from './rig.js';

const SESSION_OPTIONS = ['mode', 'baseDir', 'variables', 'settings', 'onReject', 'onWarning'] as const;

export interface TestDriverOptions
  extends Pick<SessionOptions, 'mode' | 'baseDir' | 'variables' | 'settings' | 'onReject' | 'onWarning'> {
  /** Where the clock starts. By default at 0, and then no event time counts as too far ahead of it. */
  readonly now?: TimeInput;
  /** The tables that have more than one partition, each with how many. */
  readonly partitions?: Readonly<Record<string, number>>;
}

export interface PipeOptions {
  /** Other than `insert` only for a table whose connector or format carries changes. */
  readonly kind?: ChangeKind;
  readonly partition?: number;
}

export interface RestartOptions {
  /** An edited pipeline, to go on from the same state. */
  readonly pipeline?: PipelineUnderTest;
  /** As `--rebuild`. */
  readonly rebuild?: readonly string[];
}

/**
 * Runs a pipeline with no server, file or real clock: the test gives each table its rows, and moves time. When a call
 * resolves, all that follows from it has happened and is committed. The mode is `stream` unless another is asked for.
 */
export class TestDriver {
  readonly #world: TestEnvironment;
  readonly #options: SessionOptions;
  #pipeline: PipelineUnderTest;
  #rig: Rig | undefined;
  #stores = new Map<string, ReadonlyStore>();
  #stats: Stats | undefined;
  #isActing = false;

  private constructor(pipeline: PipelineUnderTest, world: TestEnvironment, options: SessionOptions) {
    this.#pipeline = pipeline;
    this.#world = world;
    this.#options = options;
  }

  static async open(pipeline: PipelineUnderTest, options: TestDriverOptions = {}): Promise<TestDriver> {
    refuseUnknownOptions(options, [...SESSION_OPTIONS, 'now', 'partitions']);
    const { now, partitions = {}, ...session } = options;
    const counts = new Map(Object.entries(partitions));
    for (const [table, count] of counts) {
      if (!Number.isInteger(count) || count < 1)
        throw scriptError(`${table} needs at least 1 partition, not ${show(count)}`);
    }
    const start = now === undefined ? undefined : msOfTime(now, timestampType(3, 'timestamp-ltz'), 'UTC', '`now`');
    const driver = new TestDriver(pipeline, new TestEnvironment(start, counts), session);
    await driver.restart();
    return driver;
  }

  /** The clock, in epoch milliseconds. */
  get now(): number {
    return this.#world.now;
  }

  /** The account of the rows since the last start. */
  get stats(): Stats {
    return this.#stats as Stats;
  }

  /** Adds a row, or several as one batch, to a table. A `METADATA` column is given like any other. */
  async pipe(table: string, rows: object | Iterable<object>, options: PipeOptions = {}): Promise<void> {
    refuseUnknownOptions(options, ['kind', 'partition']);
    const { kind = 'insert', partition = 0 } = options;
    const rig = this.#running();
    const { table: declared, log } = this.#openInput(table);
    if (!CHANGE_KINDS.includes(kind))
      throw scriptError(`\`kind\` is one of ${CHANGE_KINDS.join(', ')}, not ${show(kind)}`);
    if (kind !== 'insert' && !declared.connector.capabilities.updating) {
      throw scriptError(
        `${table} (${declared.connector.capabilities.description}) only gives new rows, so it takes no ${kind}; declare it with upsert-kafka or a format of changes`,
      );
    }
    if (!Number.isInteger(partition) || log.partitions[partition] === undefined) {
      throw scriptError(
        `${table} has no partition ${show(partition)}; say how many it has in the option \`partitions\``,
      );
    }
    const given = (
      typeof rows === 'object' && rows !== null && Symbol.iterator in rows ? [...rows] : [rows]
    ) as PlainRow[];
    const entry = { rows: given, kind, partition };
    valuesOfEntry(declared, entry, rig.timeZone);
    await this.#act(() => {
      if (given.length > 0) log.entries.push({ ...entry, rows: given.map(copyOf) });
    });
  }

  /** Deletes keys of a table. A row needs its key and, to end a version, the time of the change. */
  delete(table: string, rows: object | Iterable<object>, options: Omit<PipeOptions, 'kind'> = {}): Promise<void> {
    return this.pipe(table, rows, { ...options, kind: 'delete' });
  }

  /** Raises the watermark of every partition of a table to `time`, with no delay taken off. */
  async advanceWatermark(table: string, time: TimeInput): Promise<void> {
    const { task, clock, mode, timeZone } = this.#running();
    const { log } = this.#openInput(table);
    const feeds = [...task.feeds].filter(([feed]) => feed.table === table);
    const [type] = feeds.flatMap(([, nodes]) =>
      nodes.flatMap((node) => (node.kind === 'scan' && node.watermark?.time.type) || []),
    );
    if (type === undefined) throw scriptError(`${table} has no WATERMARK to advance; declare one`);
    if (mode === 'batch') throw scriptError('no watermark moves in batch mode; end the input, or use stream mode');
    const watermark = msOfTime(
      time,
      timestampType(3, type.kind === 'timestamp-ltz' ? type.kind : 'timestamp'),
      timeZone,
      'a watermark',
    );
    await this.#act(() => {
      for (const [{ progress }] of feeds) {
        for (const partition of log.partitions) {
          progress.raise(partition, watermark, clock.now);
          progress.drain(partition, false, clock.now);
        }
      }
    });
  }

  /** Moves the clock on in one jump: waits run out, silent partitions fall idle, and timers on the clock fire. */
  async advanceClock(by: Duration): Promise<void> {
    const ms = durationMs(by, "the clock's advance");
    const { clock } = this.#running();
    await this.#act(() => {
      this.#world.now += ms;
      clock.move(ms);
    });
  }

  /** Ends the input of these tables, or of all. */
  async end(...tables: string[]): Promise<void> {
    const { inputs } = this.#running();
    const ending =
      tables.length === 0 ? [...inputs.values()] : tables.map((table) => named(inputs, table, 'reads no table'));
    await this.#act(() => {
      for (const { log } of ending) log.hasEnded = true;
    });
  }

  /** The rows written to a table since the last call. The result of a query needs no name, nor does an only output. */
  read<Row = AnyRow>(table?: string): Row[] {
    return this.readChanges<Row>(table).map(({ row }) => row);
  }

  /** As `read`, for a table that takes updates and deletes. */
  readChanges<Row = AnyRow>(table?: string): Change<Row>[] {
    const { outputs } = this.#world;
    const names = [...outputs.keys()];
    if (table === undefined && names.length > 1 && !outputs.has('result')) {
      throw scriptError(`the pipeline writes ${names.join(' and ')}; say which to read`);
    }
    return named(outputs, table ?? (names.length > 1 ? 'result' : names[0]), 'writes no table').take() as Change<Row>[];
  }

  keyValueStore<K = unknown, V = unknown>(name: string): ReadonlyKeyValueStore<K, V> {
    return this.#store(name, 'keyValue') as ReadonlyKeyValueStore<K, V>;
  }

  /** A processor's store, or a versioned table that a join looks up, with its rows as values. */
  versionedStore<K = unknown, V = unknown>(name: string): ReadonlyVersionedStore<K, V> {
    return this.#store(name, 'versioned') as ReadonlyVersionedStore<K, V>;
  }

  windowStore<K = unknown, V = unknown>(name: string): ReadonlyWindowStore<K, V> {
    return this.#store(name, 'window') as ReadonlyWindowStore<K, V>;
  }

  sessionStore<K = unknown, V = unknown>(name: string): ReadonlySessionStore<K, V> {
    return this.#store(name, 'session') as ReadonlySessionStore<K, V>;
  }

  /** Throws away all that is in memory, and starts again from what is committed. Input whose call failed is read again. */
  async restart(options: RestartOptions = {}): Promise<void> {
    refuseUnknownOptions(options, ['pipeline', 'rebuild']);
    const { pipeline = this.#pipeline, rebuild } = options;
    await this.close();
    this.#rig = await Rig.start(await planPipeline(pipeline, this.#options), this.#world, rebuild);
    this.#pipeline = pipeline;
    await this.#act(() => {});
  }

  /** Calls the processors' `close`. Output and stores can still be read. */
  async close(): Promise<void> {
    this.#refuseOverlap();
    const rig = this.#rig;
    this.#rig = undefined;
    await rig?.close();
  }

  async #act(change: () => void): Promise<void> {
    const rig = this.#running();
    this.#isActing = true;
    try {
      change();
      await rig.settle();
      this.#stats = { threads: 1, elapsedMs: 0, ...rig.task.stats() };
      await this.#findStores();
    } catch (error) {
      this.#rig = undefined;
      await rig.close().catch(() => undefined);
      throw error;
    } finally {
      this.#isActing = false;
    }
  }

  async #findStores(): Promise<void> {
    const state = storageReader(this.#world.disk);
    const manifest = await readManifest(state);
    const stores = new Map<string, ReadonlyStore>();
    for (const dimension of manifest?.dimensions ?? []) {
      stores.set(dimension.store, {
        kind: 'versioned',
        store: tableAsStore(state, dimension, manifest?.timeZone ?? 'UTC'),
      });
    }
    for (const definition of await readDefinitions(state)) stores.set(definition.name, readStore(state, definition));
    this.#stores = stores;
  }

  #store(name: string, kind: ReadonlyStore['kind']): ReadonlyStore['store'] {
    const found = named(this.#stores, name, 'has no store');
    if (found.kind === kind) return found.store;
    throw scriptError(`the store \`${name}\` is of another kind; call ${found.kind}Store`);
  }

  #openInput(table: string): Input {
    const input = named(this.#running().inputs, table, 'reads no table');
    if (input.log.hasEnded) throw scriptError(`the input of ${table} has ended, and takes no more`);
    return input;
  }

  #running(): Rig {
    this.#refuseOverlap();
    if (this.#rig === undefined) throw scriptError('the pipeline has failed or was closed; call restart to go on');
    return this.#rig;
  }

  #refuseOverlap(): void {
    if (this.#isActing) throw scriptError('the test driver is still busy; await each of its calls');
  }
}

/** A test may go on changing the object that it piped. */
function copyOf(row: PlainRow): PlainRow {
  return Object.getPrototypeOf(row) === Object.prototype ? { ...row } : row;
}

function msOfTime(time: TimeInput, type: DataType, timeZone: string, what: string): number {
  if ((typeof time === 'number' || typeof time === 'bigint') && Number.isSafeInteger(Number(time))) return Number(time);
  try {
    const value = fromJavaScript(time, type, timeZoneNamed(timeZone) ?? UTC, what);
    if (value !== null) return msOf(value as Time);
  } catch (error) {
    if (!(error instanceof Unfit)) throw error;
  }
  throw scriptError(
    `${what} must be epoch milliseconds, a Date or text such as '2026-01-01 10:00:00', not ${show(time)}`,
  );
}
