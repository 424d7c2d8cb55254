import type { Command } from 'commander';
import type { CommandContext } from '../command-context.js';
import { addReadingOptions, type ReadingFlags, rethrowInTermsOfFlags } from '../generate/flags.js';
import { printSql } from '../generate/sql-text.js';
import { writeLine } from '../terminal.js';

export function addSchemaCommand(program: Command, { stdout, stderr }: CommandContext): void {
  const command = program
    .command('schema')
    .description('print a CREATE TABLE that reads a file')
    .argument('<file>', 'a file, a folder or a glob')
    .option('--no-header', 'the first row is data');
  addReadingOptions(command).action(async (path: string, flags: ReadingFlags & { readonly header: boolean }) => {
    const { createTableSql, inferTable, tableNameOf } = await import('../generate/file-table.js');
    const warn = (message: string): void => writeLine(stderr, `warning: ${message}`);
    const table = await inferTable(path, flags, {
      name: tableNameOf(path),
      hasHeader: flags.header ? undefined : false,
    }).catch(rethrowInTermsOfFlags);
    table.warnings.forEach(warn);
    printSql(stdout, createTableSql(table));
  });
}
