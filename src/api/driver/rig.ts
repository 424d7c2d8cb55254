import { sinkCapabilities } from '../../connectors/capabilities.js';
import type { Connector } from '../../connectors/connector.js';
import { PlanConnectors } from '../../plan/connectors.js';
import { connectorOf } from '../../plan/plan.js';
import type { ScanNode, SinkNode } from '../../plan/nodes.js';
import { mapPlan } from '../../plan/rewrite/map-plan.js';
import { interleaved } from '../../plan/rewrite/read-first.js';
import type { Mode } from '../../plan/settings.js';
import { allNodes } from '../../plan/tree.js';
import { modeOf } from '../../deploy/start-job.js';
import { DriveLoop } from '../../runtime/drive-loop.js';
import { Task } from '../../runtime/task.js';
import { MemoryBackend } from '../../state/backends/memory.js';
import { Storage } from '../../state/storage.js';
import { skippingClock } from '../../types/clock.js';
import type { Field } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import { type DeclaredTable, InputLog } from './input-log.js';
import { OutputLog } from './output-log.js';
import { ownRowsOf, type Planned } from './pipeline.js';
import { TestClock } from './test-clock.js';

/** What outlasts a restart: the logs, the disk and the time. */
export class TestEnvironment {
  readonly inputs = new Map<string, InputLog>();
  readonly outputs = new Map<string, OutputLog>();
  readonly disk = new MemoryBackend();
  now: number;
  /** Whether `now` was chosen to go with the event times. If not, no event time is too far ahead of it. */
  readonly isNowGiven: boolean;
  readonly partitionCounts: ReadonlyMap<string, number>;

  constructor(now: number | undefined, partitionCounts: ReadonlyMap<string, number>) {
    this.now = now ?? 0;
    this.isNowGiven = now !== undefined;
    this.partitionCounts = partitionCounts;
  }
}

export interface Input {
  readonly table: DeclaredTable;
  readonly log: InputLog;
}

/** One start of a pipeline: the real task, between logs in memory. */
export class Rig {
  readonly task: Task;
  readonly storage: Storage;
  readonly clock: TestClock;
  readonly mode: Mode;
  readonly timeZone: string;
  readonly inputs: ReadonlyMap<string, Input>;

  private constructor(parts: Omit<Rig, 'settle' | 'close'>) {
    ({ task: this.task, storage: this.storage, clock: this.clock } = parts);
    ({ mode: this.mode, timeZone: this.timeZone, inputs: this.inputs } = parts);
  }

  static async start(planned: Planned, world: TestEnvironment, rebuild: readonly string[] | undefined): Promise<Rig> {
    const { plan, options } = planned;
    const { settings } = plan;
    const mode = modeOf(plan, options.mode ?? settings.mode ?? 'stream');
    const scans = allNodes(plan.sinks.map(({ input }) => input)).filter((node) => node.kind === 'scan');
    const inputs = await openInputs(planned, scans, world);
    const connectors = new PlanConnectors();
    const logs = new Map(
      Array.from(inputs, ([name, { log, table }]) => [name, connectors.refOf(log.connectorFor(table))]),
    );
    const sinks = mapPlan(interleaved(plan.sinks), (node) =>
      node.kind === 'scan' ? { ...node, connector: logs.get(node.table) ?? node.connector } : node,
    ).map((sink) => ({ ...sink, connector: connectors.refOf(recorderOf(sink, planned, world)) }));

    const { onReject, onWarning } = options;
    for (const warning of plan.warnings) onWarning?.(warning);
    const storage = new Storage(world.disk, { cacheBytes: settings.cacheBytes });
    const clock = new TestClock(world.isNowGiven ? settings.futureToleranceMs : Infinity, world.now);
    const endless = scans.some(({ connector }) => !connector.bounded);
    const task = await Task.open(
      { ...plan, sinks, connectors: connectors.byId },
      { mode, endless, storage, clock, rebuild, onReject, onWarning, wake() {} },
    );
    return new Rig({ task, storage, clock, mode, timeZone: settings.timeZone, inputs });
  }

  /** Does all that can be done without more input or time, and commits. */
  async settle(): Promise<void> {
    const { task } = this;
    // A step that holds rows lets them go once its sources have been seen at their end after the rows came.
    const holders = [...task.dataflow.operators.values()].filter((operator) => 'demand' in operator);
    let ticks = 0;
    let isSettled = false;
    task.wake();
    await new DriveLoop({ clock: skippingClock() }).run({
      tasks: () => [task],
      isOver: () => isSettled,
      afterStep: (isBusy) => {
        isSettled = !isBusy && ticks > holders.length;
      },
      afterTick: () => {
        ticks++;
      },
    });
    await task.checkpoint();
  }

  async close(): Promise<void> {
    try {
      await this.task.close();
    } finally {
      await this.storage.close();
    }
  }
}

async function openInputs(
  { plan, catalog }: Planned,
  scans: readonly ScanNode[],
  world: TestEnvironment,
): Promise<Map<string, Input>> {
  const inputs = new Map<string, Input>();
  for (const scan of scans) {
    const [name, connector] = [scan.table, connectorOf(scan, plan)];
    const table = catalog.table(name);
    let log = world.inputs.get(name);
    if (log === undefined) {
      world.inputs.set(name, (log = new InputLog(world.partitionCounts.get(name) ?? 1)));
      const hasOwnRows = connector.memory !== undefined || ('hasBacklog' in connector && scan.connector.bounded);
      const rows = hasOwnRows ? await ownRowsOf(connector, table.fields, plan.settings.timeZone) : [];
      if (rows.length > 0) log.entries.push({ rows, kind: 'insert', partition: 0 });
    }
    inputs.set(name, { table, log });
  }
  for (const name of world.partitionCounts.keys()) named(world.inputs, name, 'reads no table');
  return inputs;
}

function recorderOf(sink: SinkNode, { catalog }: Planned, { outputs }: TestEnvironment): Connector {
  const log = outputs.get(sink.name) ?? new OutputLog();
  outputs.set(sink.name, log);
  const { description, updating } = sink.connector;
  const table = sink.isPrinted ? undefined : catalog.table(sink.name);
  const nameOfMetadata = (key: string): string =>
    table?.columns.find((column) => column.kind === 'metadata' && column.key === key)?.name ?? key;
  const names = table && [...table.fields.map(({ name }) => name), ...sink.metadata.map(nameOfMetadata)];
  const fields = sink.input.output.map(({ name, type }, index): Field => ({ name: names?.[index] ?? name, type }));
  return { capabilities: sinkCapabilities(description, updating), write: log.writer(fields) };
}

/** `lack` completes "the pipeline ...". */
export function named<T>(all: ReadonlyMap<string, T>, name: string, lack: string): T {
  const found = all.get(name);
  if (found !== undefined) return found;
  throw scriptError(`the pipeline ${lack} \`${name}\`${didYouMean(String(name), all.keys())}`);
}
