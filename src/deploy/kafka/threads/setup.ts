import type { ConnectorRecipe } from '../../../connectors/connector.js';
import type { TaskPlan } from '../../../plan/distribute.js';
import { needsUserCode } from '../../../plan/operators.js';
import { connectorOf, type Plan } from '../../../plan/plan.js';
import { allNodes, dimensionsUnder, scansUnder } from '../../../plan/tree.js';
import type { Claim } from '../../../runtime/claim/claim.js';
import type { JobOptions } from '../../../runtime/job-options.js';
import type { Changelog, TaskDeployment } from '../deployment.js';

/** All that a worker makes its tasks from. It is sent as one message, so the claim still names the plan's own nodes. */
export interface WorkerSetup {
  /** Without its connectors. */
  readonly plan: TaskPlan;
  readonly recipes: ReadonlyMap<number, ConnectorRecipe>;
  readonly claim: Claim;
  readonly taskCount: number;
  readonly changelog: Changelog;
  readonly options: Pick<JobOptions, 'state' | 'skipRecords'>;
  readonly setsRowsAside: boolean;
}

/** Not if the plan holds code of the user's, or has a sink that all tasks of a process share, such as standard output. */
export function canLeaveMainThread(plan: Plan): boolean {
  const roots = plan.sinks.map(({ input }) => input);
  return (
    ![...allNodes(roots), ...dimensionsUnder(roots)].some(needsUserCode) &&
    plan.sinks.every(({ connector }) => connector.log !== undefined) &&
    recipesOf(plan) !== undefined
  );
}

export function workerSetupOf(deployment: TaskDeployment, { state, skipRecords, onReject }: JobOptions): WorkerSetup {
  const { plan, claim, taskCount, changelog } = deployment;
  const noCode = { functions: undefined, aggregates: undefined, processors: undefined, forQueries: undefined };
  const plain: TaskPlan = { ...plan, ...noCode, connectors: new Map() };
  return {
    plan: plain,
    recipes: recipesOf(plan) as WorkerSetup['recipes'],
    claim: { ...claim, plan: plain },
    taskCount,
    changelog,
    options: { state, skipRecords },
    setsRowsAside: onReject !== undefined,
  };
}

/** Undefined if some connector cannot be made again. */
function recipesOf(plan: Plan): WorkerSetup['recipes'] | undefined {
  const recipes = new Map<number, ConnectorRecipe>();
  for (const node of [...plan.sinks, ...scansUnder(plan.sinks.map(({ input }) => input))]) {
    const { recipe } = connectorOf(node, plan);
    if (recipe === undefined) return undefined;
    recipes.set(node.connector.id, recipe);
  }
  return recipes;
}
