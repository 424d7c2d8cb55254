/**
 * Cuts stages out of a plan: the parts that other threads can run. Whether they do is decided when rows come, so the
 * plan itself stays whole, and a task that is given no threads runs all of it.
 */
import { isVolatile } from '../expr/call.js';
import type { Expr } from '../expr/expression.js';
import type { Distribution, ExchangeNode } from '../operators/exchange/node.js';
import type { PlanColumn, PlanNode } from '../operators/node.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import { DOUBLE } from '../types/data-type.js';
import { definitionOf, needsOf, needsUserCode } from './operators.js';
import { goesRowByRow, inputsOf, isBounded, isUpdating, mapInputs } from './tree.js';

type Step = PlanNode | DimensionNode;

/** A plan of its own, whose rows come from exchanges. It is plain data. */
export interface Stage {
  readonly inputs: readonly ExchangeNode[];
  /** Each after all that it reads. */
  readonly steps: readonly Step[];
  /** Leads back to the task that has the rest of the plan. */
  readonly output: ExchangeNode;
  /** Set if each task has a share of the keys. Rows then come in and go out with their ordinal as a last column. */
  readonly isPartitioned: boolean;
}

/** A stage, and where it lies in the plan that it was cut from. */
export interface CutStage {
  readonly stage: Stage;
  /** For each of the stage's inputs, the node whose rows cross there. */
  readonly inputs: readonly PlanNode[];
  /** For each of the stage's steps, the node that it stands for. */
  readonly steps: readonly Step[];
  /** The tables that its joins look up, and that the stage does not keep itself. */
  readonly lookups: readonly DimensionNode[];
}

/** No column of a plan has a negative id. */
const ORDINAL: PlanColumn = { id: -2, name: '$ordinal', type: DOUBLE };

/** Whether the step treats each batch by itself, so that any thread can take any batch. A join needs its table too. */
export function canBeDealt(node: PlanNode, streaming: boolean): boolean {
  if (!goesRowByRow(node) || inputsOf(node).length !== 1 || !canLeaveMainThread(node)) return false;
  return node.kind !== 'temporal-join' || !(isUpdating(node) || countsByEarlierRows(node, streaming));
}

/** `steps` can be dealt. The first reads `input`, and each other the one before it. */
export function dealtStage(input: PlanNode, steps: readonly PlanNode[]): CutStage {
  const exchange = exchangeAfter(input, { kind: 'any' });
  const copies: PlanNode[] = [];
  for (const step of steps) {
    const copy = mapInputs(step, () => copies.at(-1) ?? exchange);
    copies.push(copy.kind === 'temporal-join' ? { ...copy, dimension: withoutInput(copy.dimension) } : copy);
  }
  return {
    stage: { inputs: [exchange], steps: copies, output: exchangeBack(copies.at(-1) ?? exchange), isPartitioned: false },
    inputs: [input],
    steps,
    lookups: steps.flatMap((step) => (step.kind === 'temporal-join' ? step.dimension : [])),
  };
}

/** The node as a stage that each thread runs for a share of the keys, if its rows can be put in their order again. */
export function partitionedStage(node: PlanNode, streaming: boolean): CutStage | undefined {
  const { keys } = needsOf(node);
  const numbered = definitionOf(node).numbered(node, ORDINAL);
  const dimension = node.kind === 'temporal-join' ? node.dimension : undefined;
  const steps = dimension ? [dimension, node] : [node];
  const inputs = dimension ? [...inputsOf(node), dimension.input] : inputsOf(node);
  if (keys === undefined || keys[0].length === 0 || numbered === undefined) return undefined;
  if (!steps.every(canLeaveMainThread) || !inputs.every(isBounded) || countsByEarlierRows(node, streaming))
    return undefined;

  const keysOf = (index: number): readonly Expr[] => keys.at(index) ?? dimension?.keys ?? [];
  const exchanges = inputs.map((input, index) => exchangeAfter(input, { kind: 'hash', keys: keysOf(index) }));
  let next = 0;
  let copy = mapInputs(numbered, () => exchanges[next++]);
  if (copy.kind === 'temporal-join') copy = { ...copy, dimension: { ...copy.dimension, input: exchanges[next] } };
  const copies = copy.kind === 'temporal-join' ? [copy.dimension, copy] : [copy];
  return {
    stage: { inputs: exchanges, steps: copies, output: exchangeBack(copy), isPartitioned: true },
    inputs,
    steps,
    lookups: [],
  };
}

/** Only the main thread has the user's closures. A seeded `RAND` is one sequence, and the time one clock. */
function canLeaveMainThread(step: Step): boolean {
  const expressions = definitionOf(step).expressions(step);
  return !needsUserCode(step) && !expressions.some((expr) => expr !== undefined && isVolatile(expr));
}

/** With no watermark to go by, a join counts an event as late by those before it. */
function countsByEarlierRows(node: PlanNode, streaming: boolean): boolean {
  if (!streaming || node.kind !== 'temporal-join') return false;
  return node.time !== undefined && node.eventTime === undefined && !node.rules.hasLocalWatermark;
}

function exchangeAfter(input: PlanNode, distribution: Distribution): ExchangeNode {
  const output = distribution.kind === 'hash' ? [...input.output, ORDINAL] : input.output;
  return { kind: 'exchange', name: 'input', input: noRows(output), distribution, output };
}

function withoutInput(dimension: DimensionNode): DimensionNode {
  return { ...dimension, input: noRows(dimension.input.output) };
}

/** Stands for the part of the plan that another task runs. */
function noRows(output: readonly PlanColumn[]): PlanNode {
  return { kind: 'values', rows: [], output };
}

function exchangeBack(input: PlanNode): ExchangeNode {
  return { kind: 'exchange', name: 'output', input, distribution: { kind: 'single' }, output: input.output };
}
