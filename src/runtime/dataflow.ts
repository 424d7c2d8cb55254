import type { ExchangeNode } from '../operators/exchange/node.js';
import type { PlanNode } from '../operators/node.js';
import { Demand, type FailedRow, type Operator, type OperatorContext, type Output } from '../operators/operator.js';
import { NO_PROGRESS, type Progress, sameProgress } from '../operators/progress.js';
import { Screen, screenedContext } from '../operators/rows/screen.js';
import { Dimension } from '../operators/temporal-join/dimension.js';
import type { DimensionNode } from '../operators/temporal-join/node.js';
import type { Versions } from '../operators/temporal-join/versions.js';
import type { SinkNode } from '../plan/nodes.js';
import { definitionOf } from '../plan/operators.js';
import type { Batch } from '../types/batch.js';
import { assert } from '../types/errors.js';
import { createOperator, type SourceNode, type StepNode, upstreamOf } from './create-operator.js';
import type { ExchangeTransport } from './exchange-transport.js';
import { type NamedNode, stateNamesOf } from './state-names.js';

export type NodeTest = (node: NamedNode) => boolean;

export const ALL_NODES: NodeTest = () => true;

/** An exchange through which rows may leave for other threads, in place of going to this task's next operator. */
export interface StageInlet {
  /** Whether all rows go this way from now on. */
  isActive?(): boolean;
  /** If it takes them, it keeps none of their memory. */
  takesRows(batch: Batch): Promise<boolean>;
  takesProgress(progress: Progress): Promise<boolean>;
  demand?(): Demand | undefined;
}

/** The demand before an operator, from its own and that of what it feeds. */
export function demandThrough(own: Demand, downstream: Demand): Demand {
  const least = Math.min(own, downstream) as Demand;
  return least <= Demand.paused ? least : own === Demand.wanted ? downstream : own;
}

/** The output of one node, wired to the operators that take it. */
export class Outlet implements Output {
  readonly consumers: {
    readonly node: NamedNode;
    operator: Operator;
    screen: Screen | undefined;
    readonly input: number;
    readonly outlet: Outlet;
  }[] = [];
  /** They are asked in their order. */
  readonly stageInlets: StageInlet[] = [];
  progress = NO_PROGRESS;
  rows = 0;

  push(batch: Batch): Promise<void> {
    this.rows += batch.length;
    return this.handOn(batch);
  }

  /** As `push`, for rows that another task has given, and counted. */
  async handOn(batch: Batch): Promise<void> {
    if (batch.length === 0) return;
    for (const inlet of this.stageInlets) if (await inlet.takesRows(batch)) return;
    for (const { operator, screen, input } of this.consumers) {
      const passed = screen?.pass(batch) ?? batch;
      if (passed.length > 0) await operator.push(input, passed);
    }
  }

  async advance(progress: Progress): Promise<void> {
    if (this.progress.ended || sameProgress(progress, this.progress)) return;
    assert(progress.watermark >= this.progress.watermark, 'a watermark moved backwards');
    this.progress = progress;
    for (const inlet of this.stageInlets) if (await inlet.takesProgress(progress)) return;
    for (const { operator, input } of this.consumers) await operator.advance(input, progress);
  }

  get keepsNoBatch(): boolean {
    if (this.stageInlets.at(0)?.isActive?.()) return true;
    return this.consumers.every(
      ({ operator, outlet }) => operator.keepsNoBatch && (operator instanceof Dimension || outlet.keepsNoBatch),
    );
  }

  /** The greatest demand on any path from here to a sink. */
  demand(): Demand {
    const staged = this.stageInlets.at(0)?.demand?.();
    if (staged !== undefined) return staged;
    let greatest: Demand = this.consumers.length === 0 ? Demand.wanted : Demand.none;
    for (const { operator, input, outlet } of this.consumers) {
      const demand = demandThrough(operator.demand?.(input) ?? Demand.wanted, outlet.demand());
      if (demand > greatest) greatest = demand;
    }
    return greatest;
  }
}

export interface DataflowOptions {
  /** Where rows leave the task. */
  readonly sinks: readonly (SinkNode | ExchangeNode)[];
  readonly context: OperatorContext;
  /** What each node's state is stored under. By default the names of new state. */
  readonly names?: ReadonlyMap<NamedNode, string>;
  /** What takes a sink's rows and progress. */
  sinkOperator(sink: SinkNode | ExchangeNode, name: string, context: OperatorContext): Operator;
  /** By their stores, tables that another task has read to their end. Nothing is built for them here. */
  readonly dimensions?: ReadonlyMap<string, Versions>;
  /** Without one, an exchange hands its rows straight on. */
  readonly transport?: Pick<ExchangeTransport, 'writer'> | undefined;
  /** As `OperatorContext.onFailedRow`, with the node at which the row failed. */
  onFailedRow?(this: void, row: FailedRow, node: NamedNode): void;
  /** Another context for some nodes, such as one whose storage is not durable. */
  contextOf?(node: NamedNode): OperatorContext | undefined;
}

/**
 * The operators of one task, wired together. It does no input or output and reads no clock: a driver pushes batches
 * and progress into the outlets of the sources, one call at a time.
 */
export class Dataflow {
  readonly sources: SourceNode[] = [];
  /** Each after all that it reads. */
  readonly operators = new Map<NamedNode, Operator>();
  readonly names: ReadonlyMap<NamedNode, string>;
  readonly #outlets = new Map<NamedNode, Outlet>();
  readonly #options: DataflowOptions;
  readonly #joinedStores: ReadonlySet<string>;

  constructor(options: DataflowOptions) {
    this.#options = options;
    this.names = options.names ?? stateNamesOf(options.sinks);
    this.#joinedStores = new Set(
      [...this.names.keys()].flatMap((node) => (node.kind === 'dimension' ? node.store : [])),
    );
    for (const sink of options.sinks) this.#build(sink);
  }

  nameOf(node: NamedNode): string {
    const name = this.names.get(node);
    assert(name !== undefined, 'a node is not in the plan');
    return name;
  }

  outletOf(node: NamedNode): Outlet {
    const outlet = this.#outlets.get(node);
    assert(outlet !== undefined, 'a node is not in the plan');
    return outlet;
  }

  contextOf(node: NamedNode): OperatorContext {
    const { onFailedRow } = this.#options;
    const context = this.#options.contextOf?.(node) ?? this.#options.context;
    return { ...context, onFailedRow: onFailedRow && ((row) => onFailedRow(row, node)) };
  }

  dimensionOf(node: DimensionNode): Dimension {
    const operator = this.operators.get(node);
    assert(operator instanceof Dimension, 'a join is built before its dimension');
    return operator;
  }

  async restore(): Promise<void> {
    for (const operator of this.operators.values()) await operator.restore?.();
    for (const [node, outlet] of this.#outlets)
      if (this.#givenTableOf(node)) await outlet.advance({ ...NO_PROGRESS, caughtUpAt: Infinity, ended: true });
  }

  /**
   * Makes the nodes' operators anew, from what `change` leaves in the storage. So it does the joins of other nodes to
   * their tables, which must not have had a row yet.
   */
  async renew(nodes: ReadonlySet<NamedNode>, change: () => Promise<void>): Promise<void> {
    const renewed = [...this.operators.keys()].filter(
      (node) => nodes.has(node) || (node.kind === 'temporal-join' && nodes.has(node.dimension)),
    );
    for (const node of renewed) await this.operators.get(node)?.close?.();
    await change();
    for (const node of nodes) Object.assign(this.outletOf(node), { progress: NO_PROGRESS, rows: 0 });
    for (const node of renewed) {
      const { operator, screens } = this.#create(node as StepNode | SinkNode);
      await operator.restore?.();
      for (const upstream of upstreamOf(node as StepNode | SinkNode)) {
        const { consumers, progress } = this.outletOf(upstream);
        for (const consumer of consumers.filter((each) => each.node === node)) {
          consumer.operator = operator;
          consumer.screen = screens.at(consumer.input);
          if (upstream.kind === 'dimension' && progress.ended) await operator.advance(consumer.input, progress);
        }
      }
    }
  }

  async tick(isActive: NodeTest = ALL_NODES): Promise<void> {
    for (const [node, operator] of this.operators) if (isActive(node)) await operator.tick?.();
  }

  /** Lets an operator go on with work that it put off. False if none has any. */
  async resume(isActive: NodeTest = ALL_NODES): Promise<boolean> {
    for (const [node, operator] of this.operators) {
      if (!operator.isBusy || !isActive(node)) continue;
      await operator.tick?.();
      return true;
    }
    return false;
  }

  snapshot(): void {
    for (const operator of this.operators.values()) operator.snapshot?.();
  }

  async close(): Promise<void> {
    for (const operator of this.operators.values()) await operator.close?.();
  }

  #givenTableOf(node: NamedNode): Versions | undefined {
    return node.kind === 'dimension' ? this.#options.dimensions?.get(node.store) : undefined;
  }

  #build(node: NamedNode): Outlet {
    const built = this.#outlets.get(node);
    if (built !== undefined) return built;
    const outlet = new Outlet();
    this.#outlets.set(node, outlet);
    if (node.kind === 'scan' || node.kind === 'values') {
      this.sources.push(node);
      return outlet;
    }
    if (this.#givenTableOf(node)) return outlet;
    const inputs = upstreamOf(node).map((input) => this.#build(input));
    const { operator, screens } = this.#create(node);
    // The rows of a carried exchange come from its reader, so what follows it has no say in what its writer takes.
    const isCarried = node.kind === 'exchange' && this.#options.transport !== undefined;
    if (isCarried) this.sources.push(node);
    inputs.forEach(({ consumers }, input) =>
      consumers.push({ node, operator, screen: screens.at(input), input, outlet: isCarried ? new Outlet() : outlet }),
    );
    return outlet;
  }

  #create(node: StepNode | SinkNode): { operator: Operator; screens: Screen[] } {
    const name = this.nameOf(node);
    const context = this.contextOf(node);
    const inputs = node.kind === 'sink' || definitionOf(node).handlesFailedRows ? [] : (upstreamOf(node) as PlanNode[]);
    const screens = inputs.map(({ output }) => new Screen(context, output));
    const operator =
      node.kind === 'sink' || (node.kind === 'exchange' && this.#options.sinks.includes(node))
        ? this.#options.sinkOperator(node, name, context)
        : ((node.kind === 'exchange' ? this.#options.transport?.writer(node, context) : undefined) ??
          createOperator(node, {
            output: this.outletOf(node),
            context: screenedContext(context, screens),
            name,
            joinedStores: this.#joinedStores,
            versionsOf: (dimension) => this.#givenTableOf(dimension) ?? this.dimensionOf(dimension),
          }));
    this.operators.set(node, operator);
    return { operator, screens };
  }
}
