import { resolve } from 'node:path';
import { followLinks } from '../connectors/local-disk.js';
import type { Identity, WriteOrigin } from '../connectors/output-request.js';
import { isVolatile } from '../expr/call.js';
import type { Expr } from '../expr/expression.js';
import type { ConnectorRef } from '../plan/connectors.js';
import type { SinkNode } from '../plan/nodes.js';
import type { Plan } from '../plan/plan.js';
import { allNodes, sourcesOf } from '../plan/tree.js';
import type { JobOptions } from './job-options.js';

/** The command that starts a run. A run without one is a program's. */
export interface Command {
  /** The script's path, if it is in a file. */
  readonly script?: string;
  /** The path of `--stats`. */
  readonly stats?: string;
  onReplaced(table: string, files: number, partitions: readonly string[]): void;
}

/** Not among the public options. */
export const COMMAND = Symbol('command');

export type CommandOptions = JobOptions & { readonly [COMMAND]?: Command };

/** Says which job and which call a sink's rows are from. */
export function originOf(sink: SinkNode, plan: Plan, options: CommandOptions): WriteOrigin {
  const command = options[COMMAND];
  const main = command ? command.script : process.argv.at(1);
  const script = main === undefined ? undefined : resolve(main);
  let uses: Map<string, string> | undefined;
  return {
    job: jobOf(sink, plan, script, command !== undefined),
    call: callOf(sink, plan),
    script,
    useOf: (path) => (uses ??= filesReadBy(plan, script)).get(path),
    reports: [command?.stats, options.rejects].flatMap((path) =>
      path === undefined ? [] : followLinks(resolve(path)),
    ),
  };
}

/** By their real paths, each with words for it. */
export function filesReadBy(plan: Plan, script: string | undefined): Map<string, string> {
  const uses = new Map<string, string>(script === undefined ? [] : [[followLinks(script), 'the script']]);
  for (const node of allNodes(plan.sinks.map(({ input }) => input))) {
    if (node.kind !== 'scan') continue;
    for (const path of plan.connectors.get(node.connector.id)?.localPaths?.('source') ?? [])
      uses.set(path, `a file of ${node.table}`);
  }
  return uses;
}

function jobOf(sink: SinkNode, { settings }: Plan, script: string | undefined, isCommand: boolean): Identity {
  if (settings.pipelineName !== undefined) return { text: `named ${settings.pipelineName}`, paths: [] };
  const paths = script === undefined ? [] : [script];
  // One program may do several things, so it is also known by what it reads.
  const tables = isCommand ? [] : [...new Set(sourcesOf(sink.input).map(({ table }) => table))].sort();
  return { text: JSON.stringify(tables), paths };
}

/** Undefined if the same plan may stand for other rows on purpose, as with CURRENT_DATE or rows that a program gives. */
function callOf(sink: SinkNode, { settings }: Plan): Identity | undefined {
  const isRepeatable = allNodes([sink.input]).every((node) =>
    node.kind === 'scan' ? node.connector.contents !== undefined : node.kind !== 'process',
  );
  if (!isRepeatable) return undefined;
  const paths: string[] = [];
  const volatile: Expr[] = [];
  const text = JSON.stringify([sink.input, settings.timeZone], (key, value: unknown) => {
    if (key === 'span' || key === 'filters') return undefined;
    if (typeof value === 'bigint') return String(value);
    if (isCall(value) && isVolatile(value)) volatile.push(value);
    const contents = key === 'connector' ? (value as ConnectorRef).contents : undefined;
    if (contents === undefined) return value;
    paths.push(contents.path);
    return contents.format;
  });
  return volatile.length > 0 ? undefined : { text, paths };
}

function isCall(value: unknown): value is Expr {
  return typeof value === 'object' && value !== null && 'kind' in value && value.kind === 'call' && 'args' in value;
}
