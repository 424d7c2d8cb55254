import type { PlanNode } from '../../operators/node.js';
import type { ConnectorRef } from '../../plan/connectors.js';
import { applicationOf, requireName } from '../../deploy/kafka/application.js';
import type { ScanNode } from '../../plan/nodes.js';
import type { Plan } from '../../plan/plan.js';
import type { Mode } from '../../plan/settings.js';
import { scansUnder, sourcesOf } from '../../plan/tree.js';
import { temporalJoinsOf } from '../why/choose-join.js';
import { type Connection, checkSink, checkSource } from './connections.js';
import { mergeProfiles, type Profile, type Profiling, profileDimension, profileEvents } from './profile.js';
import { checkBackend, checkStoredState } from './stored-state.js';

export interface Report {
  /** Whether nothing was met that would stop a run. Findings and warnings do not count. */
  readonly ok: boolean;
  readonly mode: Mode;
  readonly connections: readonly Connection[];
  readonly dimensions: readonly Profile[];
  readonly events: readonly Profile[];
  readonly warnings: readonly string[];
}

/** Tries a plan's connections and reads its inputs. It writes and commits nothing, and one fault hides no other. */
export async function checkPlan(plan: Plan, mode: Mode, state?: string): Promise<Report> {
  const application = applicationOf(plan);
  if (application !== undefined) requireName(application);
  const warnings = new Set(plan.warnings);
  const warn = (message: string): void => void warnings.add(message);
  const profiling: Profiling = { plan, mode, warn };
  const roots = plan.sinks.map(({ input }) => input);
  const scans = oncePerTable(scansUnder(roots));
  const connections = (
    await Promise.all([
      ...scans.map((scan) => checkSource(scan, profiling)),
      ...plan.sinks.filter(({ isPrinted }) => !isPrinted).map((sink) => checkSink(sink, plan, warn)),
      checkBackend(plan),
    ])
  ).flat();
  // A source that cannot be reached would fail here once more.
  if (connections.every(({ error }) => error === null))
    connections.push(...(await Promise.all(checkStoredState(plan, state, warn))));
  const failed = new Set(scans.filter((_, at) => connections[at].error !== null).map(({ connector }) => connector.id));
  const spentPipes = new Set<ConnectorRef['id']>();
  /** Whether the rows of a node can be read. A pipe then counts as read. */
  const claim = (node: PlanNode): boolean => {
    const under = scansUnder([node]);
    const spent = under.find(({ connector }) => spentPipes.has(connector.id));
    if (spent) warn(`${spent.table} can be read only once, so only its first use is profiled; check it from a file`);
    if (spent || under.some(({ connector }) => failed.has(connector.id))) return false;
    for (const { connector } of under) if (!connector.replayable) spentPipes.add(connector.id);
    return true;
  };

  const joins = temporalJoinsOf(plan);
  const wholeDimensions = temporalJoinsOf(plan.forQueries?.() ?? plan).map(({ dimension }) => dimension);
  const dimensions: Profile[] = [];
  for (const whole of new Set(wholeDimensions)) {
    const used = joins[wholeDimensions.indexOf(whole)].dimension;
    if (claim(whole.input)) dimensions.push(await profileDimension(whole, used, profiling));
  }
  const events: Profile[] = [];
  const eventScans = [...new Set(roots.flatMap(sourcesOf))];
  for (const { connector } of oncePerTable(eventScans)) {
    const profiles: Profile[] = [];
    for (const scan of eventScans)
      if (scan.connector === connector && claim(scan)) profiles.push(await profileEvents(scan, joins, profiling));
    if (profiles.length > 0) events.push(profiles.reduce(mergeProfiles));
  }

  const ok = [...connections, ...dimensions, ...events].every(({ error }) => error === null);
  return { ok, mode, connections, dimensions, events, warnings: [...warnings] };
}

function oncePerTable(scans: readonly ScanNode[]): ScanNode[] {
  return scans.filter((scan, at) => scans.findIndex(({ connector }) => connector === scan.connector) === at);
}
