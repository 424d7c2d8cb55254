import type { Connector } from '../connectors/connector.js';
import type { PlanNode } from '../operators/node.js';
import type { KeptColumns } from '../operators/passes/pruning.js';
import { passed, project } from '../operators/project/node.js';
import type { Insert, Query } from '../sql/ast.js';
import type { Field } from '../types/data-type.js';
import { scriptError, type Span } from '../types/errors.js';
import type { Value } from '../types/value.js';
import { createBinder } from './bind/bind.js';
import type { Binder, Bound } from './bind/binder.js';
import { writtenTerms } from './bind/correlation.js';
import { bindInsert, partitionKeysOf, partitionValuesOf, writtenMetadataOf } from './bind/insert.js';
import { refuseEndlessRanks } from './bind/top-n.js';
import { unionOf } from './bind/union.js';
import { rowsForPrint, rowsForTable } from './bind/updating.js';
import { type Pending, type Table, tableNamed } from './catalog/definitions.js';
import { scalarsOf, type UserFunctions } from './catalog/functions.js';
import { aggregatesOf } from './catalog/user-aggregate.js';
import type { Variables } from './catalog/variables.js';
import { growthWarnings } from './growth.js';
import { flowsThroughLogs } from './logs.js';
import type { SinkNode } from './nodes.js';
import { connectorOf, type Plan } from './plan.js';
import { withCaptures } from './rewrite/captures.js';
import { combineWindows } from './rewrite/combine-windows.js';
import { forLaterRuns } from './rewrite/later-runs.js';
import { mergeProjections } from './rewrite/merge-projections.js';
import { normalized } from './rewrite/normalize.js';
import { offerFilters } from './rewrite/offer-filters.js';
import { pruneColumns } from './rewrite/prune.js';
import { shareDimensions } from './rewrite/share-dimensions.js';
import { shareProcessors } from './rewrite/share-processors.js';
import type { Settings } from './settings.js';
import { allNodes } from './tree.js';

/** Makes the sink of what is printed. */
export type PrintTo = (name: string, fields: readonly Field[], settings: Settings) => Connector;

export interface Work {
  readonly inserts: readonly Pending<Insert>[];
  readonly printed?: Pending<Query> & { readonly name: string; readonly to: PrintTo };
  readonly settings: Settings;
  readonly functions: UserFunctions;
  readonly variables: Variables;
  readonly kept: KeptColumns;
  /** Whether state outlasts the run. */
  readonly durable: boolean;
  /** Whether anything can read the tables in memory after this plan. */
  readonly keepsMemoryTables: boolean;
}

/** The `INSERT`s into one table. */
interface Target {
  readonly table: Table;
  readonly span: Span | undefined;
  readonly inputs: PlanNode[];
  readonly overwrites: boolean;
  readonly partitions: ReadonlyMap<string, Value>[];
}

/** Binds what a run does, and rewrites it for the runtime. */
export function assemblePlan(work: Work): Plan {
  const { settings, printed } = work;
  const binder = createBinder([], settings, work.functions);
  const connectors = binder.connectors.byId;
  const targets = bindTargets(work.inserts, binder);
  const printSinks = printed ? [printSink(printed, binder)] : [];
  const roots = [...targets.flatMap(({ inputs }) => inputs), ...printSinks.map(({ input }) => input)];
  const scans = allNodes(roots).filter((node) => node.kind === 'scan');

  for (const [index, { table, span }] of targets.entries()) {
    for (const scan of scans) {
      const path = table.connector.overwrites?.(connectorOf(scan, { connectors }));
      if (path === undefined) continue;
      throw scriptError(
        `${table.name} would overwrite ${path}, which this run reads as ${scan.table}; write to another path`,
        span,
      );
    }
    for (const { table: earlier } of targets.slice(0, index)) {
      const path = table.connector.overwrites?.(earlier.connector);
      if (path === undefined) continue;
      throw scriptError(`${earlier.name} and ${table.name} both write ${path}; give each a path of its own`, span);
    }
  }

  // Whatever reads a table in memory has its INSERTs written out, so they need not run a second time to fill it.
  const isSpent = ({ append, connector }: Table): boolean =>
    append !== undefined &&
    !work.keepsMemoryTables &&
    scans.some((scan) => connectorOf(scan, { connectors }) === connector);
  const sinks = [
    ...targets.filter(({ table }) => !isSpent(table)).map((target) => tableSink(target, binder)),
    ...printSinks,
  ].map((sink) => ({ ...sink, input: normalized(withCaptures(sink.input, binder), binder) }));
  refuseEndlessRanks(sinks.map(({ input }) => input));
  // An application's state outlives each process, and all its instances must plan alike whatever their flags.
  const isApplication = flowsThroughLogs({ sinks });
  const kept = isApplication ? { ofDimensions: true, ofEvents: true } : work.kept;
  const resumable =
    work.durable && !isApplication
      ? sinks.map((sink) => ({ ...sink, input: forLaterRuns(sink.input, binder) }))
      : sinks;
  const pruned = pruneColumns(shareDimensions(resumable), binder, kept);
  return {
    sinks: combineWindows(shareProcessors(offerFilters(mergeProjections(pruned))), binder.columns),
    settings,
    connectors,
    functions: scalarsOf(work.functions, settings.timeZone),
    aggregates: aggregatesOf(work.functions, settings.timeZone),
    processors: binder.processors,
    conditionVariables: work.variables.within(
      [...binder.conditions].flatMap(writtenTerms).flatMap(({ span }) => span ?? []),
    ),
    warnings: [...new Set([...binder.warnings, ...growthWarnings(pruned)])],
  };
}

export function fieldsOf({ columns }: Bound): Field[] {
  return columns.map(({ name, type }) => ({ name, type }));
}

function bindTargets(inserts: readonly Pending<Insert>[], binder: Binder): Target[] {
  const targets = new Map<unknown, Target>();
  for (const { statement, definitions } of inserts) {
    const table = tableNamed(statement.table, definitions);
    const {
      overwrite: overwrites = false,
      table: { span },
    } = statement;
    const target = targets.get(table.connector) ?? { table, span, inputs: [], overwrites, partitions: [] };
    if (overwrites !== target.overwrites && partitionKeysOf(table).length > 0) {
      throw scriptError(
        `the rows of all INSERTs into ${table.name} are written together, so its partitions cannot be overwritten for some only; write INTO in all, or OVERWRITE in all`,
        span,
      );
    }
    targets.set(table.connector, { ...target, overwrites: overwrites || target.overwrites });
    target.partitions.push(partitionValuesOf(statement, table, binder.at(definitions)));
    target.inputs.push(bindInsert(statement, table, binder.at(definitions)));
  }
  return [...targets.values()];
}

function tableSink({ table, inputs, span, ...terms }: Target, binder: Binder): SinkNode {
  const { name } = table;
  const connector = binder.connectors.refOf(table.connector);
  const input = rowsForTable(unionOf(inputs, binder), table, binder, span);
  return { kind: 'sink', name, input, connector, metadata: writtenMetadataOf(table), ...terms };
}

function printSink({ name, statement, definitions, to }: NonNullable<Work['printed']>, binder: Binder): SinkNode {
  const bound = binder.at(definitions).query(statement);
  const rows = project(bound.node, bound.columns.map(passed));
  const plain = to(name, fieldsOf(bound), binder.settings);
  const input = plain.capabilities.updating ? rows : rowsForPrint(rows, binder);
  const isLabelled = input.output.length > rows.output.length;
  const connector = isLabelled ? to(name, fieldsOf({ node: input, columns: input.output }), binder.settings) : plain;
  return { kind: 'sink', name, isPrinted: true, input, connector: binder.connectors.refOf(connector), metadata: [] };
}
