import type { Command } from 'commander';
import { Outlet } from '../../connectors/outlet.js';
import type { Erasure } from '../../inspect/erase/erasure.js';
import { counted } from '../../runtime/words.js';
import type { CommandContext } from '../command-context.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { ExitCode, writeLine } from '../terminal.js';

interface EraseFlags extends ScriptFlags {
  readonly dimension: string;
  readonly key: string;
  readonly state?: string;
  readonly print?: string;
}

export function addEraseCommand(program: Command, context: CommandContext): void {
  const { stdout, stderr } = context;
  scriptCommand(program, 'erase')
    .description("remove a key of a versioned table from a stopped pipeline's state")
    .requiredOption('--dimension <name>', 'the versioned table')
    .requiredOption('--key <key>', 'the key; one of several parts is a JSON array')
    .option('--state <dir>', 'the folder that the pipeline was run with')
    .option('--print <name>', 'the table or view that the pipeline was run to print')
    .action(async (path: string, flags: EraseFlags) => {
      const catalog = await loadScript(path, flags);
      const plan = catalog.plan({
        print: flags.print,
        printTo: () => new Outlet(),
        durable: flags.state !== undefined,
      });
      const { erase } = await import('../../inspect/erase/erase.js');
      const erasure = await erase(plan, { ...flags, warn: (message) => writeLine(stderr, `warning: ${message}`) });
      const list = (title: string, items: readonly string[]): string[] =>
        items.length === 0 ? [] : [title, ...items.map((item) => `  ${item}`)];
      const lines = [
        ...removalsOf(erasure, flags),
        ...list('Reached:', placesOf(erasure)),
        ...list('Not reached:', limitsOf(erasure, flags)),
      ];
      writeLine(stdout, lines.join('\n'));
      const { unreached } = erasure.tally;
      if (unreached.size === 0) return;
      const cure = 'To be rid of it, remove the key from the sources and start again with new state.';
      writeLine(stderr, [...list(`error: the key ${flags.key} may still be in:`, [...unreached]), cure].join('\n'));
      context.exitCode = ExitCode.failure;
    });
}

function removalsOf({ tally }: Erasure, { dimension, key }: EraseFlags): string[] {
  const lines = (counts: ReadonlyMap<string, number>, noun: string): string[] =>
    Array.from(counts, ([place, count]) => `Erased ${counted(count, noun)} of the key ${key} from ${place}.`);
  const none = `The state of ${dimension} has no version of the key ${key}.`;
  return [...(tally.versions.size > 0 ? lines(tally.versions, 'version') : [none]), ...lines(tally.rows, 'row')];
}

function placesOf({ folders, changelog, backend }: Erasure): string[] {
  return [
    ...folders.map((folder) => `the local state in ${folder}, written anew so that no free page keeps it`),
    ...(changelog === undefined ? [] : [`the changelog ${changelog}, with tombstones`]),
    ...backend.reached,
  ];
}

function limitsOf({ tally, changelog, backend }: Erasure, { dimension, state }: EraseFlags): string[] {
  const elsewhere = state === undefined ? 'state folders, as no --state was given' : 'state folders on other machines';
  const limits = [
    `the source topics or files of ${dimension}: a rebuild, a reset or a new version brings the key back`,
    'earlier output, rejected rows and backups',
    ...tally.unreached,
    changelog && "the changelog's older records until Kafka compacts it, and rows still in repartition topics",
    changelog && !backend.isShared && `${elsewhere}; run this command with each`,
    ...backend.unreached,
  ];
  return limits.filter((limit) => typeof limit === 'string');
}
