import type { Command } from 'commander';
import { applicationOf } from '../../deploy/kafka/application.js';
import type { ApplicationJob } from '../../deploy/kafka/application-job.js';
import { startApplication } from '../../deploy/kafka/start.js';
import { checkOptions } from '../../deploy/start-job.js';
import type { JobOptions } from '../../runtime/job-options.js';
import { logWaits } from '../../runtime/wait-log.js';
import { scriptError } from '../../types/errors.js';
import type { CommandContext } from '../command-context.js';
import { printer } from '../printer.js';
import { checkReportPaths } from '../reports.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { stopOnSignal } from '../signals.js';
import { ExitCode, writeLine } from '../terminal.js';
import { skipRecordOption } from './run.js';

interface DrainFlags extends ScriptFlags {
  readonly state?: string;
  readonly rejects?: string;
  readonly skipRecord?: readonly string[];
}

export function addDrainCommand(program: Command, context: CommandContext): void {
  scriptCommand(program, 'drain')
    .description('stop a Kafka application once every event that has come is joined')
    .option('--state <dir>', "keep the tasks' state here, and not in memory")
    .option('--rejects <file>', 'set rows that cannot be read or computed aside here, and go on')
    .addOption(skipRecordOption())
    .action(async (path: string, flags: DrainFlags) => {
      context.exitCode = await drain(path, flags, context);
    });
}

async function drain(path: string, flags: DrainFlags, { stdout, log }: CommandContext): Promise<number> {
  const printTo = printer(stdout, 'json', () => {});
  const plan = (await loadScript(path, flags)).plan({ printTo, setsRowsAside: flags.rejects !== undefined });
  const application = applicationOf(plan);
  if (application === undefined) {
    const cure = 'a run over bounded input takes `asof run --drain`';
    throw scriptError(`${path} is no Kafka application, which follows topics and writes only to topics; ${cure}`);
  }
  checkReportPaths(path, plan, flags);
  const options: JobOptions = {
    state: flags.state,
    rejects: flags.rejects,
    skipRecords: flags.skipRecord,
    drain: true,
    onNotice: (message) => log.write('info', message),
    onWarning: (message) => log.write('warn', message),
  };
  checkOptions(options);
  const job = startApplication(plan, options) as ApplicationJob;
  logWaits(job, options.onNotice);
  const signals = stopOnSignal(job);
  await job.done.finally(() => signals.release());
  if (job.isDrained) {
    writeLine(stdout, `${application.id} is drained: no instance runs, and no event waits.`);
    return ExitCode.done;
  }
  log.write('error', `${application.id} is not drained yet; run the same command again`);
  return signals.exitCode ?? ExitCode.failure;
}
