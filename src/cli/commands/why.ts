import { type Command, Option } from 'commander';
import { Outlet } from '../../connectors/outlet.js';
import type { Mode } from '../../plan/settings.js';
import { patiently } from '../../inspect/queries/queries.js';
import { modeOf } from '../../deploy/start-job.js';
import type { Answer, Question } from '../../inspect/why/answer.js';
import { askPipeline } from '../ask-pipeline.js';
import type { CommandContext } from '../command-context.js';
import { assignment, loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { harmless, writeLine } from '../terminal.js';

interface WhyFlags extends ScriptFlags, Omit<Question, 'limit'> {
  readonly outputFormat?: 'text' | 'json';
  readonly print?: string;
  readonly mode?: Mode;
  readonly state?: string | true;
  readonly url?: string;
}

/** How long a run may take to read its table, or to commit it. */
const PATIENCE_MS = 10_000;
const SCANNED_KEYS_MAX = 2_000_000;

export function addWhyCommand(program: Command, { stdout, stderr }: CommandContext): void {
  scriptCommand(program, 'why')
    .description("say which version the script's join gives an event, or why none")
    .requiredOption('--dimension <name>', 'the table that is joined, or the alias of a join')
    .option('--key <key>', "the event's key; a JSON array if it has several parts")
    .option('--at <time>', "the event's time")
    .option('--event <column=value>', 'a value of the event that the condition reads', assignment('COLUMN=VALUE'))
    .option('--alias <alias>', 'choose among several joins of the table')
    .addOption(new Option('--output-format <format>', 'by default text').choices(['text', 'json']))
    .option('--print <name>', 'look for the join in this view, and not in the last SELECT')
    .addOption(new Option('--mode <mode>', 'read the table as a run in this mode does').choices(['batch', 'stream']))
    .addOption(new Option('--state [dir]', 'ask this state folder, or Cassandra, and read no input').conflicts('url'))
    .option('--url <address>', 'ask the pipeline that listens here, with the token in ASOF_TOKEN')
    .action(async (path: string, flags: WhyFlags) => {
      const warn = (message: string): void => writeLine(stderr, `warning: ${harmless(message)}`);
      const { result, explanation } = await answer(path, flags, warn);
      const { title, rule, timeline, verdict, advice, warnings } = explanation;
      const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);
      const lines = [title, rule, '', ...indented(timeline), '', verdict, ...indented(advice)];
      // In JSON, what `harmless` spells out stands only in strings, where it means the same.
      for (const line of flags.outputFormat === 'json' ? [result] : lines) writeLine(stdout, harmless(line));
      warnings.forEach(warn);
    });
}

async function answer(path: string, flags: WhyFlags, warn: (message: string) => void): Promise<Answer> {
  const { dimension, alias, key, at, event, state, url } = flags;
  const limit = flags.outputFormat === 'json' ? Number.MAX_SAFE_INTEGER : 0;
  const question: Question = { dimension, alias, key, at, event, limit };
  // The pipeline applies its own join, so the script's variables and files need not be at hand here.
  if (url !== undefined) return patiently(() => askPipeline(url, question), PATIENCE_MS);

  const catalog = await loadScript(path, flags);
  const plan = catalog.plan({ print: flags.print, printTo: () => new Outlet() });
  const mode = modeOf(plan, flags.mode);
  const [{ askWhy }, { readDimensionFor }, { openStateOf }] = await Promise.all([
    import('../../inspect/why/ask.js'),
    import('../../inspect/why/from-sources.js'),
    import('../../inspect/why/from-state.js'),
  ]);
  const { plan: asked, source } =
    state === undefined
      ? await readDimensionFor(plan, question, mode, warn)
      : { plan: plan.forQueries?.() ?? plan, source: await openStateOf(plan, state === true ? undefined : state) };
  try {
    return await patiently(
      () => askWhy(asked, source, question, { mode, scannedKeysMax: SCANNED_KEYS_MAX }),
      PATIENCE_MS,
    );
  } finally {
    await source.close();
  }
}
