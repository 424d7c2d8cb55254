import type { Command } from 'commander';
import { BACKENDS } from '../../backends/registry.js';
import type { CommandContext } from '../command-context.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { writeLine } from '../terminal.js';

/** Adds `NAME-schema` for each back end that has one. */
export function addBackendSchemaCommands(program: Command, { stdout }: CommandContext): void {
  for (const { name, schema } of BACKENDS) {
    if (schema === undefined) continue;
    scriptCommand(program, `${name}-schema`)
      .description(schema.description)
      .action(async (path: string, flags: ScriptFlags) => {
        const { settings } = await loadScript(path, flags);
        writeLine(stdout, await schema.script(settings.backend.own[name]));
      });
  }
}
