import { expect, test } from 'vitest';
import { connectorFrom } from '../../src/connectors/registry.js';
import { connectorOf } from '../../src/plan/plan.js';
import { nodesOf, planOf } from './planning.js';

const KAFKA = `'connector' = 'kafka', 'topic' = 't', 'format' = 'json', 'properties.bootstrap.servers' = 'k:9092'`;
const BY_TOKEN = `${KAFKA}, 'properties.security.protocol' = 'SASL_SSL', 'properties.sasl.mechanism' = 'OAUTHBEARER'`;
const FILES = `'connector' = 'filesystem', 'path' = 'in.csv', 'csv.field-delimiter' = ';'`;
const kafkaToken = () => 'token';

const reading = (clause: string, options = {}) => planOf(`CREATE TABLE t (a INT) ${clause}; SELECT a FROM t`, options);

test('a clone of a plan holds one reference for all the scans of a table', () => {
  const plan = planOf(`CREATE TABLE t (a INT) WITH (${KAFKA}); SELECT a FROM t UNION ALL SELECT a FROM t`);
  const sinks = structuredClone(plan.sinks);
  expect(sinks).toEqual(plan.sinks);
  const [first, second] = nodesOf({ sinks }, 'scan');
  expect(first.connector).toBe(second.connector);
  expect(connectorOf(first, plan).capabilities.description).toBe('topic t (kafka, json)');
});

test.each([
  ['a topic', `WITH (${KAFKA})`, { kafkaToken }],
  ['files', `WITH (${FILES})`, {}],
  ['an input', `WITH (${KAFKA})`, { inputs: new Map([['t', 'in.jsonl']]) }],
])('the connector of %s is made again from plain data', (_, clause, options) => {
  const plan = reading(clause, options);
  const [scan] = nodesOf(plan, 'scan');
  const { recipe, capabilities } = connectorOf(scan, plan);
  expect(connectorFrom(structuredClone(recipe)).capabilities).toEqual(capabilities);
});

test.each([
  ['a table in memory', ''],
  ['a pipe', `WITH ('connector' = 'filesystem', 'path' = '-')`],
  ["a topic that signs in by the program's function", `WITH (${BY_TOKEN})`],
])('%s stays on its thread', (_, clause) => {
  const plan = reading(clause, { kafkaToken });
  expect(connectorOf(nodesOf(plan, 'scan')[0], plan).recipe).toBeUndefined();
});

test('a node holds no password', () => {
  const login = `'properties.security.protocol' = 'SASL_SSL', 'properties.sasl.username' = 'u', 'properties.sasl.password' = 'hunter2'`;
  expect(JSON.stringify(nodesOf(reading(`WITH (${KAFKA}, ${login})`), 'scan'))).not.toContain('hunter2');
});
