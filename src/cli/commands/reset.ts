import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { type Application, applicationOf } from '../../deploy/kafka/application.js';
import type { Removable } from '../../backends/provider.js';
import { providerOf } from '../../backends/registry.js';
import type { Remains } from '../../deploy/kafka/reset.js';
import { runNameOf } from '../../runtime/run-name.js';
import { scriptError } from '../../types/errors.js';
import type { CommandContext } from '../command-context.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { ExitCode, writeLine } from '../terminal.js';

interface ResetFlags extends ScriptFlags {
  readonly state?: string;
  readonly yes?: boolean;
}

export function addResetCommand(program: Command, context: CommandContext): void {
  scriptCommand(program, 'reset')
    .description('remove what a stopped application keeps in Kafka, Cassandra and its state folder')
    .option('--state <dir>', "remove the application's state from this folder too")
    .option('-y, --yes', 'do not ask')
    .action(async (path: string, flags: ResetFlags) => {
      context.exitCode = await reset(path, flags, context);
    });
}

async function reset(path: string, flags: ResetFlags, context: CommandContext): Promise<number> {
  const plan = (await loadScript(path, flags)).plan();
  const application = applicationOf(plan);
  // An application's folder holds only copies of its tasks, which its own reset removes.
  const dir = application === undefined ? flags.state : undefined;
  const provider = await providerOf(plan.settings, { name: application?.id, dir });
  try {
    const stored = await provider.reset?.();
    const id = application?.id ?? (stored && runNameOf(plan.settings, dir));
    if (id !== undefined) return await remove({ id, application, stored }, flags, context);
    const cure = 'a run in one process keeps everything in its --state folder, so remove that';
    throw scriptError(`${path} is no Kafka application, which follows topics and writes only to topics; ${cure}`);
  } finally {
    await provider.close();
  }
}

interface Subject {
  readonly id: string;
  readonly application: Application | undefined;
  readonly stored?: Removable;
}

async function remove(
  { id, application, stored }: Subject,
  flags: ResetFlags,
  { stdout, stderr }: CommandContext,
): Promise<number> {
  const confirm = async (onKafka: readonly string[]): Promise<boolean> => {
    const items = [...onKafka, ...(stored?.items ?? [])].map((item) => `  ${item}`);
    const note = `Source and output ${application ? 'topics' : 'tables'} stay, so the next run writes its rows again.`;
    writeLine(stdout, [`Resetting ${id} removes:`, ...items, note].join('\n'));
    if (flags.yes) return true;
    stderr.write('Remove them? [y/N] ');
    return /^y(es)?$/i.test((await firstLine()).trim());
  };
  let outcome: 'reset' | 'declined' | 'nothing' = 'nothing';
  if (application !== undefined) {
    const { resetApplication } = await import('../../deploy/kafka/reset.js');
    outcome = await resetApplication(application, {
      state: flags.state,
      stored,
      warn: (message) => writeLine(stderr, `warning: ${message}`),
      confirm: (remains) => confirm(itemsOf(application, remains)),
    });
  } else if (stored?.items.length) {
    outcome = (await confirm([])) ? 'reset' : 'declined';
    if (outcome === 'reset') await stored.remove();
  }
  if (outcome === 'declined') writeLine(stderr, '\nNothing was removed. To reset without being asked, add --yes.');
  else writeLine(stdout, outcome === 'reset' ? `${id} is reset.` : `${id} has nothing to remove.`);
  return outcome === 'declined' ? ExitCode.failure : ExitCode.done;
}

function itemsOf({ groupId }: Application, { offsetsOf, topics, folders }: Remains): string[] {
  return [
    ...(offsetsOf.length > 0 ? [`the group ${groupId}, with its offsets of ${offsetsOf.join(', ')}`] : []),
    ...topics.map((topic) => `the topic ${topic}`),
    ...folders.map((folder) => `the folder ${folder}`),
  ];
}

async function firstLine(): Promise<string> {
  const lines = createInterface({ input: process.stdin });
  try {
    for await (const line of lines) return line;
    return '';
  } finally {
    lines.close();
  }
}
