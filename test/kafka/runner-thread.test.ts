import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { Closed } from '../../src/connectors/kafka/client/errors.js';
import type { RunnerOptions } from '../../src/deploy/kafka/task-runner.js';
import { RunnerThread } from '../../src/deploy/kafka/threads/runner-thread.js';
import { Catalog } from '../../src/plan/catalog.js';
import { distribute } from '../../src/plan/distribute.js';
import { parseScript } from '../../src/sql/parse.js';

function copyBetweenTopics(port: number) {
  const table = (name: string) => `CREATE TABLE ${name} (n INT) WITH ('connector' = 'kafka', 'topic' = '${name}',
    'format' = 'json', 'properties.bootstrap.servers' = '127.0.0.1:${port}');`;
  const text = `SET 'pipeline.name' = 'app'; ${table('a')} ${table('b')} INSERT INTO b SELECT n FROM a`;
  const catalog = new Catalog({ baseDir: '.' });
  for (const statement of parseScript({ name: 'copy.sql', text })) catalog.apply(statement);
  return distribute(catalog.plan(), () => 1);
}

test('a thread that is still waiting for Kafka when its instance ends closes without an error', async () => {
  const server = createServer((socket) => socket.destroy());
  onTestFinished(() => void server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const deployment = { plan: copyBetweenTopics((server.address() as AddressInfo).port) };
  const closing = new AbortController();
  const options = { cluster: { closing: closing.signal }, deployment, options: {}, onChange() {} };
  const thread = new RunnerThread(options as RunnerOptions, new AbortController().signal);
  const call = thread.resume();
  await once(server, 'connection');
  closing.abort();
  await expect(call).rejects.toBeInstanceOf(Closed);
  await expect(thread.close()).resolves.toBeUndefined();
});
