import type { Command } from 'commander';
import { schemaScript } from '../../backends/cassandra/schema.js';
import { loadScript, type ScriptFlags, scriptCommand } from '../script.js';
import { type CommandContext, writeLine } from '../terminal.js';

export function addCassandraSchemaCommand(program: Command, { stdout }: CommandContext): void {
  scriptCommand(program, 'cassandra-schema')
    .description("print the keyspace and tables that a script's state needs in Cassandra")
    .action(async (path: string, flags: ScriptFlags) => {
      writeLine(stdout, schemaScript((await loadScript(path, flags)).settings.cassandra));
    });
}
