import type { ScanNode } from '../plan/nodes.js';
import type { Plan } from '../plan/plan.js';
import type { Mode } from '../plan/settings.js';
import { allNodes } from '../plan/tree.js';
import type { JobOptions } from '../runtime/job-options.js';
import { scriptError } from '../types/errors.js';
import type { Job, Serving } from '../runtime/job.js';
import { startApplication } from './kafka/start.js';
import { LocalJob } from './local/local-job.js';
import { refuseOtherFile } from '../runtime/report-files.js';
import { logWaits } from '../runtime/wait-log.js';

export const THREADS_MAX = 256;

export function startJob(plan: Plan, options: JobOptions = {}, serving?: Serving): Job {
  checkOptions(options);
  refuseIdleFlags(plan, options);
  const mode = modeOf(plan, options.mode);
  for (const warning of plan.warnings) options.onWarning?.(warning);
  const job =
    startApplication(plan, options, serving) ??
    new LocalJob(plan, { ...options, mode, endless: endlessScanOf(plan) !== undefined }, serving);
  return logWaits(job, options.onNotice);
}

export function checkOptions(options: JobOptions): void {
  const { threads } = options;
  if (threads !== undefined && !(Number.isInteger(threads) && threads >= 1 && threads <= THREADS_MAX)) {
    throw scriptError(`the number of threads must be a whole number from 1 to ${THREADS_MAX}, not ${threads}`);
  }
  if (options.state !== undefined && (typeof options.state !== 'string' || options.state === '')) {
    throw scriptError('--state needs the path of a folder; give one, or leave it out');
  }
  if (options.rebuild !== undefined && !Array.isArray(options.rebuild)) {
    throw scriptError("`rebuild` is a list of tables, such as ['users']");
  }
  if (options.rebuild?.length && options.state === undefined) {
    throw scriptError('--rebuild reads a table into stored state again; add --state DIR, or leave it out');
  }
  if (options.rejects !== undefined) refuseOtherFile('rejects', options.rejects);
}

function refuseIdleFlags(plan: Plan, { state, drain, keepPast }: JobOptions): void {
  const flag = drain ? '--drain' : keepPast ? '--keep-past' : undefined;
  if (flag === undefined) return;
  if (state === undefined)
    throw scriptError(`${flag} is for a run that goes on from others; add --state DIR, or leave it out`);
  const endless = endlessScanOf(plan);
  if (endless === undefined) return;
  throw scriptError(
    `${flag} is for bounded input, and ${endless.table} (${endless.connector.description}) has no end; leave it out, or bound that source`,
  );
}

/** The mode that was asked for, in the call or else by the script; by default batch, if every source is bounded. */
export function modeOf(plan: Plan, asked: Mode | undefined): Mode {
  const endless = endlessScanOf(plan);
  const mode = asked ?? plan.settings.mode ?? (endless === undefined ? 'batch' : 'stream');
  if (mode === 'batch' && endless !== undefined) {
    throw scriptError(
      `batch mode reads every source to its end, and ${endless.table} (${endless.connector.description}) has none; run in stream mode, or bound that source`,
    );
  }
  return mode;
}

export function endlessScanOf(plan: Plan): ScanNode | undefined {
  const nodes = allNodes(plan.sinks.map(({ input }) => input));
  return nodes.find((node): node is ScanNode => node.kind === 'scan' && !node.connector.bounded);
}
