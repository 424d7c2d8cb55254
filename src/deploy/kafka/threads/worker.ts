// The entry of a `RunnerThread`: it makes a `TaskRunner` from the plain plan, and serves the main thread's calls.
import { parentPort, workerData } from 'node:worker_threads';
import { providerOf } from '../../../backends/registry.js';
import { Cluster } from '../../../connectors/kafka/client/cluster.js';
import { connectorFrom } from '../../../connectors/registry.js';
import type { TaskPlan } from '../../../plan/distribute.js';
import { type Application, applicationOf } from '../application.js';
import { routesOf } from '../exchange-route.js';
import { ForeignWriters } from '../foreign-writers.js';
import type { RunnerCommands } from '../runner.js';
import { TaskRunner } from '../task-runner.js';
import { taskLogOf } from '../task-state.js';
import { watchTopics } from '../watched-topics.js';
import { type FromWorker, sentError, type ToWorker } from './messages.js';
import type { WorkerSetup } from './setup.js';
import { TransferBuffer } from './transfer-buffer.js';

/** How stale the status of its steps may be. */
const REPORT_INTERVAL_MS = 200;

const setup = workerData as WorkerSetup;
const post = (message: FromWorker): void => parentPort?.postMessage(message);
const warn = (message: string): void => post({ kind: 'warning', message });
const plan: TaskPlan = {
  ...setup.plan,
  connectors: new Map(Array.from(setup.recipes, ([id, recipe]) => [id, connectorFrom(recipe)])),
};
const application = applicationOf(plan) as Application;
const cluster = new Cluster(application.lead.client, warn);
const stopping = new AbortController();
const provider = providerOf(plan.settings, {
  name: application.id,
  dir: setup.options.state,
  warn,
  stopping: stopping.signal,
});
const transferBuffer = new TransferBuffer();

async function start(): Promise<TaskRunner> {
  const { taskCount, changelog, options, setsRowsAside } = setup;
  const shared = await (await provider).openTasks?.(taskLogOf(changelog, taskCount));
  // The main thread has given the warnings about these topics.
  const topics = await watchTopics(cluster, plan, () => {});
  const deployment = { ...topics, application, plan, claim: { ...setup.claim, plan }, taskCount, changelog, shared };
  const runner: TaskRunner = new TaskRunner({
    cluster,
    deployment: { ...deployment, routes: routesOf(deployment) },
    options: {
      ...options,
      onWarning: warn,
      onReject: setsRowsAside ? (reject) => post({ kind: 'reject', reject }) : undefined,
    },
    foreignWriters: new ForeignWriters(),
    onChange: () => report(runner),
  });
  setInterval(() => report(runner), REPORT_INTERVAL_MS);
  return runner;
}

function report(runner: TaskRunner): void {
  const { failure, ...state } = runner.state;
  post({
    kind: 'state',
    state,
    failure: failure && { ...failure, error: sentError(failure.error) },
    steps: runner.steps(),
  });
}

async function call(command: keyof RunnerCommands, args: unknown[]): Promise<unknown> {
  const runner = await started;
  try {
    if (command === 'prepare') return transferBuffer.lend(await runner.prepare());
    return await (runner[command] as (...args: unknown[]) => Promise<unknown>)(...args);
  } finally {
    if (command !== 'answer') report(runner);
  }
}

/** A start that failed, or was cut short by a stop, has left no runner to close, and is no failure of the close. */
async function close(): Promise<void> {
  try {
    await started.then(
      () => call('close', []),
      () => {},
    );
  } finally {
    await (await provider).close();
  }
}

const started = start();
// The first call reports it.
started.catch(() => {});

parentPort?.on('message', (message: ToWorker) => {
  if (message.kind === 'stopping') return stopping.abort();
  if (message.kind === 'disconnect') return cluster.close();
  const { id, command, args } = message;
  const result = command === 'close' ? close() : call(command, args);
  result.then(
    (value) => post({ kind: 'result', id, value }),
    (error: unknown) => post({ kind: 'error', id, error: sentError(error) }),
  );
});
