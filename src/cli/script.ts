import { createReadStream } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { BACKENDS } from '../backends/registry.js';
import { Catalog } from '../plan/catalog.js';
import { SCRIPT_LENGTH_MAX } from '../sql/limits.js';
import { parseScript } from '../sql/parse.js';
import { messageOf, type SourceText, scriptError } from '../types/errors.js';

export interface ScriptFlags {
  readonly input?: ReadonlyMap<string, string>;
  readonly var?: ReadonlyMap<string, string>;
}

/** A command that takes a script, with the flags that bind it. */
export function scriptCommand(program: Command, name: string): Command {
  return program
    .command(name)
    .argument('<script>', 'a file of SQL statements')
    .option(
      '--input <table=path>',
      'bind a table to a file, whose extension gives the format',
      assignment('TABLE=PATH'),
    )
    .option('--var <name=value>', "the value of ${NAME} in the script's strings and options", assignment('NAME=VALUE'));
}

export function assignment(
  shape: string,
): (text: string, earlier?: ReadonlyMap<string, string>) => Map<string, string> {
  return (text, earlier) => {
    const at = text.indexOf('=');
    if (at < 1) throw new InvalidArgumentError(`Write it as ${shape}.`);
    const name = text.slice(0, at);
    if (earlier?.has(name)) throw scriptError(`\`${name}\` is given twice as ${shape}; keep one`);
    return new Map(earlier).set(name, text.slice(at + 1));
  };
}

/** Reads a script and checks its statements. Nothing runs yet. */
export async function loadScript(path: string, flags: ScriptFlags): Promise<Catalog> {
  return checkScript({ name: path, text: decode(await readBounded(path), path) }, dirname(resolve(path)), flags);
}

export async function checkScript(source: SourceText, baseDir: string, flags: ScriptFlags = {}): Promise<Catalog> {
  const catalog = new Catalog({
    baseDir,
    backends: BACKENDS,
    variables: flags.var,
    inputs: flags.input,
    singleRun: true,
  });
  const statements = parseScript(source, catalog.variables.fill);
  if (statements.length === 0) throw scriptError(`${source.name} holds no statement`);
  await catalog.modules.preload(statements);
  for (const statement of statements) catalog.apply(statement);
  catalog.variables.refuseUnused();
  return catalog;
}

const READ_FAULTS = new Map([
  ['ENOENT', 'there is no such file'],
  ['EISDIR', 'it is a folder; name a .sql file'],
  ['EACCES', 'permission is denied'],
]);

/** Stops early on a file far over the limit, such as data passed by mistake; the parser then refuses it. */
async function readBounded(path: string): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
      chunks.push(chunk);
      size += chunk.length;
      if (size > 4 * SCRIPT_LENGTH_MAX) break;
    }
  } catch (error) {
    const cause = READ_FAULTS.get((error as NodeJS.ErrnoException).code ?? '') ?? messageOf(error);
    throw scriptError(`cannot read the script ${path}: ${cause}`);
  }
  return Buffer.concat(chunks);
}

/** UTF-8, or UTF-16 with a byte order mark, as some Windows tools save. */
function decode(bytes: Buffer, path: string): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes, { stream: bytes.length > 4 * SCRIPT_LENGTH_MAX });
  } catch {
    const text = new TextDecoder(encoding).decode(bytes);
    const start = text.indexOf('\uFFFD');
    throw scriptError('this is not UTF-8 text; save the script as UTF-8', {
      source: { name: path, text },
      start,
      end: start + 1,
    });
  }
}
