import type { MemoryLimits } from '../state/memory/budget.js';
import { readMemoryLimits } from '../state/memory/settings.js';
import { DEFAULT_CACHE_BYTES } from '../state/storage.js';
import { Options } from '../types/options.js';
import { closest } from '../types/suggest.js';
import { timeZoneNamed } from '../types/time-zone.js';

export type Mode = 'batch' | 'stream';

/** A back end for state, as far as a script's settings depend on it. */
export interface BackendType {
  /** Its value of `asof.state.backend`. */
  readonly name: string;
  /** Whether every process can reach the state of every task. */
  readonly isShared: boolean;
  /** Its default of `asof.state.cache-size`, if it has its own. */
  readonly cacheBytes?: number;
  /** Reads the keys under `asof.NAME.` into plain data. */
  readSettings?(options: Options, baseDir?: string): unknown;
}

export interface BackendSettings {
  /** Undefined unless the script has chosen one. */
  readonly name: string | undefined;
  readonly isShared: boolean;
  /** What each back end has read, chosen or not, by its name. */
  readonly own: Readonly<Record<string, unknown>>;
}

/** The `SET` keys of a script, checked and with their defaults. */
export interface Settings {
  readonly pipelineName: string | undefined;
  readonly mode: Mode | undefined;
  readonly timeZone: string;
  readonly idleTimeoutMs: number;
  /** On an endless source, a time further ahead of the clock moves no watermark. */
  readonly futureToleranceMs: number;
  readonly retentionMs: number;
  readonly versionsMax: number;
  /** How long joined events are kept, so that a late version can correct them. Undefined for not at all. */
  readonly correctionHorizonMs: number | undefined;
  readonly checkpointIntervalMs: number;
  /** The same setting, in a Kafka application, where each commit publishes output. */
  readonly commitIntervalMs: number;
  /** How far overdue a commit may be before the health checks fail. */
  readonly commitTimeoutMs: number;
  /** Of a Kafka application; by default as many as its widest topic has partitions. */
  readonly taskCount: number | undefined;
  /** How a Kafka application makes its own topics. By default they have as many replicas as the broker says. */
  readonly internalTopics: {
    readonly replicas: number | undefined;
    readonly configs: Readonly<Record<string, string>>;
  };
  /** Of a Kafka application: how many instances keep a copy of each task's state beside the one that runs it. */
  readonly standbyReplicas: number;
  readonly backend: BackendSettings;
  /** The tables and steps whose stored state may be dropped, if it no longer fits. */
  readonly droppedState: readonly string[];
  readonly cacheBytes: number;
  readonly memory: MemoryLimits;
  /** How long by the clock the state of an updating result outlasts its key's last row. */
  readonly stateTtlMs: number;
  /** How long queries still see a window that has closed. */
  readonly windowRetentionMs: number;
  readonly upsertMaterialize: 'auto' | 'none' | 'force';
}

export function readSettings(options: Options, backends: readonly BackendType[], baseDir?: string): Settings {
  const names = backends.map(({ name }) => name);
  const chosen = options.choice('asof.state.backend', names);
  const backend = backends.find(({ name }) => name === chosen);
  const runtimeMode = options.choice('execution.runtime-mode', ['batch', 'streaming', 'automatic']);
  const settings: Settings = {
    pipelineName: options.text('pipeline.name'),
    mode: runtimeMode === 'streaming' ? 'stream' : runtimeMode === 'batch' ? 'batch' : undefined,
    timeZone: readTimeZone(options),
    idleTimeoutMs: options.durationMs('table.exec.source.idle-timeout') ?? 10_000,
    futureToleranceMs: options.durationMs('asof.watermark.future-tolerance') ?? 600_000,
    retentionMs: readRetentionMs(options) ?? Infinity,
    versionsMax: options.integer('asof.history.max-versions', 1) ?? Infinity,
    correctionHorizonMs: options.durationMs('asof.corrections.horizon') || undefined,
    checkpointIntervalMs: options.durationMs('execution.checkpointing.interval') ?? 1000,
    commitIntervalMs: options.durationMs('execution.checkpointing.interval') ?? 50,
    commitTimeoutMs: options.durationMs('asof.health.commit-timeout') ?? 30_000,
    taskCount: options.integer('parallelism.default', 1),
    internalTopics: readInternalTopics(options.under('asof.kafka.')),
    standbyReplicas: options.integer('asof.state.standby-replicas', 0) ?? 0,
    backend: {
      name: chosen,
      isShared: backend?.isShared ?? false,
      own: Object.fromEntries(
        backends.map((each) => [each.name, each.readSettings?.(options.under(`asof.${each.name}.`), baseDir)]),
      ),
    },
    droppedState:
      options
        .text('asof.state.drop')
        ?.split(';')
        .map((name) => name.trim()) ?? [],
    cacheBytes: options.sizeBytes('asof.state.cache-size') ?? backend?.cacheBytes ?? DEFAULT_CACHE_BYTES,
    memory: readMemoryLimits(options, baseDir),
    stateTtlMs: options.durationMs('table.exec.state.ttl') || Infinity,
    windowRetentionMs: options.durationMs('asof.window.retention') ?? 3_600_000,
    upsertMaterialize: options.choice('table.exec.sink.upsert-materialize', ['auto', 'none', 'force']) ?? 'auto',
  };
  if (backend?.isShared && settings.standbyReplicas > 0)
    throw options.invalid(
      'asof.state.standby-replicas',
      `must be 0 with the back end '${backend.name}', whose state every instance has; remove it`,
    );
  options.refuseUnknown();
  return settings;
}

function readInternalTopics(options: Options): Settings['internalTopics'] {
  const topic = options.under('topic.');
  const own = topic.names().find((name) => /^(cleanup\.policy|retention\.(ms|bytes))$/.test(name));
  if (own !== undefined) throw topic.invalid(own, 'cannot be set, as Kafka would then drop what asof needs; remove it');
  return {
    replicas: options.integer('replication-factor', 1),
    configs: Object.fromEntries(topic.names().map((name) => [name, topic.required(name, '')])),
  };
}

function readTimeZone(options: Options): string {
  const name = 'table.local-time-zone';
  const zone = options.text(name) ?? 'UTC';
  if (timeZoneNamed(zone) !== undefined) return zone;
  const likely = closest(zone, Intl.supportedValuesOf('timeZone'));
  const cure = likely
    ? `did you mean '${likely}'?`
    : "write a name such as 'Europe/Berlin', or an offset such as '+05:30'";
  throw options.invalid(name, `cannot be '${zone}', which is no time zone; ${cure}`);
}

export function readRetentionMs(options: Options): number | undefined {
  const name = 'asof.history.retention';
  return options.text(name)?.toLowerCase() === 'forever' ? Infinity : options.durationMs(name);
}
