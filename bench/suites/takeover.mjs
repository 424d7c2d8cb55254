import { closeSync, mkdirSync, openSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { importTypeScript } from '../../scripts/import-typescript.mjs';
import { missingTools } from '../../scripts/services/java.mjs';
import { startKafka } from '../../scripts/services/kafka.mjs';
import { COMMAND, quoted } from '../support/contenders.mjs';
import { PARTITIONS } from '../support/kafka-rig.mjs';
import { measureNode } from '../support/measure.mjs';
import { heading, table, target } from '../support/report.mjs';

const VERSIONS = 5_000_000;
const VERSIONS_PER_KEY = 5;
const SESSION_MS = 8000;
const CLICKS_PER_ROUND = 100;
/** Of steady work before each kill. */
const CALM_MS = 2000;

const VARIANTS = [
  { name: 'a standby, with --state', replicas: 1, durable: true },
  { name: 'a standby, in memory', replicas: 1, durable: false },
  { name: 'no standby, with --state', replicas: 0, durable: true },
];

export const about = 'how soon work goes on after one of two instances is killed, with and without standby copies';

const support = (name) => importTypeScript(new URL(`../../test/kafka/support/${name}.ts`, import.meta.url));

export async function run({ scratch, runs, scale }) {
  const missing = missingTools();
  if (missing !== undefined) return console.log(`\nThe takeover suite is skipped: ${missing}`);
  const versions = Math.ceil(VERSIONS * scale);
  const modules = await Promise.all(['client', 'click-traffic', 'enrichment', 'instances'].map(support));
  const tools = Object.assign({}, ...modules);
  heading(`From the kill of one of two instances, with ${versions.toLocaleString('en-US')} versions of state`);
  const results = [];
  for (const variant of VARIANTS) {
    const dir = join(scratch, 'variant');
    mkdirSync(dir);
    const samples = await timeTakeovers(tools, { ...variant, dir, versions, runs });
    const median = (part) => samples.map((sample) => sample[part]).sort((a, b) => a - b)[Math.floor(runs / 2)];
    results.push({ ...variant, runningMs: median('runningMs'), caughtUpMs: median('caughtUpMs') });
    rmSync(dir, { recursive: true });
  }
  const seconds = (ms) => `${(ms / 1000).toFixed(2)} s`;
  table(
    ['', 'its tasks run again', 'later events are committed', 'beyond the session'],
    results.map(({ name, runningMs, caughtUpMs }) => [
      name,
      ...[runningMs, caughtUpMs, caughtUpMs - SESSION_MS].map(seconds),
    ]),
  );
  console.log(
    `- the group's session is ${SESSION_MS / 1000} s; the committed rows of each variant are those of a batch run`,
  );
  for (const { name, caughtUpMs } of results.filter(({ replicas }) => replicas > 0))
    target(`beyond the session, for ${name}`, (caughtUpMs - SESSION_MS) / 1000, { atMost: 2 }, ' s');
}

/** Each run kills the older instance, after a new one has joined with no state. */
async function timeTakeovers(tools, { dir, versions, runs, replicas, durable }) {
  const { TestClient, ClickTraffic, Instance, standbysOf } = tools;
  const broker = await startKafka({ dir: join(dir, 'broker'), fast: true });
  const kafka = new TestClient(broker.servers);
  const live = [];
  let traffic;
  try {
    const topics = {};
    for (const stem of ['clicks', 'users', 'enriched']) topics[stem] = await kafka.topic(stem, PARTITIONS);
    const userCount = Math.ceil(versions / VERSIONS_PER_KEY);
    const script = await prepare(tools, { dir, topics, servers: broker.servers, versions, userCount, replicas });
    const stateOf = (number) => join(dir, `state-${number}`);
    const start = (number) =>
      live.push(
        new Instance(COMMAND, ['run', script, '--threads', '1', ...(durable ? ['--state', stateOf(number)] : [])]),
      );
    const isShared = (instance) =>
      instance.tasks.length === PARTITIONS / 2 && standbysOf(instance).length === (replicas * PARTITIONS) / 2;

    start(0);
    traffic = new ClickTraffic({ kafka, topics, dir, userCount, clicksPerRound: CLICKS_PER_ROUND });
    await traffic.flowing(live);
    const times = [];
    for (let round = 0; round < runs; round++) {
      start(round + 1);
      await tools.untilAll(live, () => live.every(isShared));
      await traffic.flowing(live);
      await sleep(CALM_MS);
      // Without standbys the survivor must restore, unless it once ran these tasks; the newer one never has.
      const killedAt = performance.now();
      await live.shift().kill();
      const since = (waiting) => waiting.then(() => performance.now() - killedAt);
      const [runningMs, caughtUpMs] = await Promise.all(
        [tools.untilAll(live, () => live[0].tasks.length === PARTITIONS), traffic.flowing(live)].map(since),
      );
      times.push({ runningMs, caughtUpMs });
      rmSync(stateOf(round), { recursive: true, force: true });
    }

    await traffic.finish(live);
    await live[0].stop();
    await kafka.settle(topics.enriched);
    const committed = (await kafka.read(topics.enriched)).map(({ value }) => value).sort();
    if (committed.join('\n') !== (await traffic.batchAnswer(COMMAND)).join('\n'))
      throw new Error('the committed rows differ from those of a batch run');
    return times;
  } finally {
    traffic?.close();
    kafka.close();
    await Promise.all([...live.map((instance) => instance.kill()), broker.stop('SIGKILL')]);
  }
}

/** Puts the history in the topic of users, and in the file of the batch run. Returns the application's script. */
async function prepare(tools, { dir, topics, servers, versions, userCount, replicas }) {
  const { at, withClause, CLICKS, USERS, ENRICHED, JOIN } = tools;
  const history = join(dir, 'users.jsonl');
  const file = openSync(history, 'w');
  for (let from = 0; from < versions; from += 100_000) {
    const lines = Array.from({ length: Math.min(100_000, versions - from) }, (_, index) => {
      const number = from + index;
      return `{"user_id":${number % userCount},"tier":"h${number}","ts":"${at(number - versions)}"}\n`;
    });
    writeSync(file, lines.join(''));
  }
  closeSync(file);

  const on = (topic, more) =>
    withClause({ connector: 'kafka', topic, format: 'json', 'properties.bootstrap.servers': servers, ...more });
  const [load, script] = [join(dir, 'load.sql'), join(dir, 'enrich.sql')];
  const columns = '(user_id BIGINT, tier STRING, ts TIMESTAMP(3))';
  writeFileSync(
    load,
    `CREATE TABLE history ${columns} WITH ('connector' = 'filesystem', 'path' = ${quoted(history)}, 'format' = 'json');
    CREATE TABLE users ${columns} ${on(topics.users, { 'key.format': 'csv', 'key.fields': 'user_id' })};
    INSERT INTO users SELECT * FROM history;`,
  );
  await measureNode([COMMAND, 'run', load]);
  writeFileSync(
    script,
    `SET 'pipeline.name' = 'takeover';
    SET 'asof.state.standby-replicas' = '${replicas}';
    CREATE TABLE clicks ${CLICKS} ${on(topics.clicks, { 'properties.session.timeout.ms': String(SESSION_MS) })};
    CREATE TABLE users ${USERS} ${on(topics.users)};
    CREATE TABLE enriched ${ENRICHED} ${on(topics.enriched)};
    INSERT INTO enriched SELECT ${JOIN};`,
  );
  return script;
}
