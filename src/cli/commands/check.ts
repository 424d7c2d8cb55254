import { type Command, InvalidArgumentError, Option } from 'commander';
import { Outlet } from '../../connectors/outlet.js';
import type { Mode } from '../../plan/settings.js';
import type { Report } from '../../inspect/check/check.js';
import { FINDING_KINDS, type FindingKind } from '../../inspect/check/findings.js';
import type { Profile } from '../../inspect/check/profile.js';
import { modeOf } from '../../deploy/start-job.js';
import { counted, formatCount, spellDuration } from '../../runtime/words.js';
import type { CommandContext } from '../command-context.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { ExitCode, harmless, writeLine } from '../terminal.js';

interface CheckFlags extends ScriptFlags {
  readonly outputFormat?: 'text' | 'json';
  readonly print?: string;
  readonly mode?: Mode;
  readonly state?: string;
  readonly failOn?: readonly FindingKind[];
}

export function addCheckCommand(program: Command, context: CommandContext): void {
  scriptCommand(program, 'check')
    .description("try a script's connections and its stored state, and profile its inputs, writing nothing")
    .addOption(new Option('--output-format <format>', 'by default text').choices(['text', 'json']))
    .option('--print <name>', 'check this table or view, and not the last SELECT')
    .addOption(new Option('--mode <mode>', 'check for a run in this mode').choices(['batch', 'stream']))
    .option('--state <dir>', 'also check that the script fits the state in this folder')
    .option('--fail-on <kinds>', 'exit with 3 on findings of these kinds, or on `any`', parseKinds)
    .action(async (path: string, flags: CheckFlags) => {
      const catalog = await loadScript(path, flags);
      const plan = catalog.plan({
        print: flags.print,
        printTo: () => new Outlet(),
        durable: flags.state !== undefined,
      });
      const { checkPlan } = await import('../../inspect/check/check.js');
      const report = await checkPlan(plan, modeOf(plan, flags.mode), flags.state);
      const lines = flags.outputFormat === 'json' ? [JSON.stringify(report)] : linesOf(report);
      for (const line of lines) writeLine(context.stdout, harmless(line));
      const fails = findingsIn(report).some(({ kind }) => flags.failOn?.includes(kind));
      context.exitCode = report.ok ? (fails ? ExitCode.failOn : ExitCode.done) : ExitCode.failure;
    });
}

function parseKinds(text: string, earlier: readonly FindingKind[] = []): FindingKind[] {
  const named = text.split(',').flatMap((name) => {
    const kinds = FINDING_KINDS.filter((kind) => name.trim() === 'any' || name.trim() === kind);
    if (kinds.length === 0) throw new InvalidArgumentError(`Give any, or some of ${FINDING_KINDS.join(',')}.`);
    return kinds;
  });
  return [...earlier, ...named];
}

function findingsIn({ dimensions, events }: Report): Profile['findings'] {
  return [...dimensions, ...events].flatMap(({ findings }) => findings);
}

function linesOf(report: Report): string[] {
  const { connections, dimensions, events, warnings } = report;
  const width = Math.max(0, ...connections.map(({ name }) => name.length));
  const errors = [...connections, ...dimensions, ...events].filter(({ error }) => error !== null).length;
  return [
    ...connections.flatMap(({ name, role, description, error }) => [
      `${error === null ? 'ok    ' : 'FAILED'} ${role.padEnd(6)} ${name.padEnd(width)}  ${description}`,
      ...errorLines(error),
    ]),
    ...dimensions.flatMap((profile) => profileLines('dimension', profile)),
    ...events.flatMap((profile) => profileLines('events', profile)),
    '',
    ...warnings.map((warning) => `warning: ${warning}`),
    `the script is valid, in ${report.mode} mode; ${counted(errors, 'error')}, ${counted(findingsIn(report).length, 'finding')}`,
  ];
}

function errorLines(error: string | null): string[] {
  return error === null ? [] : `error: ${error}`.split('\n').map((line) => `  ${line}`);
}

function profileLines(role: string, { table, rows, keys, isWhole, disorder, findings, error }: Profile): string[] {
  const size = `${isWhole ? '' : 'the first '}${counted(rows, 'row')}${keys === undefined ? '' : `, ${counted(keys, 'key')}`}`;
  return [
    '',
    `${role} ${table}: ${size}`,
    ...(disorder === null ? [] : [`  ${disorderLine(disorder)}`]),
    ...findings.flatMap(({ kind, count, what, examples, cure }) => [
      `  ${kind}: ${formatCount(count)} ${what}`,
      ...examples.map((example) => `      ${example}`),
      `    ${cure}`,
    ]),
    ...errorLines(error),
  ];
}

function disorderLine({ foundMs, declaredMs }: NonNullable<Profile['disorder']>): string {
  const found = foundMs === 0 ? 'in order of time' : `out of order by up to ${spellDuration(foundMs)}`;
  return `${found}; ${declaredMs === null ? 'no delay is declared' : `the declared delay is ${spellDuration(declaredMs)}`}`;
}
