import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { importTypeScript } from '../../scripts/import-typescript.mjs';
import { missingTools } from '../../scripts/services/java.mjs';
import { startKafka } from '../../scripts/services/kafka.mjs';
import { duckdbAnswer } from '../support/contenders.mjs';
import { recordHeadline } from '../support/headlines.mjs';
import { compilePeer, javaVersion, kafkaStreamsJars, optionArguments } from '../support/java-peer.mjs';
import { joinJob, scaledWorkload, workloadFolder } from '../support/join-job.mjs';
import { IN_PLACE, KafkaRig, PARTITIONS } from '../support/kafka-rig.mjs';
import { race } from '../support/measure.mjs';
import { heading, table, target, threadCount, timesTable } from '../support/report.mjs';

const PACED = { perSecond: 10_000, warmUpSeconds: 5, seconds: 30 };

const JVM = ['-XX:+UseParallelGC', '-Xmx512m'];
const SETTINGS = {
  'processing.guarantee': 'exactly_once_v2',
  'commit.interval.ms': 2000,
  'producer.transaction.timeout.ms': 120_000,
  'producer.batch.size': 262_144,
  'producer.linger.ms': 100,
  'consumer.max.poll.records': 10_000,
  'buffered.records.per.partition': 10_000,
  'join.grace': 'PT5S',
  // The table runs ahead of the clicks that wait, so a history of a minute loses matches.
  'join.history': 'P1D',
  'join.segment': 'P31D',
  'rocksdb.write.buffer.kb': 65_536,
};

export const about = 'the join workload on Kafka, exactly once, beside Kafka Streams; the delay at a steady rate';

export async function run(options) {
  const { cache, scratch, runs, scale, headline } = options;
  const missing = missingTools();
  if (missing !== undefined) return console.log(`\nThe Kafka suite is skipped: ${missing}`);
  const { TestClient } = await importTypeScript(new URL('../../test/kafka/support/client.ts', import.meta.url));
  const program = await compilePeer('StreamsJoin', await kafkaStreamsJars(), scratch);
  const size = scaledWorkload(scale);
  const job = joinJob(await workloadFolder(cache, size));
  const expected = await duckdbAnswer(job, scratch);
  const broker = await startKafka({ dir: join(scratch, 'broker'), fast: true });
  const kafka = new TestClient(broker.servers);
  try {
    const rig = new KafkaRig(kafka, scratch, job, size.events);
    await rig.load();
    const raceOf = (engines) =>
      race(
        Object.entries(engines).map(([name, engine]) => rig.contender(name, engine)),
        runs,
        expected,
      );
    for (const threads of options.threads) await reportContest(rig, raceOf, program, threads, options);
    if (headline) return;
    await reportVariants(rig, raceOf);
    await reportDelay(rig);
  } finally {
    kafka.close();
    await broker.stop('SIGKILL');
  }
}

/** Kafka Streams takes the topics to be partitioned alike, so asof is told that they are. */
async function reportContest(rig, raceOf, program, threads, options) {
  heading(`The join from Kafka to Kafka, exactly once, with state on disk, ${threadCount(threads)} beside the broker`);
  const settings = { ...SETTINGS, 'num.stream.threads': threads };
  const [theirs, ours] = await raceOf({
    'Kafka Streams': rig.kafkaStreams([...JVM, ...program], settings),
    'asof, joined in place': rig.asof({ options: IN_PLACE, durable: true, threads }),
  });
  timesTable([theirs, ours]);
  console.log(`- the committed answer of each engine, which is DuckDB's: ${ours.answer}`);
  console.log(`- Kafka Streams, on ${javaVersion()}: ${[...JVM, ...optionArguments(settings)].join(' ')}`);
  console.log('- asof: its defaults, --state and --threads, in one process');
  target("speed, as a multiple of Kafka Streams'", theirs.seconds / ours.seconds, { atLeast: 5 }, 'x');
  recordHeadline(options, { peer: 'Kafka Streams', work: `exactly once, ${threadCount(threads)}`, ours, theirs });
}

async function reportVariants(rig, raceOf) {
  heading('Other ways to run it, on one thread');
  const results = await raceOf({
    'repartitioned, state in memory': rig.asof({}),
    'repartitioned, with --state': rig.asof({ durable: true }),
    'joined in place, state in memory': rig.asof({ options: IN_PLACE }),
  });
  timesTable(results);
  target('events a second, by default', rig.events / results[0].seconds, { atLeast: 200_000 });
}

async function reportDelay(rig) {
  heading(
    `From input to committed output, at ${PACED.perSecond.toLocaleString('en-US')} events a second with a quiet dimension`,
  );
  const results = [await delaysOf(rig, {}), await delaysOf(rig, IN_PLACE)];
  const ms = (delays, share) => delays[Math.floor(share * (delays.length - 1))];
  table(
    ['', 'median', '99th percentile', 'greatest'],
    results.map((delays, index) => [
      ['repartitioned', 'joined in place'][index],
      ...[0.5, 0.99, 1].map((share) => `${Math.round(ms(delays, share))} ms`),
    ]),
  );
  target('the 99th percentile, by default', ms(results[0], 0.99), { atMost: 500 }, ' ms');
}

/** The delays in milliseconds, ascending, from when an event was due to be sent until a reader has it committed. */
async function delaysOf(rig, options) {
  const clicks = await rig.kafka.topic('paced', PARTITIONS);
  return rig.using(rig.asof({ options, clicks }), (app, output) => sendPaced(rig.kafka, app, clicks, output));
}

async function sendPaced(kafka, app, clicks, output) {
  const click = (id) => {
    const user_id = (id * 7919) % 100_000;
    const event_time = new Date().toISOString().replace('T', ' ').slice(0, 23);
    return { key: user_id, value: { click_id: id, user_id, url: `/p/${id % 20_000}`, amount: 9.99, event_time } };
  };
  // These come out once every task has read all of the dimension.
  const first = 1000;
  const total = first + PACED.perSecond * (PACED.warmUpSeconds + PACED.seconds);
  const delays = [];
  let [received, startedAt] = [0, Infinity];
  const dueAt = (id) => startedAt + ((id - first) * 1000) / PACED.perSecond;
  const onRecords = ({ length, values }) => {
    const now = performance.now();
    for (let row = 0; row < length; row++) {
      const id = Number.parseInt(
        values.bytes.latin1Slice(values.starts[row] + '{"click_id":'.length, values.ends[row]),
        10,
      );
      if (id >= first + PACED.perSecond * PACED.warmUpSeconds) delays.push(now - dueAt(id));
    }
    received += length;
  };
  const reading = kafka.follow(output, onRecords, () => received >= total || !app.isAlive);
  const clicksOf = (from, to) => Array.from({ length: to - from }, (_, index) => click(from + index));
  await kafka.send(clicks, clicksOf(0, first));
  for (; received < first; await sleep(50)) app.check();
  startedAt = performance.now();
  for (let sent = first; sent < total; await sleep(5)) {
    const due = Math.min(total, first + Math.floor(((performance.now() - startedAt) * PACED.perSecond) / 1000));
    await kafka.send(clicks, clicksOf(sent, (sent = due)));
  }
  await reading;
  return delays.sort((a, b) => a - b);
}
