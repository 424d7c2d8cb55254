import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, inject, onTestFinished } from 'vitest';
import { CLI } from '../../support/command.js';
import { folderWith } from '../../support/files.js';
import { TestClient } from './client.js';
import { byId, CLICKS, ENRICHED, enrich, JOIN, keyedBy, traffic, USERS, withClause } from './enrichment.js';
import { Instance } from './instances.js';

/** The broker that all files share, or null without Java. */
export const broker = inject('kafka');
export const describeKafka = describe.skipIf(broker === null);
export const kafka = new TestClient(broker?.servers ?? 'none:1');
afterAll(() => kafka.close());

type Options = Record<string, string | undefined>;

/** The `WITH` clause of a JSON topic on the shared broker. */
export function onTopic(topic: string | undefined, options: Options = {}): string {
  return withClause({
    connector: 'kafka',
    topic,
    'properties.bootstrap.servers': kafka.servers,
    // On a loaded machine even the first contact can be slow.
    'properties.default.api.timeout.ms': '120000',
    format: 'json',
    ...options,
  });
}

export const BOUNDED = { 'scan.bounded.mode': 'latest-offset' };

/** Long, so that a busy machine costs no membership, unless a process is launched with {@link MORTAL}. */
export const SESSION = { 'properties.session.timeout.ms': '${TEST_SESSION_MS}' };
process.env.TEST_SESSION_MS = '60000';
/** The flags of a process that the test will kill or pause. */
export const MORTAL = ['--var', 'TEST_SESSION_MS=3000'];

/** Starts the built command. A process that outlives its test is killed. */
export function launch(...args: string[]): Instance {
  return launchProgram(CLI, ...args);
}

export function launchProgram(path: string, ...args: string[]): Instance {
  const instance = new Instance(path, args);
  onTestFinished(() => instance.kill());
  return instance;
}

export function scriptOf(sql: string, files: Record<string, string> = {}): string {
  return join(folderWith({ ...files, 'script.sql': sql }), 'script.sql');
}

/** The committed rows of a topic by id, once it has at least `count`. */
export function rowsOnceThere(instance: Instance, topic: string, count: number) {
  return instance.until(async () => {
    const rows = await kafka.rows(topic);
    return rows.length >= count && byId(rows);
  });
}

/** All that a stopped application has committed. */
export async function finalRows(topic: string) {
  await kafka.settle(topic);
  return byId(await kafka.rows(topic));
}

export interface EnrichmentOptions {
  partitions?: [clicks: number, users: number];
  clicks?: Options;
  users?: Options;
  enriched?: Options;
  /** Replaces the definition of `users`, given that of its topic. */
  defineUsers?: (clause: string) => string;
  settings?: string;
  select?: string;
  files?: Record<string, string>;
  userConfigs?: Record<string, string | number>;
}

/** Three new topics, and the script that enriches the clicks. */
export async function enrichment(options: EnrichmentOptions = {}) {
  const [clickCount, userCount] = options.partitions ?? [3, 2];
  const name = kafka.name('app');
  const [clicks, users, enriched] = await Promise.all([
    kafka.topic('clicks', clickCount),
    kafka.topic('users', userCount, options.userConfigs),
    kafka.topic('enriched', 2),
  ]);
  const sqlOf = ({
    settings = '',
    select = JOIN,
    defineUsers = (clause) => `CREATE TABLE users ${USERS} ${clause};`,
    ...tables
  }: EnrichmentOptions) => `
    SET 'pipeline.name' = '${name}';
    ${settings}
    CREATE TABLE clicks ${CLICKS} ${onTopic(clicks, { ...SESSION, ...tables.clicks })};
    ${defineUsers(onTopic(users, tables.users))}
    CREATE TABLE enriched ${ENRICHED} ${onTopic(enriched, tables.enriched)};
    INSERT INTO enriched SELECT ${select};`;
  const script = scriptOf(sqlOf(options), options.files);
  return {
    name,
    clicks,
    users,
    enriched,
    script,
    run: (...flags: string[]) => launch('run', script, ...flags),
    edit: (changes: EnrichmentOptions) => writeFileSync(script, sqlOf({ ...options, ...changes })),
    internalTopics: async () =>
      (await kafka.topicNames())
        .filter((topic) => topic.startsWith(name))
        .map((topic) => topic.slice(name.length + 1))
        .sort(),
  };
}

/** Sends further traffic to an application at each call, and knows the answer to all of it. */
export function feeder(app) {
  const all = { clicks: [], users: [] };
  return {
    all,
    async send(count: number) {
      const { clicks, users } = traffic(all.clicks.length, count);
      await kafka.send(app.users, keyedBy('user_id', users));
      await kafka.send(app.clicks, keyedBy('id', clicks));
      all.clicks.push(...clicks);
      all.users.push(...users);
    },
    /** Waits for as many rows as there are clicks, and checks them. */
    async expectAll(instance) {
      expect(await rowsOnceThere(instance, app.enriched, all.clicks.length)).toEqual(enrich(all.clicks, all.users));
    },
  };
}
