import { Writable } from 'node:stream';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { startJob } from '../../deploy/start-job.js';
import { parseDuration } from '../../types/options.js';
import { timeZoneNamed } from '../../types/time-zone.js';
import type { Time } from '../../types/value.js';
import type { CommandContext } from '../command-context.js';
import { addReadingOptions, inTermsOfFlags, rethrowInTermsOfFlags } from '../generate/flags.js';
import type { JoinRequest, NamePair } from '../generate/join-script.js';
import { printSql } from '../generate/sql-text.js';
import { checkScript } from '../script.js';
import { writeLine } from '../terminal.js';
import { addResultOptions, type RunFlags, runScript } from './run.js';

type JoinFlags = JoinRequest & RunFlags & { readonly printSql?: boolean };

export function addJoinCommand(program: Command, context: CommandContext): void {
  const command = program
    .command('join')
    .description('give each event the version that was valid at its time, with no script')
    .argument('<events>', 'a file, a folder or a glob')
    .argument('<versions>', 'the same, with the reference data')
    .option('--on <columns>', 'the key, as NAME or LEFT=RIGHT; several with commas', addKeys)
    .addOption(new Option('--no-key', 'the versions have no key, though the files share a column').conflicts('on'))
    .requiredOption('--time <column>', "the event's time and the version's start, as NAME or LEFT=RIGHT", parseTime)
    .option('--until <column>', "the version's end; by default valid_to for valid_from, and the like")
    .option('--no-until', 'a version lasts until the next, whatever its columns are called')
    .option('--left', 'keep the events that have no version')
    .option('--within <duration>', 'no match if the version is older than this, such as 1h', parseWithin)
    .option('--or-earliest', 'an event before the first version matches that version')
    .option('--time-zone <zone>', 'of times without an offset, beside times that have one', checkZone)
    .option('--print-sql', 'print the script in place of its rows');
  addResultOptions(addReadingOptions(command)).action(async (events: string, versions: string, flags: JoinFlags) => {
    context.exitCode = await runJoin([events, versions], flags, context).catch(rethrowInTermsOfFlags);
  });
}

async function runJoin(paths: NamePair, flags: JoinFlags, { stdout, stderr, log }: CommandContext): Promise<number> {
  const { joinScript } = await import('../generate/join-script.js');
  const { text, notes } = await joinScript(paths, flags, (line) => writeLine(stderr, line));
  if (flags.printSql) printSql(stdout, text);
  const catalog = await checkScript({ name: 'the join', text, isGenerated: true }, process.cwd());
  const rows = flags.printSql ? new Writable({ write: (_chunk, _encoding, done) => done() }) : stdout;
  try {
    return await runScript(catalog, undefined, flags, { stdout: rows, stderr, log }, async (plan, options) =>
      startJob(plan, { ...options, onWarning: (message) => options.onWarning?.(inTermsOfFlags(message)) }),
    );
  } finally {
    for (const note of notes) writeLine(stderr, note);
  }
}

function parsePair(text: string): NamePair {
  const names = text.split('=').map((name) => name.trim());
  if (names.length > 2 || names.includes('')) throw new InvalidArgumentError('Write it as NAME or LEFT=RIGHT.');
  return [names[0], names[1] ?? names[0]];
}

function addKeys(text: string, earlier: readonly NamePair[] = []): NamePair[] {
  return [...earlier, ...text.split(',').map(parsePair)];
}

function parseTime(text: string, earlier?: NamePair): NamePair {
  if (earlier !== undefined) throw new InvalidArgumentError('Give it once, as NAME or LEFT=RIGHT.');
  return parsePair(text);
}

function parseWithin(text: string): Time {
  const within = /[a-z]/i.test(text) ? parseDuration(text) : undefined;
  if (within !== undefined) return within;
  throw new InvalidArgumentError('Give a number and a unit, such as 50us, 500ms, 30s, 15min, 1h or 7d.');
}

function checkZone(name: string): string {
  if (timeZoneNamed(name) !== undefined) return name;
  throw new InvalidArgumentError('Name one such as Europe/Berlin, or give an offset such as +01:00.');
}
