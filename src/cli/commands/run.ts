import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Catalog } from '../../plan/catalog.js';
import type { Mode } from '../../plan/settings.js';
import { allNodes, isBounded } from '../../plan/tree.js';
import { COMMAND, type CommandOptions } from '../../runtime/origin.js';
import { THREADS_MAX } from '../../deploy/start-job.js';
import type { CommandContext } from '../command-context.js';
import { type FailCondition, failedConditions, parseFailConditions } from '../fail-on.js';
import { type Level, LOG_FORMATS, type LogFormat } from '../log.js';
import { OUTPUT_FORMATS, type OutputFormat, printer } from '../printer.js';
import { Progress } from '../progress.js';
import { addListenOptions, type ListenFlags, type StartJob, whileListening } from '../listen.js';
import { Replaced } from '../replaced.js';
import { checkReportPaths, writeStats } from '../reports.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { stopOnSignal } from '../signals.js';
import { summaryOf } from '../summary.js';
import { ExitCode } from '../terminal.js';

export interface RunFlags extends ScriptFlags, ListenFlags {
  readonly mode?: Mode;
  readonly threads?: number;
  readonly print?: string;
  readonly outputFormat?: OutputFormat;
  readonly numbersAsStrings?: boolean;
  readonly logFormat?: LogFormat;
  readonly stats?: string;
  readonly rejects?: string;
  readonly skipRecord?: readonly string[];
  readonly failOn?: readonly FailCondition[];
  readonly state?: string;
  readonly rebuild?: readonly string[];
  readonly drain?: boolean;
  readonly keepPast?: boolean;
}

export function addRunCommand(program: Command, context: CommandContext): void {
  const command = addResultOptions(scriptCommand(program, 'run'))
    .description("run a script's INSERTs, and print its result")
    .option('--print <name>', 'print this table or view, and not the last SELECT')
    .addOption(new Option('--mode <mode>', 'by default batch if every source is bounded').choices(['batch', 'stream']))
    .addOption(skipRecordOption())
    .addOption(
      new Option(
        '--log-format <format>',
        'for a run with no end, by default text on a terminal, and else json',
      ).choices(LOG_FORMATS),
    )
    .option('--state <dir>', 'keep positions and state here, and go on from them')
    .option('--rebuild <table>', 'with --state: read this versioned table again', addTable)
    .option('--drain', 'with --state: no more input will come, so make the provisional rows final')
    .option('--keep-past', 'with --state: let a backdated version or a late row leave earlier rows as they are');
  addListenOptions(command).action(async (path: string, flags: RunFlags) => {
    context.log.format = flags.logFormat;
    context.exitCode = await whileListening(flags, context, async (start) =>
      runScript(await loadScript(path, flags), path, flags, context, start),
    );
  });
}

export function skipRecordOption(): Option {
  return new Option(
    '--skip-record <place>',
    'pass over the record at TOPIC:PARTITION:OFFSET or FILE:LINE if it fails',
  ).argParser((address, earlier?: string[]) => [...(earlier ?? []), address]);
}

/** The flags of every command that runs a script. */
export function addResultOptions(command: Command): Command {
  return command
    .addOption(
      new Option('--output-format <format>', 'by default a table on a terminal, and else JSON Lines').choices(
        OUTPUT_FORMATS,
      ),
    )
    .option('--numbers-as-strings', 'in printed JSON, quote integers and decimals, for readers that would round them')
    .option('--threads <count>', 'by default one for each core', parseThreads)
    .option('--stats <file>', 'write the account of all rows as JSON')
    .option('--rejects <file>', 'set rows that cannot be read or computed aside here, and go on')
    .option('--fail-on <conditions>', 'exit with 3 if rows were unmatched, late or rejected', parseFailConditions);
}

function parseThreads(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= THREADS_MAX) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${THREADS_MAX}.`);
}

function addTable(table: string, earlier: readonly string[] = []): string[] {
  return [...earlier, table];
}

/** Gives the exit code. `path` is the script's, if it is in a file. */
export async function runScript(
  catalog: Catalog,
  path: string | undefined,
  flags: RunFlags,
  { stdout, stderr, log }: Omit<CommandContext, 'exitCode'>,
  start: StartJob,
): Promise<number> {
  const { mode, threads, rejects, state, rebuild } = flags;
  const progress = new Progress(stderr);
  const format = flags.outputFormat ?? (stdout.isTTY ? 'table' : 'json');
  const printTo = printer(stdout, format, () => progress.end(), flags.numbersAsStrings);
  const unbound = catalog.unboundTables();
  const plan = catalog.plan({
    print: flags.print,
    printTo,
    durable: state !== undefined,
    keepsDimensionColumns: flags.listen !== undefined,
    setsRowsAside: rejects !== undefined,
  });
  checkReportPaths(path, plan, flags);
  log.fitTo(plan);
  const say = (level: Level, message: string): void => {
    progress.clear();
    log.write(level, message);
  };

  const read = allNodes(plan.sinks.map(({ input }) => input)).filter((node) => node.kind === 'scan');
  for (const table of unbound.filter((name) => read.some((scan) => scan.table === name))) {
    say('warn', `${table} has no rows, as it is bound to nothing; add --input ${table}=FILE`);
  }

  const replaced = new Replaced();
  const options: CommandOptions = {
    mode,
    threads,
    rejects,
    state,
    rebuild,
    drain: flags.drain,
    keepPast: flags.keepPast,
    skipRecords: flags.skipRecord,
    onNotice: (message) => say('info', message),
    onWarning: (message) => say('warn', message),
    [COMMAND]: { script: path, stats: flags.stats, onReplaced: (...what) => replaced.add(...what) },
  };
  const job = await start(plan, options);
  const signals = stopOnSignal(job);
  progress.follow(job);
  try {
    await job.done;
  } finally {
    signals.release();
    progress.end();
    if (flags.stats !== undefined) writeStats(flags.stats, job.stats());
  }

  const stats = job.stats();
  say('info', summaryOf(stats, rejects, replaced.lines()));
  if (signals.exitCode !== undefined) {
    const isCutShort = plan.sinks.every(({ input }) => isBounded(input));
    if (isCutShort) say('info', 'stopped before the end of the input');
    if (state !== undefined) say('info', `the state is committed in ${state}; run the same command to go on`);
    if (isCutShort) return signals.exitCode;
  }
  const failed = failedConditions(stats, flags.failOn ?? []);
  for (const failure of failed) say('error', failure);
  return failed.length > 0 ? ExitCode.failOn : ExitCode.done;
}
