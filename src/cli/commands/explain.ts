import type { Command } from 'commander';
import { Outlet } from '../../connectors/outlet.js';
import { explainApplication } from '../../deploy/kafka/explain.js';
import { explainPlan } from '../../plan/explain.js';
import type { CommandContext } from '../command-context.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { writeLine } from '../terminal.js';

export function addExplainCommand(program: Command, context: CommandContext): void {
  scriptCommand(program, 'explain')
    .description('print the plan of a script, without running it')
    .option('--print <name>', 'plan this table or view as the printed result')
    .action(async (path: string, flags: ScriptFlags & { readonly print?: string }) => {
      const catalog = await loadScript(path, flags);
      const plan = catalog.plan({ print: flags.print, printTo: () => new Outlet() });
      writeLine(context.stdout, explainPlan(plan, explainApplication(plan)));
    });
}
