import type { ScanNode, SinkNode } from '../../plan/nodes.js';
import { connectorOf, type Plan } from '../../plan/plan.js';
import { AsofError } from '../../types/errors.js';
import { dryRun } from '../dry-run.js';
import type { Profiling } from './profile.js';

export interface Connection {
  /** The table, or the back end of the state. */
  readonly name: string;
  readonly role: 'source' | 'sink' | 'state';
  readonly description: string;
  readonly error: string | null;
}

export async function tried(subject: Omit<Connection, 'error'>, test: () => Promise<void>): Promise<Connection> {
  try {
    await test();
    return { ...subject, error: null };
  } catch (error) {
    if (!(error instanceof AsofError)) throw error;
    return { ...subject, error: error.message };
  }
}

/** Opens it and reads nothing. */
export function checkSource(scan: ScanNode, profiling: Profiling): Promise<Connection> {
  const { plan, mode } = profiling;
  const { table, connector } = scan;
  const onWarning = (message: string): void => profiling.warn(message);
  return tried({ name: table, role: 'source', description: connector.description }, async () => {
    // A pipe can be opened only once, and its profile does that.
    if (connector.replayable) await dryRun(plan, scan, { mode, onWarning, onUnreadable() {}, isEnough: () => true });
    await connectorOf(scan, plan).probe?.({ role: 'source', metadata: scan.metadata, warn: onWarning });
  });
}

export function checkSink(sink: SinkNode, plan: Plan, warn: (message: string) => void): Promise<Connection> {
  const { name, connector, metadata } = sink;
  return tried({ name, role: 'sink', description: connector.description }, async () => {
    await connectorOf(sink, plan).probe?.({ role: 'sink', metadata, warn });
  });
}
