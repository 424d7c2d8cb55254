// The join workload in topics of a real broker, and the engines that join them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { COMMAND, columnList, digestOf, quoted, withOptions } from './contenders.mjs';
import { JAVA, optionArguments } from './java-peer.mjs';
import { CLICK_TIMING, CLICKS, USER_TIMING, USERS } from './join-job.mjs';
import { measureNode, usageOf } from './measure.mjs';

export const PARTITIONS = 6;

const KEYED = { 'key.format': 'csv', 'key.fields': 'user_id' };
export const IN_PLACE = { ...KEYED, 'asof.partitioned-by': 'key' };

const POLL_MS = 50;
const QUIET_MS = 1500;
const STALL_MS = 90_000;

/** A process that runs until it is killed. */
class EngineProcess {
  #stderr = '';

  constructor(command, args) {
    this.child = spawn(command, args, { stdio: ['ignore', 'ignore', 'pipe'] });
    this.exit = once(this.child, 'exit');
    this.child.stderr.on('data', (chunk) => (this.#stderr += chunk));
  }

  get isAlive() {
    return this.child.exitCode === null && this.child.signalCode === null;
  }

  check(isWell = true) {
    if (!this.isAlive || !isWell) throw new Error(`an engine ended early or stalled:\n${this.#stderr.slice(-5000)}`);
  }

  usage() {
    return usageOf(this.child.pid);
  }

  async kill(signal) {
    this.child.kill(signal);
    await this.exit;
  }
}

export class KafkaRig {
  /** `kafka` is the client of the tests. */
  constructor(kafka, scratch, job, events) {
    Object.assign(this, { kafka, scratch, job, events });
  }

  /** Fills the topics from the workload's files, keyed by user and partitioned as Java does. */
  async load() {
    this.clicks = await this.kafka.topic('clicks', PARTITIONS);
    this.users = await this.kafka.topic('users', PARTITIONS);
    await this.#runToEnd(`${this.job.tables}
      CREATE TABLE click_topic (${columnList(CLICKS)}) ${this.#on(this.clicks, KEYED)};
      CREATE TABLE user_topic (${columnList(USERS)}) ${this.#on(this.users, KEYED)};
      INSERT INTO click_topic SELECT * FROM clicks;
      INSERT INTO user_topic SELECT * FROM users;`);
    // Kafka Streams holds the last clicks until stream time moves on. asof passes over records without a value.
    const end = { key: 'end', value: null, timestamp: Date.UTC(2026, 0, 31, 0, 1) };
    await this.kafka.send(
      this.clicks,
      Array.from({ length: PARTITIONS }, (_, partition) => ({ ...end, partition })),
    );
  }

  asof({ options = {}, durable = false, threads = 1, clicks = this.clicks }) {
    return (name, output, state) => {
      const script = join(this.scratch, 'application.sql');
      writeFileSync(
        script,
        `SET 'pipeline.name' = '${name}';
        CREATE TABLE clicks (${columnList(CLICKS)}, ${CLICK_TIMING}) ${this.#on(clicks, options)};
        CREATE TABLE users (${columnList(USERS)}, ${USER_TIMING}) ${this.#on(this.users, options)};
        CREATE TABLE result (${columnList(this.job.result)}) ${this.#on(output)};
        INSERT INTO result ${this.job.query};`,
      );
      const args = [COMMAND, 'run', script, '--threads', String(threads), ...(durable ? ['--state', state] : [])];
      return new EngineProcess(process.execPath, args);
    };
  }

  /** `java` is the JVM's flags and the program. */
  kafkaStreams(java, settings) {
    return (name, output, state) => {
      const places = {
        'application.id': name,
        'bootstrap.servers': this.kafka.servers,
        'state.dir': state,
        'join.clicks': this.clicks,
        'join.users': this.users,
        'join.output': output,
      };
      const quiet = [`-Djava.io.tmpdir=${this.scratch}`, '-Dorg.slf4j.simpleLogger.defaultLogLevel=warn'];
      return new EngineProcess(JAVA, [...quiet, ...java, ...optionArguments({ ...places, ...settings })]);
    };
  }

  /** Starts an engine under a new name, gives `use` its process and its output topic, and removes all that it made. */
  async using(engine, use) {
    const { kafka } = this;
    const [name, state] = [kafka.name('bench'), join(this.scratch, 'state')];
    // Kafka Streams stamps its output with the events' times, which may be older than the broker keeps records.
    const output = await kafka.topic(`${name}-output`, PARTITIONS, { 'retention.ms': -1 });
    const running = engine(name, output, state);
    try {
      return await use(running, output);
    } finally {
      await running.kill('SIGKILL');
      for (const topic of await kafka.topicNames()) if (topic.startsWith(name)) await kafka.deleteTopic(topic);
      rmSync(state, { recursive: true, force: true });
    }
  }

  /** For `race`: an engine is timed from its start until its last row is committed. */
  contender(name, engine) {
    let answer;
    const replay = async (running, output) => {
      const sample = await this.#untilWhole(running, output);
      await running.kill('SIGKILL');
      answer ??= await this.#digestOf(output);
      return sample;
    };
    return { name, run: () => this.using(engine, replay), answer: () => answer };
  }

  /** While the engine works, only offsets are watched, which costs it nothing. Markers take some, so rows are counted after. */
  async #untilWhole(running, output) {
    const startedAt = performance.now();
    let [offsets, grewAt, usage] = [0, startedAt];
    for (;;) {
      await sleep(POLL_MS);
      const now = await this.kafka.offsetCount(output);
      if (now > offsets) [offsets, grewAt, usage] = [now, performance.now(), running.usage()];
      const quietMs = performance.now() - grewAt;
      running.check(quietMs < STALL_MS);
      if (offsets < this.events || quietMs < QUIET_MS) continue;
      let rows = 0;
      await this.kafka.follow(output, ({ length }) => (rows += length));
      const isWhole = rows >= this.events && (await this.kafka.offsetCount(output)) === offsets;
      if (isWhole) return { ...usage, seconds: (grewAt - startedAt) / 1000 };
    }
  }

  async #digestOf(topic) {
    const { result, checks } = this.job;
    const path = join(this.scratch, 'out.jsonl');
    rmSync(path, { force: true });
    await this.#runToEnd(`
      CREATE TABLE topic (${columnList(result)}) ${this.#on(topic, { 'scan.bounded.mode': 'latest-offset' })};
      CREATE TABLE file (${columnList(result)}) WITH ('connector' = 'filesystem', 'path' = ${quoted(path)}, 'format' = 'json');
      INSERT INTO file SELECT * FROM topic;`);
    return digestOf(path, result, checks);
  }

  #runToEnd(sql) {
    const script = join(this.scratch, 'copy.sql');
    writeFileSync(script, sql);
    return measureNode([COMMAND, 'run', script]);
  }

  #on(topic, options = {}) {
    const servers = { 'properties.bootstrap.servers': this.kafka.servers };
    return withOptions({ connector: 'kafka', topic, ...servers, format: 'json', ...options });
  }
}
