import { messageOf } from '../../types/errors.js';
import type { ConnectorFixture } from './fixture.js';
import { SINK_RULES } from './sink-rules.js';
import { SOURCE_RULES } from './source-rules.js';
import { Trial } from './trial.js';

const TIMEOUT_MS = 10_000;

/**
 * Holds a connector to what the engine relies on, under any test runner. Resolves to the rules that it keeps.
 * Rejects with an `AggregateError` that has an error for each rule that it breaks.
 *
 * @example
 * test('my connector keeps the contract', () => checkConnector({ connector, schema, rows, setUp }));
 */
export async function checkConnector(fixture: ConnectorFixture): Promise<string[]> {
  const connector = await onNewTable(fixture, async (trial) => trial.connect());
  const rules = [...SOURCE_RULES, ...SINK_RULES].filter((rule) => rule.appliesTo(connector));
  const failures: Error[] = [];
  for (const rule of rules) {
    await onNewTable(fixture, (trial) => rule.test(trial)).catch((cause: unknown) => {
      failures.push(new Error(`${rule.name}: ${messageOf(cause)}`, { cause }));
    });
  }
  if (failures.length === 0) return rules.map(({ name }) => name);
  const list = failures.map(({ message }) => `\n- ${message}`).join('');
  throw new AggregateError(failures, `the connector breaks ${failures.length} of ${rules.length} rules:${list}`);
}

async function onNewTable<T>(fixture: ConnectorFixture, use: (trial: Trial) => Promise<T>): Promise<T> {
  const { timeoutMs = TIMEOUT_MS } = fixture;
  const table = await fixture.setUp();
  let trial: Trial | undefined;
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<never>((_, reject) => {
    const problem = `it took over ${timeoutMs} ms; a read must return at the split's present end, and not wait for more`;
    timer = setTimeout(() => reject(new Error(problem)), timeoutMs);
  });
  try {
    trial = new Trial(fixture, table);
    return await Promise.race([use(trial), late]);
  } finally {
    clearTimeout(timer);
    try {
      await trial?.end();
    } finally {
      await table.tearDown?.();
    }
  }
}
