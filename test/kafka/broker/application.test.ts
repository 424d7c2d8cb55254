import { existsSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { deleteRecords, deleteTopics, ensureTopics } from '../../../src/connectors/kafka/client/admin.js';
import { asof } from '../../support/command.js';
import { at, JOIN } from '../support/enrichment.js';
import {
  describeKafka,
  enrichment,
  feeder,
  finalRows,
  kafka,
  launch,
  launchProgram,
  MORTAL,
  onTopic,
  SESSION,
  rowsOnceThere,
  scriptOf,
} from '../support/kafka.js';

/** A script that copies the ids of one topic to another. */
async function copying(options = {}, sinkOptions = {}) {
  const [name, from, to] = [kafka.name('app'), await kafka.topic('from'), await kafka.topic('to')];
  const scriptWith = (more = {}) =>
    scriptOf(`
      SET 'pipeline.name' = '${name}';
      CREATE TABLE a (id INT) ${onTopic(from, { ...SESSION, ...options, ...more })};
      CREATE TABLE b (id INT) ${onTopic(to, sinkOptions)};
      INSERT INTO b SELECT * FROM a;`);
  const send = (...values: unknown[]) =>
    kafka.send(
      from,
      values.map((value) => ({ key: 'k', value: typeof value === 'number' ? { id: value } : value })),
    );
  return { name, from, to, send, scriptWith, script: scriptWith() };
}

describeKafka('owners', () => {
  test('a paused owner is fenced, and works again once it has rejoined', async () => {
    // It commits only when it must, so it is paused with all its work uncommitted.
    const app = await copying();
    const slow = scriptOf(
      `SET 'execution.checkpointing.interval' = '1 h';${readFileSync(app.script, 'utf8')} SELECT * FROM a;`,
    );
    const former = launch('run', slow, ...MORTAL);
    await former.until(() => former.tasks.length === 1);
    await app.send(1, 2, 3);
    await former.until(() => former.stdout.includes('{"id":3}'));
    former.signal('SIGSTOP');

    const next = launch('run', app.script);
    await rowsOnceThere(next, app.to, 3);
    former.signal('SIGCONT');
    await former.until(() => former.stderr.includes('Kafka refused a commit') && former.stderr.includes('standing by'));
    await next.stop();
    await app.send(4);
    await former.until(() => former.stdout.includes('{"id":4}'));
    await former.stop();
    expect(await finalRows(app.to)).toEqual([1, 2, 3, 4].map((id) => ({ id })));
  });

  test("a dead member's open transaction is aborted by its successor, and not left to time out", async () => {
    const app = await enrichment();
    const traffic = feeder(app);
    const first = app.run(...MORTAL);
    await traffic.send(100);
    await traffic.expectAll(first);
    await first.kill();
    // What a second member leaves that dies while it commits. Its timeout is far beyond this test's.
    const id = `${app.name}-1`;
    const dying = await kafka.begin(app.enriched, [{ value: { id: -1 } }], id);
    await dying.send(await kafka.outboxOf(`${app.name}-state-changelog`, [{ key: 'half', value: 'written' }]));
    await traffic.send(100);
    await traffic.expectAll(app.run());
  });

  test('a step that blocks for longer than the session does not cost the membership', async () => {
    const app = await copying();
    const blocker = scriptOf('', {
      'block.mjs': `
        import { Session } from ${JSON.stringify(new URL('../../../dist/index.js', import.meta.url).href)};
        const result = Session.embedded({ variables: { TEST_SESSION_MS: '5000' }, onWarning: console.error, onNotice: console.error }).sql(${JSON.stringify(`${readFileSync(app.script, 'utf8')} SELECT * FROM a`)});
        for await (const { id } of result) if (id === 1) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 7000);`,
    });
    const instance = launchProgram(join(dirname(blocker), 'block.mjs'));
    await app.send(1);
    await rowsOnceThere(instance, app.to, 1);
    await app.send(2);
    await rowsOnceThere(instance, app.to, 2);
    expect(instance.stderr.trim()).toBe(`${app.name}: running task 0 of 1`);
  });

  test('at least once writes its rows outside the transaction', async () => {
    const app = await copying({}, { 'sink.delivery-guarantee': 'at-least-once' });
    const instance = launch('run', app.script);
    for (const id of [1, 2]) {
      await app.send(id);
      await rowsOnceThere(instance, app.to, id);
    }
    // No commit marker lies between them.
    expect((await kafka.read(app.to)).map(({ offset }) => offset)).toEqual([0, 1]);
  });

  test('a first start at the latest offset is remembered', async () => {
    const app = await copying({ 'scan.startup.mode': 'latest-offset' });
    await app.send(1);
    const first = launch('run', app.script);
    await first.until(() => first.tasks.length === 1);
    await first.stop();
    await app.send(2);
    expect(await rowsOnceThere(launch('run', app.script), app.to, 1)).toEqual([{ id: 2 }]);
  });
});

describeKafka('state', () => {
  test('local state is reused, and is rebuilt from the changelog when it is gone', async () => {
    const app = await enrichment();
    const state = join(dirname(app.script), 'state');
    const traffic = feeder(app);
    const round = async (...flags: string[]) => {
      await traffic.send(300);
      const instance = app.run(...flags);
      await traffic.expectAll(instance);
      await instance.stop();
      return instance.stderr;
    };
    await round('--state', state);
    expect(await round('--state', state)).not.toContain('restoring');
    expect(await round()).toMatch(/restoring tasks? [\d, ]+ from the changelog: \d+% of [\d,]+ records/);
    // The folder is now behind, and catches up.
    await round('--state', state);
    rmSync(state, { recursive: true });
    expect(await round('--state', state)).toContain('restoring');
  });

  test('local state is used however old it is if it lacks nothing, and not if it may have missed a delete', async () => {
    const app = await enrichment({ partitions: [1, 1] });
    await ensureTopics(kafka.cluster, [
      {
        name: `${app.name}-state-changelog`,
        partitions: 1,
        configs: { 'cleanup.policy': 'compact', 'delete.retention.ms': 1 },
      },
    ]);
    const [state, stats] = ['state', 'stats.json'].map((name) => join(dirname(app.script), name));
    const traffic = feeder(app);
    const restoredBy = async (...flags: string[]) => {
      await traffic.send(100);
      const instance = app.run('--stats', stats, ...flags);
      await traffic.expectAll(instance);
      await instance.stop();
      await kafka.settle(`${app.name}-state-changelog`);
      return JSON.parse(readFileSync(stats, 'utf8')).counters.restoredOffsets ?? 0;
    };
    await restoredBy('--state', state);
    expect(await restoredBy('--state', state)).toBe(0);
    await restoredBy();
    const changelogEnd = (await kafka.read(`${app.name}-state-changelog`)).at(-1).offset;
    expect(await restoredBy('--state', state)).toBeGreaterThanOrEqual(changelogEnd);
  });

  test('an edited script goes on from the state, unless it spreads its keys otherwise', async () => {
    const app = await enrichment();
    const traffic = feeder(app);
    await traffic.send(100);
    const first = app.run();
    await traffic.expectAll(first);

    app.edit({ select: `/*+ BROADCAST(users) */ ${JOIN}` });
    const beside = app.run();
    expect(await beside.ended).toBe(1);
    expect(beside.stderr).toMatch(/repartition topic users_versions is gone.*asof drain/);
    await first.stop();
    app.edit({ select: JOIN });
    expect((await asof(['drain', app.script])).status).toBe(0);
    app.edit({ select: `/*+ BROADCAST(users) */ ${JOIN}` });
    const after = app.run();
    expect(await after.ended).toBe(1);
    expect(after.stderr).toMatch(/users has changed: .* was repartitioned by \(BIGINT\) and is now read whole/);

    app.edit({ select: `${JOIN} WHERE c.id >= 0` });
    await traffic.send(100);
    await traffic.expectAll(app.run());
  });

  test('an application whose changelog was deleted does not start over unasked', async () => {
    const app = await copying();
    await app.send(1);
    const first = launch('run', app.script);
    await rowsOnceThere(first, app.to, 1);
    await first.stop();
    await deleteTopics(kafka.cluster, [`${app.name}-state-changelog`]);
    const second = launch('run', app.script);
    expect(await second.ended).toBe(1);
    expect(second.stderr).toMatch(
      /has offsets from asof, but the topic .* does not exist; start afresh with `asof reset`/,
    );
  });

  test('reset shows what it removes, asks, and lets the next run start afresh', async () => {
    const app = await enrichment();
    const state = join(dirname(app.script), 'state');
    const neighbour = `${app.name}-2-state-changelog`;
    await ensureTopics(kafka.cluster, [{ name: neighbour, partitions: 1 }]);
    const traffic = feeder(app);
    await traffic.send(100);
    const instance = app.run('--state', state);
    await traffic.expectAll(instance);
    const reset = (stdin: string, ...flags: string[]) =>
      asof(['reset', app.script, '--state', state, ...MORTAL, ...flags], { stdin });
    expect(await reset('y\n')).toMatchObject({ status: 1, stderr: expect.stringContaining('is still running') });
    await instance.stop();

    const declined = await reset('');
    expect(declined.status).toBe(1);
    for (const item of [
      `the group ${app.name}`,
      `the topic ${app.name}-state-changelog`,
      join(state, app.name, 'task-2'),
    ]) {
      expect(declined.stdout).toContain(item);
    }
    expect(await app.internalTopics()).toHaveLength(5);

    expect((await reset('y\n')).status).toBe(0);
    expect(await app.internalTopics()).toEqual(['2-state-changelog']);
    expect(await kafka.committed(app.name)).toEqual({});
    expect(existsSync(join(state, app.name))).toBe(false);
    expect((await reset('', '--yes')).stdout).toContain('nothing to remove');
    expect(await rowsOnceThere(app.run('--state', state), app.enriched, 200)).toHaveLength(200);
  });
});

describeKafka('bad input', () => {
  test('an unreadable record stops the run just before it, and a flag skips just that one', async () => {
    const app = await copying();
    await app.send(1, '{"id": "two"}', 3, 'four', 5);
    const first = launch('run', app.script);
    expect(await first.ended).toBe(1);
    expect(first.stderr).toContain(`topic '${app.from}', partition 0, offset 1: `);
    expect(first.stderr).toContain(`--skip-record ${app.from}:0:1.`);
    expect(await kafka.committed(app.name)).toEqual({ [`${app.from}:0`]: 1 });
    expect(await finalRows(app.to)).toEqual([{ id: 1 }]);

    const second = launch('run', app.script, '--skip-record', `${app.from}:0:1`);
    expect(await second.ended).toBe(1);
    expect(second.stderr).toContain('offset 3');
    const third = launch('run', app.script, '--skip-record', `${app.from}:0:3`);
    expect(await rowsOnceThere(third, app.to, 3)).toEqual([{ id: 1 }, { id: 3 }, { id: 5 }]);
  });

  test('dead letters carry their reason, and commit with the rows around them', async () => {
    const dead = await kafka.topic('dead');
    const app = await copying({ 'asof.dead-letter-topic': dead });
    await app.send(1, '{"id": "two"}', 3);
    const uncommitted = launch(
      'run',
      scriptOf(`SET 'execution.checkpointing.interval' = '1 h';${readFileSync(app.script, 'utf8')} SELECT * FROM a;`),
      ...MORTAL,
    );
    await uncommitted.until(() => uncommitted.stdout.includes('{"id":3}'));
    await uncommitted.kill();

    const instance = launch('run', app.script);
    expect(await rowsOnceThere(instance, app.to, 2)).toEqual([{ id: 1 }, { id: 3 }]);
    await instance.stop();
    await kafka.settle(dead);
    const headers = {
      'asof.reason': expect.stringContaining('`id`'),
      'asof.topic': app.from,
      'asof.partition': '0',
      'asof.offset': '1',
    };
    expect(await kafka.read(dead)).toMatchObject([{ key: 'k', value: '{"id": "two"}', headers }]);
    expect(instance.stderr).toContain('1 rejected');
  });

  test('offsets lost to retention stop the run, unless the table says to skip them', async () => {
    const app = await copying({ 'properties.auto.offset.reset': 'earliest' });
    await app.send(1);
    const first = launch('run', app.script);
    await rowsOnceThere(first, app.to, 1);
    await first.stop();
    await app.send(2, 3, 4);
    await deleteRecords(kafka.cluster, [{ topic: app.from, partition: 0, offset: 3 }]);
    const second = launch('run', app.script);
    expect(await second.ended).toBe(1);
    expect(second.stderr).toContain(`offsets 1 to 2 of partition 0 of topic '${app.from}' were lost to retention`);
    const third = launch('run', app.scriptWith({ 'asof.lost-offsets': 'skip' }));
    expect(await rowsOnceThere(third, app.to, 2)).toEqual([{ id: 1 }, { id: 4 }]);
  });

  test('a missing topic ends the run before anything is made', async () => {
    const app = await enrichment({ users: { topic: kafka.name('absent') } });
    await kafka.send(app.clicks, [{ value: { id: 1, user_id: 1, ts: at(0) } }]);
    const instance = app.run();
    expect(await instance.ended).toBe(1);
    expect(instance.stderr).toMatch(/the topic 'absent-\w+' does not exist/);
    expect(await app.internalTopics()).toEqual([]);
  });
});
