import { columnExpr, type Expr } from '../expr/expression.js';
import { unmarked } from '../expr/key-marks.js';
import { formatExpression } from '../expr/print.js';
import type { PlanColumn, PlanNode } from '../operators/node.js';
import { computedOf, isPassed, passed, project } from '../operators/project/node.js';
import type { DimensionNode, TemporalJoinNode } from '../operators/temporal-join/node.js';
import { type DataType, formatType } from '../types/data-type.js';
import { roughMsOf } from '../types/duration.js';
import { describeAggregate, describeChanges, describeWindow } from './explain/aggregates.js';
import { describeOver, describeRegularJoin, describeSort, describeTopN } from './explain/joins-and-order.js';
import { type Description, keepsOf } from './explain/words.js';
import { explainApplication } from './kafka/explain.js';
import { counted } from './names.js';
import type { Plan } from './plan.js';
import { allNodes, type ByKind, dispatch, inputsOf } from './tree.js';

interface Outline extends Partial<Description> {
  readonly title: string;
  readonly children?: readonly Outline[];
}

/** The plan as a tree for people. It shows no column ids, so equal queries print the same however they were written. */
export function explainPlan(plan: Plan): string {
  const { sinks, warnings } = plan;
  const printer = new Printer(sinks.map((sink) => sink.input));
  const trees = sinks.map(({ name, connector, input }) =>
    draw({
      title: `Sink ${name}: ${connector.description}`,
      details: [
        `columns: ${input.output.map((column) => `${formatExpression(columnExpr(column))} ${formatType(column.type)}`).join(', ')}`,
      ],
      // Shown even where the plan needs no step for it, since that depends on how the query was nested.
      children: [printer.outline(input.kind === 'project' ? input : project(input, input.output.map(passed)))],
    }).join('\n'),
  );
  const parts = [
    ...(trees.length > 0 ? trees : ['Nothing to run.']),
    ...explainApplication(plan),
    ...warnings.map((text) => `Warning: ${text}`),
  ];
  return `${parts.join('\n\n')}\n`;
}

/** What one node does, on one line. */
export function explainStep(node: PlanNode): string {
  return lineOf(node, new Printer([node]));
}

/** Equal for steps that can take up each other's state. Durable state holds it, so its wording is a stored format. */
export function stepSignature(node: PlanNode): string {
  const printer = new Printer([node]);
  const line = lineOf(node, printer);
  const [reads, gives] = [printer.typesShown, node.output.map(({ type }) => type)].map((types) =>
    types.map(formatType).join(', '),
  );
  return `${line}; reads ${reads}; gives ${gives}`;
}

function lineOf(node: PlanNode, printer: Printer): string {
  const { title, details = [] } = dispatch(DESCRIBE, node, printer);
  return [title, ...details].filter(Boolean).join('; ');
}

function draw({ title, details = [], children = [] }: Outline): string[] {
  const lines = [title];
  for (const detail of details) if (detail) lines.push(`${children.length > 0 ? '│' : ' '}  ${detail}`);
  for (const [index, child] of children.entries()) {
    const [first, rest] = index === children.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
    for (const [at, line] of draw(child).entries()) lines.push((at === 0 ? first : rest) + line);
  }
  return lines;
}

class Printer {
  /** Of each column that it has named so far. */
  readonly typesShown: DataType[] = [];
  /** A column goes by the name that it has where it is made, whatever aliases it has had since. */
  readonly #names = new Map<number, string>();
  readonly #shown = new Set<DimensionNode>();

  constructor(roots: readonly PlanNode[]) {
    for (const node of allNodes(roots)) {
      const inherited = new Set(inputsOf(node).flatMap((input) => input.output.map(({ id }) => id)));
      for (const { id, name } of node.output) if (!inherited.has(id)) this.#names.set(id, name);
      if (node.kind !== 'temporal-join') continue;
      for (const { column, fact } of node.facts) this.#names.set(column.id, `${fact}(${node.alias})`);
      for (const { column } of node.versionColumns) this.#names.set(column.id, `${node.alias}.${column.name}`);
    }
  }

  outline(node: PlanNode): Outline {
    const inputs = inputsOf(node).map((input) => this.outline(input));
    const own = dispatch(DESCRIBE, node, this);
    return { ...own, children: [...inputs, ...(own.children ?? [])] };
  }

  expr(expr: Expr): string {
    return formatExpression(expr, ({ id, name, type }) => {
      this.typesShown.push(type);
      return this.#names.get(id) ?? name;
    });
  }

  exprs(exprs: readonly Expr[]): string {
    return exprs.map((expr) => this.expr(expr)).join(', ') || 'none';
  }

  columns(columns: readonly PlanColumn[]): string {
    return this.exprs(columns.map(columnExpr));
  }

  duration(ms: number): string {
    return formatDuration(ms);
  }

  dimension(dimension: DimensionNode): Outline {
    const { table, store, keys, time, end, rules } = dimension;
    const title = `Versions of ${table}${store === table ? '' : `, in the store ${store}`}`;
    if (this.#shown.has(dimension)) return { title: `${title} (shared, as above)` };
    this.#shown.add(dimension);
    const details = [
      `key: ${this.exprs(keys)}`,
      time && (end ? `valid: from ${this.expr(time)} until ${this.expr(end)}` : `time: ${this.expr(time)}`),
      `stores: ${this.columns(dimension.stored)}`,
      `history: ${historyOf(dimension)}`,
      !rules.currentOnly && `in stream mode, events wait for: ${waitOf(dimension)}`,
    ];
    return { title, details, children: [this.outline(dimension.input)] };
  }
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

function formatDuration(ms: number): string {
  const [unit, size] = UNITS.find(([, each]) => ms >= each && ms % each === 0) ?? ['ms', 1];
  return `${ms / size} ${unit}`;
}

function historyOf({ rules: { currentOnly, retentionMs, versionsMax, keepsTies } }: DimensionNode): string {
  if (currentOnly) return 'none, only the current version';
  const parts = [retentionMs === Infinity ? 'forever' : formatDuration(retentionMs)];
  if (versionsMax < Infinity) parts.push(`at most ${versionsMax} versions of a key`);
  if (keepsTies) parts.push('with all rows of equal time');
  return parts.join(', ');
}

function waitOf({ rules: { watermark, waitsForWatermark, isReadFirst, delayMs } }: DimensionNode): string {
  if (isReadFirst) return 'its end';
  const endOfLog = `${delayMs > 0 ? `${formatDuration(delayMs)} and then ` : ''}the end of its log`;
  if (watermark === 'none') return endOfLog;
  const mark = watermark === 'declared' ? 'its watermark' : 'a later version';
  return waitsForWatermark ? mark : `${mark}, or ${endOfLog}`;
}

const NEAREST = { '>=': 'as of', '>': 'last before', '<=': 'first at or after', '<': 'first after' } as const;

function describeJoin(node: TemporalJoinNode, printer: Printer): Outline {
  const { rules, dimension, alias, time, condition } = node;
  const kind = rules.fallsBack ? 'ASOF join' : time ? 'Temporal join' : 'Lookup join';
  const within = rules.within !== Infinity ? `, within ${formatDuration(roughMsOf(rules.within))}` : '';
  return {
    title: `${kind} (${rules.type}) with ${dimension.table}${alias === dimension.table ? '' : ` as ${alias}`}`,
    details: [
      `key: ${printer.exprs(node.keys)}`,
      time && `${NEAREST[rules.comparison]}: ${printer.expr(time)}${within}${rules.orEarliest ? ', or earliest' : ''}`,
      condition && `${rules.fallsBack ? 'nearest that passes' : 'the version must pass'}: ${printer.expr(condition)}`,
      rules.correctionMs !== undefined &&
        `in stream mode, late versions correct events for: ${formatDuration(rules.correctionMs)}`,
    ],
    children: [printer.dimension(dimension)],
  };
}

const DESCRIBE: ByKind<Printer, Outline> = {
  scan: ({ table, connector, output, watermark }, printer) => ({
    title: `Scan ${table}: ${connector.description}`,
    details: [
      `reads: ${printer.columns(output)}`,
      watermark && `watermark: ${printer.expr(watermark.time)}, delay ${formatDuration(watermark.delayMs)}`,
    ],
  }),
  values: ({ rows }) => ({ title: `Values: ${counted(rows.length, 'row')}` }),
  project(node, printer) {
    const items = computedOf(node).map((computed) => {
      const { column, expr } = computed;
      const text = printer.expr(expr);
      const name = formatExpression(columnExpr(column));
      return text === name || (isPassed(computed) && text.endsWith(`.${name}`)) ? text : `${text} AS ${name}`;
    });
    return { title: `Project: ${items.join(', ')}` };
  },
  filter: ({ condition }, printer) => ({ title: `Filter: ${printer.expr(condition)}` }),
  unnest: ({ collection, elements, ordinality, keepsEmpty }, printer) => ({
    title: `Unnest${keepsEmpty ? ' (left)' : ''}: ${printer.expr(collection)} AS ${printer.columns(elements)}`,
    details: [ordinality && `ordinality: ${printer.columns([ordinality])}`],
  }),
  union: ({ output }, printer) => ({ title: `Union all: ${printer.columns(output)}` }),
  limit: ({ count, offset }) => ({
    title: `Limit: ${count === Infinity ? 'all' : count}${offset > 0 ? `, after ${offset}` : ''}`,
  }),
  exchange({ name, distribution }, printer) {
    const to = distribution.kind === 'single' ? 'to one task' : 'to any task';
    return {
      title: `Exchange ${name}: ${distribution.kind === 'hash' ? `by ${printer.exprs(distribution.keys.map(unmarked))}` : to}`,
    };
  },
  'temporal-join': describeJoin,
  window: describeWindow,
  aggregate: describeAggregate,
  changes: describeChanges,
  capture: ({ table, form, keys, output }, printer) => ({
    title: `Captured changes of ${table}, as ${form}`,
    details: [`key: ${printer.columns(keys)}`, keys.length > 0 && keepsOf(output, printer)],
  }),
  join: describeRegularJoin,
  sort: describeSort,
  over: describeOver,
  'top-n': describeTopN,
  process: ({ program, ports, keys, order, output }, printer) => ({
    title: `Process ${program.name}: ${printer.columns(output)}`,
    details: [
      `takes, in order of ${order}: ${ports.map(({ name }) => name).join(', ')}`,
      keys[0].length > 0 && `key: ${keys.map((key) => printer.exprs(key)).join(' = ')}`,
    ],
  }),
};
