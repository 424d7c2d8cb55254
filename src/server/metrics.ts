import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import { MISS_REASONS } from '../state/versions/miss-reasons.js';
import type { JoinStats } from '../runtime/stats.js';
import type { Status, StepStatus } from '../runtime/status.js';
import type { Wait } from '../runtime/waits.js';
import type { AddRoutes } from './context.js';

type Sample = readonly [labels: Record<string, string>, value: number | undefined];

/** A name that ends in `_total` is a counter. */
type Figure = readonly [name: string, help: string, samples: readonly Sample[]];

function figuresOf({ phase, stats, steps, commits, group }: Status): Figure[] {
  const ofSteps = (valueOf: (step: StepStatus) => number | undefined): Sample[] =>
    steps.map((step) => [{ step: step.id, kind: step.kind, table: step.table ?? '' }, valueOf(step)]);
  // Two joins may have one table and one alias.
  const joins = stats.joins.map(
    (each, index) => [{ table: each.table, alias: each.alias, join: String(index) }, each] as const,
  );
  const ofJoins = (valueOf: (join: JoinStats) => number): Sample[] =>
    joins.map(([labels, each]) => [labels, valueOf(each)]);
  const ofSources = (part: 'rows' | 'rejected' | 'futureRows'): Sample[] =>
    stats.sources.map((source) => [{ table: source.table }, source[part]]);
  const seconds = (ms: number | undefined): number | undefined => (ms === undefined ? ms : ms / 1000);
  const ofWaits = (valueOf: (wait: Wait) => number | undefined): Sample[] =>
    steps.flatMap(({ id, wait }): Sample[] => {
      if (wait === undefined) return [];
      const { table, alias, partition = '', cause } = wait;
      return [[{ step: id, table, alias, partition, cause }, valueOf(wait)]];
    });
  const alone = (value: number | undefined): Sample[] => (value === undefined ? [] : [[{}, value]]);
  const misses = joins.flatMap(([labels, { unmatched }]) =>
    MISS_REASONS.map((reason): Sample => [{ ...labels, reason }, unmatched[reason] ?? 0]),
  );
  return [
    ['asof_phase', 'The phase of the run', [[{ phase }, 1]]],
    ['asof_last_commit_age_seconds', 'How long ago all work was last committed', alone(seconds(commits?.ageMs))],
    ['asof_commits_total', 'Commits that succeeded', alone(commits?.succeeded)],
    ['asof_commit_failures_total', 'Commits that Kafka refused', alone(commits?.failed)],
    ['asof_rebalances_total', 'Times that this instance has joined its group', alone(group?.rebalances)],
    ['asof_tasks_running', 'Tasks that this instance runs', alone(group?.runningTasks)],
    ['asof_tasks_restoring', 'Tasks that it has been given and is opening', alone(group?.restoringTasks)],
    ['asof_restores_total', 'Tasks that it has opened after reading the changelog', alone(group?.restores)],
    [
      'asof_restore_remaining_records',
      'Records of the changelog that are still to be read',
      alone(group?.restoreRecordsLeft),
    ],
    [
      'asof_backlog_records',
      'Committed records of a topic that no committed work has covered',
      Object.entries(group?.backlog ?? {}).map(([topic, records]) => [{ topic }, records]),
    ],
    ['asof_source_rows_total', 'Rows read', ofSources('rows')],
    ['asof_source_rejected_total', 'Records and rows that were set aside', ofSources('rejected')],
    ['asof_source_future_rows_total', 'Rows too far ahead of the clock to move the watermark', ofSources('futureRows')],
    ['asof_source_lag', 'Records of a topic, or bytes of files, still to be read', ofSteps(({ unread }) => unread)],
    [
      'asof_source_lag_seconds',
      'How long ago the source was at the end of its log',
      ofSteps(({ lagMs }) => seconds(lagMs)),
    ],
    ['asof_sink_rows_total', 'Rows written', stats.sinks.map(({ name, rows }) => [{ table: name }, rows])],
    ['asof_step_rows_in_total', 'Rows that came into a step', ofSteps(({ rowsIn }) => rowsIn)],
    ['asof_step_rows_out_total', 'Rows that left a step', ofSteps(({ rowsOut }) => rowsOut)],
    ['asof_watermark_seconds', "A step's watermark, since the epoch", ofSteps(({ watermark }) => seconds(watermark))],
    ['asof_join_waiting_events', 'Events that wait for the table to catch up', ofJoins(({ waiting }) => waiting)],
    ['asof_wait_events', 'Events that wait, by what they wait for', ofWaits(({ events }) => events)],
    ['asof_wait_seconds', 'How long the first of them has waited', ofWaits(({ waitedMs }) => seconds(waitedMs))],
    [
      'asof_wait_behind_seconds',
      "How far the table's watermark is behind them",
      ofWaits(({ behindMs }) => seconds(behindMs)),
    ],
    ['asof_join_matched_total', 'Events that found a version', ofJoins(({ matched }) => matched)],
    ['asof_join_unmatched_total', 'Events that found no version, by reason', misses],
    ['asof_join_late_events_total', 'Events behind their watermark', ofJoins(({ lateEvents }) => lateEvents)],
    ['asof_join_late_versions_total', 'Versions behind their watermark', ofJoins(({ lateVersions }) => lateVersions)],
    [
      'asof_join_released_by_wait_total',
      'Events joined after waiting out the delay',
      ofJoins(({ releasedByWait }) => releasedByWait),
    ],
    ['asof_state_versions', "Versions of the join's table that are in memory", ofJoins(({ versions }) => versions)],
    ['asof_state_bytes', "The memory that the join's table takes", ofJoins(({ stateBytes }) => stateBytes)],
    [
      'asof_counter_total',
      'Further figures of the summary',
      Object.entries(stats.counters).map(([name, count]) => [{ name }, count]),
    ],
  ];
}

function registryOf(figures: readonly Figure[]): Registry {
  const registry = new Registry();
  for (const [name, help, samples] of figures) {
    const options = { name, help, labelNames: Object.keys(samples.at(0)?.[0] ?? {}), registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter(options) : new Gauge(options);
    if (samples.length === 0) metric.remove();
    for (const [labels, value] of samples) if (value !== undefined) metric.inc(labels, value);
  }
  return registry;
}

/** A file may go while it is being looked at. */
async function bytesUnder(dir: string): Promise<number> {
  const names = await readdir(dir, { recursive: true }).catch(() => []);
  const sizes = await Promise.all(
    names.map((name) =>
      stat(join(dir, name)).then(
        (file) => (file.isFile() ? file.size : 0),
        () => 0,
      ),
    ),
  );
  return sizes.reduce((sum, size) => sum + size, 0);
}

export const addMetrics: AddRoutes = (app, context) => {
  const requests = new Histogram({
    name: 'asof_http_request_duration_seconds',
    help: 'Requests, by route and status',
    labelNames: ['route', 'status'],
    buckets: [0.001, 0.005, 0.025, 0.1, 0.5, 2.5, 10],
    registers: [],
  });
  app.addHook('onResponse', (request, reply, done) => {
    requests.observe({ route: request.routeOptions.url ?? 'none', status: reply.statusCode }, reply.elapsedTime / 1000);
    done();
  });

  const answer = { description: "Prometheus's text format", content: { 'text/plain': { schema: { type: 'string' } } } };
  const schema = {
    operationId: 'metrics',
    summary: 'Metrics for Prometheus',
    tags: ['operations'],
    response: { 200: answer },
  };
  app.get('/metrics', { schema }, async (_, reply) => {
    const { status, dir } = context.served();
    const { user, system } = process.cpuUsage();
    const registry = registryOf([
      ...(status ? figuresOf(status()) : []),
      ['asof_state_disk_bytes', 'The size of the state folder', [[{}, dir === undefined ? 0 : await bytesUnder(dir)]]],
      ['asof_open_scans', 'Scans and counts that are under way', [[{}, context.openScans]]],
      ['process_cpu_seconds_total', 'Processor time, of all threads', [[{}, (user + system) / 1e6]]],
      ['process_resident_memory_bytes', 'Resident memory', [[{}, process.memoryUsage.rss()]]],
    ]);
    registry.registerMetric(requests);
    return reply.type(registry.contentType).send(await registry.metrics());
  });
};
