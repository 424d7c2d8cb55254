import { columnExpr, type Expr } from '../expr/expression.js';
import { formatExpression } from '../expr/print.js';
import type { NamedColumn } from '../operators/layout.js';
import type { PlanNode } from '../operators/node.js';
import type { Description, Words } from '../operators/passes/explain.js';
import { passed, project } from '../operators/project/node.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import { type DataType, formatType } from '../types/data-type.js';
import { definitionOf } from './operators.js';
import type { Plan } from './plan.js';
import { allNodes, inputsOf, stageOf } from './tree.js';

interface Outline extends Description {
  readonly children?: readonly Outline[];
}

/** The plan as a tree for people. It shows no column ids, so equal queries print the same however they were written. */
/** `deployment` says how it would be run, in paragraphs. */
export function explainPlan(plan: Plan, deployment: readonly string[] = []): string {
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
    ...deployment,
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
  const { title, details = [] } = definitionOf(node).explain(node, printer);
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

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['min', 60_000],
  ['s', 1000],
] as const;

class Printer implements Words {
  /** Of each column that it has named so far. */
  readonly typesShown: DataType[] = [];
  /** A column goes by the name that it has where it is made, whatever aliases it has had since. */
  readonly #names = new Map<number, string>();
  readonly #shown = new Set<DimensionNode>();

  constructor(roots: readonly PlanNode[]) {
    // Stored signatures name the columns that come through an exchange as it does.
    for (const node of allNodes(roots, stageOf)) {
      const inherited = new Set(
        (node.kind === 'exchange' ? [] : inputsOf(node)).flatMap((input) => input.output.map(({ id }) => id)),
      );
      for (const { id, name } of node.output) if (!inherited.has(id)) this.#names.set(id, name);
      if (node.kind !== 'temporal-join') continue;
      for (const { column, fact } of node.facts) this.#names.set(column.id, `${fact}(${node.alias})`);
      for (const { column } of node.versionColumns) this.#names.set(column.id, `${node.alias}.${column.name}`);
    }
  }

  outline(node: PlanNode): Outline {
    const children = inputsOf(node).map((input) => this.outline(input));
    if (node.kind === 'temporal-join') children.push(this.#dimension(node.dimension));
    return { ...definitionOf(node).explain(node, this), children };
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

  columns(columns: readonly NamedColumn[]): string {
    return this.exprs(columns.map(columnExpr));
  }

  duration(ms: number): string {
    const [unit, size] = UNITS.find(([, each]) => ms >= each && ms % each === 0) ?? ['ms', 1];
    return `${ms / size} ${unit}`;
  }

  #dimension(dimension: DimensionNode): Outline {
    const own = definitionOf(dimension).explain(dimension, this);
    if (this.#shown.has(dimension)) return { title: `${own.title} (shared, as above)` };
    this.#shown.add(dimension);
    return { ...own, children: [this.outline(dimension.input)] };
  }
}
