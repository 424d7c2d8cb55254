import { createRequire } from 'node:module';
import { Command, CommanderError } from 'commander';
import { AsofError } from '../types/errors.js';
import type { CommandContext } from './command-context.js';
import { addBackendSchemaCommands } from './commands/backend-schema.js';
import { addDrainCommand } from './commands/drain.js';
import { addEraseCommand } from './commands/erase.js';
import { addCheckCommand } from './commands/check.js';
import { addExplainCommand } from './commands/explain.js';
import { addJoinCommand } from './commands/join.js';
import { addResetCommand } from './commands/reset.js';
import { addRunCommand } from './commands/run.js';
import { addWhyCommand } from './commands/why.js';
import { addSchemaCommand } from './commands/schema.js';
import { Log } from './log.js';
import { ExitCode, type Terminal } from './terminal.js';

/** Runs the command with these arguments, and gives its exit code. */
export async function runProgram(args: readonly string[], { stdout, stderr }: Terminal): Promise<number> {
  const context: CommandContext = { stdout, stderr, log: new Log(stderr), exitCode: ExitCode.done };
  const { version, description } = createRequire(import.meta.url)('asof/package.json') as Record<string, string>;
  const program = new Command('asof')
    .description(description)
    .version(version)
    .exitOverride()
    .showHelpAfterError('(add --help for the options)')
    .configureOutput({ writeOut: (text) => stdout.write(text), writeErr: (text) => stderr.write(text) });
  addRunCommand(program, context);
  addJoinCommand(program, context);
  addSchemaCommand(program, context);
  addExplainCommand(program, context);
  addWhyCommand(program, context);
  addCheckCommand(program, context);
  addDrainCommand(program, context);
  addResetCommand(program, context);
  addEraseCommand(program, context);
  addBackendSchemaCommands(program, context);
  try {
    await program.parseAsync(args, { from: 'user' });
    return context.exitCode;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode === 0 ? ExitCode.done : ExitCode.mistake;
    if (error instanceof AsofError) {
      context.log.write('error', error.message);
      return error.code === 'script' ? ExitCode.mistake : ExitCode.failure;
    }
    context.log.write(
      'error',
      `asof met a fault of its own:\n${(error instanceof Error && error.stack) || String(error)}`,
    );
    return ExitCode.failure;
  }
}
