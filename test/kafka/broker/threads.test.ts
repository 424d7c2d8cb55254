import { readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { get, newSession, paged, PATIENT } from '../../queries/support.js';
import { at, CLICKS, ENRICHED } from '../support/enrichment.js';
import type { Instance } from '../support/instances.js';
import { describeKafka, enrichment, feeder, finalRows, kafka, MORTAL, onTopic } from '../support/kafka.js';

const urlOf = ({ stderr }: Instance) => /listening on (\S+)/.exec(stderr)?.[1];
const statusOf = async (instance: Instance) => (await get(urlOf(instance), '/status')).body;

describeKafka('an instance on several threads', () => {
  test('gives each row once across a kill, and opens its folders with any number of threads', async () => {
    const app = await enrichment({ partitions: [4, 2] });
    const [state, stats] = ['state', 'stats.json'].map((name) => join(dirname(app.script), name));
    const traffic = feeder(app);
    const killed = app.run('--threads', '2', '--state', state, ...MORTAL);
    await traffic.send(300);
    await traffic.expectAll(killed);
    await traffic.send(3000);
    await killed.kill();

    for (const [round, threads] of [3, 1, 9].entries()) {
      const instance = app.run('--threads', String(threads), '--state', state, '--stats', stats);
      await traffic.send(200);
      await traffic.expectAll(instance);
      await instance.stop();
      expect(instance.stderr).toContain('running tasks 0, 1, 2, 3 of 4');
      const figures = JSON.parse(readFileSync(stats, 'utf8'));
      expect(figures.threads).toBe(Math.min(threads, 4));
      if (round === 0) continue;
      expect(instance.stderr).not.toContain('restoring');
      expect(figures.sinks).toMatchObject([{ name: 'enriched', rows: 200 }]);
    }
    expect(await finalRows(app.enriched)).toHaveLength(3900);
  });

  test('answers for the tasks of every thread, and ends the threads whose tasks have left', async () => {
    const app = await enrichment({ partitions: [3, 1] });
    const traffic = feeder(app);
    const first = app.run('--threads', '3', '--listen', '0');
    await traffic.send(500);
    await traffic.expectAll(first);
    const joinOf = ({ steps }) => steps.find(({ kind }) => kind === 'temporal-join');
    await first.until(async () => joinOf(await statusOf(first)).rowsOut === 500);
    expect(await statusOf(first)).toMatchObject({ stats: { threads: 3 }, group: { runningTasks: 3 } });
    await first.until(async () => (await get(urlOf(first), '/ready')).status === 200);
    const userCount = () => new Set(traffic.all.users.map(({ user_id }) => user_id)).size;
    const entries = await paged(urlOf(first), '/stores/users/entries', { limit: 7 });
    expect(entries).toHaveLength(userCount());

    const second = app.run('--threads', '1', '--listen', '0');
    await second.until(() => second.tasks.length === 1 && first.tasks.length === 2);
    await traffic.send(100);
    await traffic.expectAll(second);
    await second.until(async () => (await get(urlOf(second), '/stores/users/count')).body.count === userCount());
    const { stats } = await statusOf(first);
    expect(stats.threads).toBe(2);
    expect(stats.sinks[0].rows).toBeGreaterThan(500);
  });

  test('stops for a bad record of a worker as it does on one thread, and sets it aside when told to', async () => {
    const app = await enrichment({ partitions: [2, 1], select: "id, 'none' FROM clicks" });
    const click = (id: unknown) => ({ partition: 1, value: { id, user_id: 1, ts: at(0) } });
    await kafka.send(app.clicks, [click(1), click('two'), click(3)]);
    const messages: string[] = [];
    for (const threads of ['2', '1']) {
      const instance = app.run('--threads', threads);
      expect(await instance.ended).toBe(1);
      messages.push(instance.stderr.slice(instance.stderr.indexOf(`topic '${app.clicks}'`)));
      expect(await finalRows(app.enriched)).toEqual([{ id: 1, tier: 'none' }]);
    }
    expect(messages[0]).toContain(`--skip-record ${app.clicks}:1:1`);
    expect(messages[0]).toBe(messages[1]);

    const rejects = join(dirname(app.script), 'rejects.jsonl');
    const instance = app.run('--threads', '2', '--rejects', rejects);
    await instance.until(async () => (await kafka.rows(app.enriched)).length === 2);
    expect(JSON.parse(readFileSync(rejects, 'utf8'))).toMatchObject({
      table: 'clicks',
      text: expect.stringContaining('two'),
    });
  });

  test("keeps a plan that calls the program's function on the main thread", async () => {
    const app = await enrichment({ partitions: [2, 1] });
    await kafka.send(
      app.clicks,
      [0, 1].map((id) => ({ partition: id, value: { id, user_id: 1, ts: at(0) } })),
    );
    const session = newSession({ threads: 2, settings: { 'pipeline.name': app.name } });
    session.createFunction('tier_of', { parameters: ['BIGINT'], returns: 'STRING', evaluate: (id) => `t${id}` });
    const run = session.sql(`CREATE TABLE clicks ${CLICKS} ${onTopic(app.clicks)};
      CREATE TABLE enriched ${ENRICHED} ${onTopic(app.enriched)};
      INSERT INTO enriched SELECT id, tier_of(id) FROM clicks`);
    await run.start();
    await expect.poll(() => run.stats?.sinks[0]?.rows, PATIENT).toBe(2);
    expect(run.stats?.threads).toBe(1);
  });
});
