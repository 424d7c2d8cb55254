import { sinkCapabilities } from '../connectors/capabilities.js';
import { type ReadRequest, type RejectedRecord, type SourceReader, unbufferedWriter } from '../connectors/connector.js';
import type { PlanNode } from '../operators/node.js';
import { Demand } from '../operators/operator.js';
import type { ScanNode, SinkNode } from '../plan/nodes.js';
import { openReader, type Plan } from '../plan/plan.js';
import type { Mode } from '../plan/settings.js';
import { memoryStorage } from '../state/storage.js';
import type { Batch } from '../types/batch.js';
import { SYSTEM_CLOCK } from '../types/clock.js';
import { DriveLoop } from '../runtime/drive-loop.js';
import { StepClock } from '../runtime/step-clock.js';
import { Task } from '../runtime/task.js';

export interface DryRunOptions {
  readonly mode: Mode;
  /** Given the rows of the root, and the file or partition that was last read. */
  onRows?(batch: Batch, partition: string): Promise<void>;
  onUnreadable(record: RejectedRecord): void;
  onWarning(message: string): void;
  /** Ends the reading early. */
  isEnough?(): boolean;
}

/**
 * Runs one part of a plan in memory, and leaves no trace outside: no output, dead letter or offset. A source with no
 * end is read to the end that it has now. The task is closed when it is returned, and still has its state.
 */
export async function dryRun(plan: Plan, root: PlanNode, options: DryRunOptions): Promise<Task> {
  let partition = '';
  const writer = unbufferedWriter((batch) => options.onRows?.(batch, partition));
  const connector = { ...sinkCapabilities('nowhere', true), id: -1 };
  const sink: SinkNode = { kind: 'sink', name: '', input: root, connector, metadata: [] };
  const open = async (scan: ScanNode, request: ReadRequest): Promise<SourceReader> => {
    const isSetAside = scan.connector.deadLetters?.isSet === true;
    const reader = await openReader(scan, plan, {
      ...request,
      dryRun: true,
      reject: (record) => options.onUnreadable({ ...record, skippable: record.skippable || isSetAside }),
    });
    return {
      async read() {
        const event = await reader.read();
        if (event.kind === 'rows') partition = event.partition;
        return event.kind === 'caught-up' && !scan.connector.bounded ? { kind: 'end' } : event;
      },
      extent: () => reader.extent(),
      close: () => reader.close(),
    };
  };
  const loop = new DriveLoop({ clock: SYSTEM_CLOCK });
  const task = await Task.open(
    { ...plan, sinks: [sink] },
    {
      mode: options.mode,
      endless: false,
      storage: memoryStorage(),
      clock: new StepClock(plan.settings.futureToleranceMs),
      wake: () => loop.wake(),
      onWarning: (message) => options.onWarning(message),
      endpoints: {
        isVolatile: () => false,
        read: (node, request) => (node.kind === 'scan' ? open(node, request) : undefined),
        write: () => Promise.resolve(writer),
      },
    },
  );
  try {
    const hasMore = (): boolean => [...task.feeds.keys()].some((feed) => feed.demand() !== Demand.none);
    await loop.run({ tasks: () => [task], isOver: () => (task.isDone && !hasMore()) || options.isEnough?.() === true });
  } catch (error) {
    await task.abandon();
    throw error;
  }
  await task.close();
  return task;
}

export function spellUnreadable({ origin, line, column, reason }: RejectedRecord): string {
  return `${origin}:${line}:${column}: ${reason}`;
}
