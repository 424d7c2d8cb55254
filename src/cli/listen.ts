import type { Command } from 'commander';
import { applicationOf } from '../deploy/kafka/application.js';
import type { Plan } from '../plan/plan.js';
import type { JobOptions } from '../runtime/job-options.js';
import type { Job } from '../runtime/job.js';
import type { Listener } from '../inspect/queries/listener.js';
import { startServedJob } from '../inspect/queries/served-job.js';
import { startJob } from '../deploy/start-job.js';
import { scriptError } from '../types/errors.js';
import type { CommandContext } from './command-context.js';
import { stopOnSignal } from './signals.js';

export interface ListenFlags {
  readonly listen?: string;
  readonly advertise?: string;
}

export type StartJob = (plan: Plan, options: JobOptions) => Promise<Job>;

export function addListenOptions(command: Command): Command {
  return command
    .option('--listen <[host:]port>', 'serve the state and metrics over HTTP, until a signal')
    .option('--advertise <host[:port]>', 'with --listen: where other instances reach this one');
}

/** Runs a command, and with `--listen` serves its job: while it runs, and after the end of its input until a signal. */
export async function whileListening(
  { listen, advertise }: ListenFlags,
  { log }: CommandContext,
  run: (start: StartJob) => Promise<number>,
): Promise<number> {
  if (listen === undefined) {
    if (advertise !== undefined) throw scriptError('--advertise needs --listen; add it, or leave both out');
    return run(async (plan, options) => startJob(plan, options));
  }
  const open: { listener?: Listener; job?: Job; isApplication?: boolean } = {};
  let stop = (): void => {};
  const stopped = new Promise<void>((resolve) => (stop = resolve));
  // It watches from the start, so that no signal falls between the run and the wait.
  const signals = stopOnSignal({
    stop() {
      open.job?.stop();
      stop();
    },
  });
  try {
    const exitCode = await run(async (plan, options) => {
      const { startServer } = await import('../server/server.js');
      open.listener = await startServer({ listen, advertise, onWarning: options.onWarning });
      open.job = startServedJob(plan, options, open.listener).job;
      open.isApplication = applicationOf(plan) !== undefined;
      if (signals.exitCode !== undefined) open.job.stop();
      log.write('info', `listening on ${open.listener.url}`);
      return open.job;
    });
    // An instance that a drain has stopped has given up its tasks, and so has nothing to serve.
    if (open.isApplication) return exitCode;
    if (signals.exitCode === undefined)
      log.write('info', `the run has ended; serving ${open.listener?.url} until Ctrl-C`);
    await stopped;
    return exitCode;
  } finally {
    await open.listener?.close();
    await open.job?.state?.close();
    signals.release();
  }
}
