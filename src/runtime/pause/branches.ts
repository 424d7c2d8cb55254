import type { PlanNode } from '../../operators/node.js';
import { dependsOnLaterVersions } from '../../operators/temporal-join/dependence.js';
import type { DimensionNode, TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { SinkNode } from '../../plan/nodes.js';
import { flowInto, goesRowByRow } from '../../plan/tree.js';
import { type NamedNode, ownerPrefixOf } from '../state-names.js';

type Owner = SinkNode | DimensionNode;

/**
 * A part of a plan whose state goes back in time as one: a sink or a versioned table, with all that flows into it.
 * Those that share a step or a source are one branch.
 */
export interface Branch {
  /** Its history is stored under this. */
  readonly name: string;
  /** What the names of its state start with. */
  readonly prefixes: readonly string[];
  readonly sinks: readonly SinkNode[];
  readonly dimensions: readonly DimensionNode[];
  readonly joins: readonly TemporalJoinNode[];
  /** The sources and steps. */
  readonly steps: readonly PlanNode[];
  /** Those, the sinks and the dimensions. */
  readonly nodes: ReadonlySet<NamedNode>;
}

/** The branches in the stages in which they run: each versioned table before those who look it up, and then all sinks. */
export function stagesOf(nodes: Iterable<NamedNode>): Branch[][] {
  const owners = [...nodes].filter((node) => node.kind === 'sink' || node.kind === 'dimension');
  const branches = merged(owners.map((owner) => branchOf([owner])));
  const tables = branches.filter(({ sinks }) => sinks.length === 0);
  // A branch depends on more than any that it depends on.
  const depthOf = (branch: Branch): number => dependenciesOf(branch, branches).size;
  return [
    ...tables.sort((a, b) => depthOf(a) - depthOf(b)).map((branch) => [branch]),
    branches.filter(({ sinks }) => sinks.length > 0),
  ];
}

/** Whether the end of the input can release rows of these steps. */
export function holdsRows(steps: readonly PlanNode[]): boolean {
  return steps.some((step) =>
    step.kind === 'temporal-join' ? dependsOnLaterVersions(step) : !goesRowByRow(step) && !PASS_ROWS_ON.has(step.kind),
  );
}

/** Whether any of its input stays in its state after a run. */
export function keepsRows({ dimensions, joins, steps }: Branch): boolean {
  if (dimensions.length > 0 || holdsRows(steps) || steps.some(({ kind }) => kind === 'capture')) return true;
  return joins.some(({ rules }) => rules.correctionMs !== undefined);
}

const PASS_ROWS_ON = new Set<PlanNode['kind']>(['scan', 'values', 'limit', 'capture']);

/** Whether its rows depend on the order in which the input comes, and not only on where that stands in its source. */
export function mindsArrival({ steps }: Branch): boolean {
  return steps.some((step) => {
    if (step.kind === 'limit') return !holdsRows(flowInto(step.input));
    return step.kind === 'process' || step.kind === 'capture' || (step.kind === 'changes' && step.form === 'normalize');
  });
}

export function hasProcessor({ steps }: Branch): boolean {
  return steps.some(({ kind }) => kind === 'process');
}

export function isOneTable({ sinks, dimensions }: Branch): boolean {
  return sinks.length === 0 && dimensions.length === 1;
}

function branchOf(owners: readonly Owner[]): Branch {
  const prefixes = owners.map((owner) => ownerPrefixOf(owner)).sort();
  const steps = [...new Set(owners.flatMap(({ input }) => flowInto(input)))];
  return {
    name: prefixes.join(''),
    prefixes,
    sinks: owners.filter((owner) => owner.kind === 'sink'),
    dimensions: owners.filter((owner) => owner.kind === 'dimension'),
    joins: steps.filter((step) => step.kind === 'temporal-join'),
    steps,
    nodes: new Set([...owners, ...steps]),
  };
}

function merged(branches: readonly Branch[]): Branch[] {
  for (const a of branches) {
    const b = branches.find((other) => other !== a && belongTogether(a, other, branches));
    if (b === undefined) continue;
    const both = branchOf([...a.sinks, ...b.sinks, ...a.dimensions, ...b.dimensions]);
    return merged([both, ...branches.filter((each) => each !== a && each !== b)]);
  }
  return [...branches];
}

function belongTogether(a: Branch, b: Branch, all: readonly Branch[]): boolean {
  // The stores of all processors share some maps.
  if (hasProcessor(a) && hasProcessor(b)) return true;
  const readOnce = ({ steps }: Branch): object[] =>
    steps.flatMap((step) => (step.kind === 'scan' && !step.connector.replayable ? step.connector : []));
  if (readOnce(a).some((connector) => readOnce(b).includes(connector))) return true;
  // Either way `b` cannot come to its end before `a` starts.
  return dependenciesOf(a, all).has(b) && (b.sinks.length > 0 || dependenciesOf(b, all).has(a));
}

/** The branch, and all whose tables it looks up, however indirectly. */
function dependenciesOf(branch: Branch, all: readonly Branch[]): Set<Branch> {
  const found = new Set([branch]);
  for (const { joins } of found) {
    for (const other of all) if (joins.some(({ dimension }) => other.nodes.has(dimension))) found.add(other);
  }
  return found;
}
