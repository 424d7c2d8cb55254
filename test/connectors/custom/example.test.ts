import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { asof, launchNode } from '../../support/command.js';
import { folderWith } from '../../support/files.js';

test('the example connector keeps the contract', async () => {
  const { status, stdout } = await launchNode(['--test-reporter=tap', 'examples/connector/spool.test.mjs']).ended;
  expect(stdout).toMatch(/# pass 2\n# fail 0/);
  expect(status).toBe(0);
});

test('the command loads it, and a second run copies nothing again', async () => {
  const dir = folderWith();
  const out = join(dir, 'out');
  for (let run = 0; run < 2; run++) {
    const flags = ['--var', `OUT=${out}`, '--state', join(dir, 'state')];
    const { status, stderr } = await asof(['run', 'examples/connector/large-orders.sql', ...flags]);
    expect(status, stderr).toBe(0);
    const segments = readdirSync(out).filter((name) => name.endsWith('.json'));
    expect(segments.flatMap((name) => JSON.parse(readFileSync(join(out, name), 'utf8')))).toEqual([
      { id: '2', amount: '340.00' },
      { id: '3', amount: '125.75' },
    ]);
  }
});

test("check reports what a connector's own check throws", async () => {
  const cwd = folderWith({
    'away.cjs': `module.exports = () => ({ location: 'x', sink: { open() {} }, check() { throw new Error('no route'); } });`,
    'copy.sql': `CREATE TABLE t (n INT) WITH ('connector' = 'away.cjs'); INSERT INTO t VALUES (1);`,
  });
  const { status, stdout } = await asof(['check', 'copy.sql'], { cwd });
  expect(stdout).toContain("the connector 'away.cjs' of table t failed in check: no route");
  expect(status).not.toBe(0);
});
