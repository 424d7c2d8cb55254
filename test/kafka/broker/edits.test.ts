import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { addPartitions, deleteRecords } from '../../../src/connectors/kafka/client/admin.js';
import { BROADCAST, type Edit, editedApplication, expectRefusal, VIEW } from '../support/edits.js';
import { describeKafka, finalRows, kafka, MORTAL } from '../support/kafka.js';

const renamed = (sql: string): string =>
  sql
    .replace(/(TABLE|FROM) clicks\b/g, '$1 visits')
    .replace(/(TABLE|JOIN) users\b/g, '$1 people')
    .replace(/(TABLE|INTO) enriched\b/g, '$1 results')
    .replaceAll('joined', 'both_sides');

describeKafka('an edited application', () => {
  test.each([
    ['read whole', BROADCAST],
    ['repartitioned', ''],
  ])('goes on after every table is renamed, with a table that is %s', async (_, hint) => {
    const app = await editedApplication({ view: VIEW(hint) });
    app.flow();
    const first = app.run();
    await app.works(first);
    await first.stop();
    const second = app.run({ rewrite: renamed }, ...MORTAL);
    await app.works(second);
    await second.kill();
    // It has no use for these.
    await addPartitions(kafka.cluster, [`${app.name}-state-changelog`], 5);
    const third = app.run();
    await app.works(third);
    await app.drain({}, third);
    await app.expectBatch();
  });

  test("refuses another job's script, and one that would leave the group or its state behind", async () => {
    const app = await editedApplication();
    app.flow();
    const first = app.run();
    await app.works(first);
    await first.stop();

    const other: Edit = { sinks: [['enriched', await kafka.topic('other'), 'id BIGINT', 'SELECT id FROM joined']] };
    const counting: Edit['sinks'][number] = ['enriched', app.out, 'id BIGINT, n BIGINT', 'SELECT id, n FROM joined'];
    const withFile: Edit = {
      rewrite: (
        sql,
      ) => `${sql} CREATE TABLE copy (id BIGINT) WITH ('connector' = 'filesystem', 'path' = 'copy', 'format' = 'json');
        INSERT INTO copy SELECT id FROM clicks;`,
    };
    const ofSameGroup: Edit = {
      options: { 'properties.group.id': app.name },
      rewrite: (sql) => sql.replace(`'pipeline.name' = '${app.name}'`, `'pipeline.name' = '${app.name}-b'`),
    };
    for (const [edit, message] of [
      [other, new RegExp(`no step claims the state of\\s+the sink enriched \\(topic ${app.out}\\)[^]*another job's`)],
      [withFile, /is a Kafka application, and this script would run in one process, as it writes copy to /],
      [ofSameGroup, /has offsets from asof/],
      [
        { view: VIEW('', ', COUNT(*) OVER (PARTITION BY c.user_id ORDER BY c.ts) AS n'), sinks: [counting] },
        /the OVER window on the way to enriched .* is new, and would lack the rows/,
      ],
      [
        { view: VIEW().replace('FROM clicks', 'FROM (SELECT *, id + 1 AS n FROM clicks)') },
        /without the column `n`.*asof drain/,
      ],
    ] as const) {
      await expectRefusal(app.run(edit), message);
      expect(await app.check(edit)).toMatchObject({ status: 1, stdout: expect.stringMatching(message) });
    }
    await app.drain();
    await app.expectBatch();
    expect(await finalRows(other.sinks[0][1])).toEqual([]);
  });

  test('takes a new column and a new sink one instance at a time, and gives the sink up only when told', async () => {
    const app = await editedApplication();
    const audit = await kafka.topic('audit');
    const query = 'SELECT id, tier, url FROM joined WHERE MOD(id, 3) <> 1';
    const edit: Edit = {
      clickColumns: 'url STRING,',
      view: VIEW('', ', c.url'),
      sinks: [['audit', audit, 'id BIGINT, tier STRING, url STRING', query], app.enriched],
    };
    app.flow();
    const old = [app.run(), app.run()];
    for (const instance of old) await app.works(instance);
    expect(await app.check(edit)).toMatchObject({ status: 0 });

    const edited = [];
    for (const instance of old) {
      edited.push(app.run(edit));
      await app.works(edited.at(-1));
      await instance.stop();
    }
    await app.drain(edit, ...edited);
    await app.expectBatch();
    await app.expectBatch(audit, query, edit);

    await expectRefusal(app.run(), /the sink audit[^]*SET 'asof.state.drop' = 'audit'/);
    app.flow();
    const last = app.run({ settings: "SET 'asof.state.drop' = 'audit';" });
    await app.works(last);
    await app.drain({}, last);
    await app.expectBatch();
    expect(
      (await kafka.topicNames()).filter((topic) => topic.startsWith(app.name) && topic.endsWith('repartition')),
    ).toHaveLength(2);
  });

  test('reads a table again for its new column, unless its history is gone', async () => {
    const app = await editedApplication();
    const query = 'SELECT id, tier, city FROM joined';
    const edit: Edit = {
      userColumns: 'city STRING,',
      view: VIEW('', ', u.city'),
      sinks: [['enriched', app.out, 'id BIGINT, tier STRING, city STRING', query]],
    };
    app.flow();
    const old = app.run({}, '--state', join(dirname(app.scriptWith()), 'state'));
    await app.works(old);
    const edited = app.run(edit);
    await app.works(edited);
    const [since] = [app.sent()];
    await old.until(() => old.stderr.includes('an edited script has taken over'));
    await app.works(edited);
    await old.stop();
    expect(old.stderr).not.toContain('waiting for Kafka');
    await app.drain(edit, edited);
    const [rows, expected] = [await finalRows(app.out), await app.batch(query, edit)];
    expect(rows.slice(since)).toEqual(expected.slice(since));
    expect(rows).toEqual(expected.map((row, at) => ('city' in rows[at] ? row : { id: row.id, tier: row.tier })));

    await deleteRecords(kafka.cluster, [{ topic: app.users, partition: 0, offset: 1 }]);
    await expectRefusal(app.run(), /users has changed: its columns were .*'asof.state.drop' = 'users'/);
  });

  test('is unhealthy while only outdated instances are left, which work again once the edit is taken back', async () => {
    const app = await editedApplication({
      settings: "SET 'asof.health.commit-timeout' = '1 s'; SET 'execution.checkpointing.interval' = '20 ms';",
    });
    app.flow();
    const old = app.run({}, '--listen', '127.0.0.1:0');
    await app.works(old);
    const url = /listening on (\S+)/.exec(old.stderr)?.[1];
    const hasHealth = async (status: number) => (await fetch(`${url}/health`)).status === status;
    const edited = app.run({ userColumns: 'city STRING,' });
    await app.works(edited);
    await edited.stop();
    await old.until(() => old.stderr.includes('as no instance has its latest script'));
    await old.until(() => hasHealth(503));

    const back = app.run();
    await app.works(back);
    await back.stop();
    await app.works(old);
    await old.until(() => hasHealth(200));
    await app.drain({}, old);
    await app.expectBatch();
  });

  test('can place its join otherwise once it is drained', async () => {
    const app = await editedApplication();
    const edit: Edit = { view: VIEW(BROADCAST), settings: "SET 'asof.state.drop' = 'users';" };
    await app.send(200);
    const first = app.run();
    await first.until(() => first.tasks.length > 0);
    await expectRefusal(app.run(edit), /events may still wait in it.*asof drain/);
    await app.drain({}, first);
    await app.expectBatch();
    app.flow();
    const second = app.run(edit);
    await app.works(second);
    await app.drain(edit, second);
    await app.expectBatch();
  });
});
