import { MemoryConnector } from '../../src/connectors/memory/table.js';
import { columnIdsOf } from '../../src/expr/expression.js';
import type { PlanNode } from '../../src/operators/node.js';
import { Catalog, type CatalogOptions, type PlanOptions } from '../../src/plan/catalog.js';
import { explainPlan } from '../../src/plan/explain.js';
import type { Plan } from '../../src/plan/plan.js';
import { allNodes, inputsOf } from '../../src/plan/tree.js';
import { parseScript } from '../../src/sql/parse.js';
import { formatType } from '../../src/types/data-type.js';
import { AsofError } from '../../src/types/errors.js';
import { expect } from 'vitest';

export const TABLES = `
CREATE TABLE clicks (id INT, user_id INT, url STRING, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '5' SECOND);
CREATE TABLE users (user_id INT, tier STRING, country STRING, since TIMESTAMP(3),
  PRIMARY KEY (user_id) NOT ENFORCED, WATERMARK FOR since AS since - INTERVAL '2' SECOND);
CREATE TABLE changes (user_id INT, tier STRING, score INT, since TIMESTAMP(3));
CREATE TABLE plans (user_id INT, tier STRING, validity_start TIMESTAMP(3), validity_end TIMESTAMP(3));
`;

export const printTo = () => new MemoryConnector();

export function catalogOf(text: string, options: Partial<CatalogOptions> = {}) {
  const catalog = new Catalog({ baseDir: import.meta.dirname, ...options });
  for (const statement of parseScript({ name: 'test.sql', text })) catalog.apply(statement);
  return catalog;
}

/** Every plan that a test makes is also held to what the runtime relies on. */
export function planOf(text: string, options: Partial<CatalogOptions> & PlanOptions = {}) {
  const plan = catalogOf(text, options).plan({ printTo, ...options });
  expectSound(plan);
  return plan;
}

export function explain(text: string) {
  return explainPlan(planOf(text));
}

export function nodesOf<K extends PlanNode['kind']>(plan: Plan, kind: K) {
  return allNodes(plan.sinks.map((sink) => sink.input)).filter(
    (node): node is Extract<PlanNode, { kind: K }> => node.kind === kind,
  );
}

export function joinOf(text: string) {
  return nodesOf(planOf(TABLES + text), 'temporal-join')[0];
}

export function schemaOf(text: string) {
  return planOf(text).sinks[0].input.output.map(({ name, type }) => `${name} ${formatType(type)}`);
}

/** The message of a script's mistake, and the text that its carets stand under. */
export function mistakeIn(text: string, options: Partial<CatalogOptions> & PlanOptions = {}) {
  try {
    planOf(text, options);
  } catch (error) {
    if (!(error instanceof AsofError) || error.code !== 'script') throw error;
    const [problem, line = '', carets = ''] = error.message.split('\n');
    return { problem, at: line.slice(carets.indexOf('^'), carets.length) };
  }
  throw new Error('the script was accepted');
}

export function expectSound(plan: Plan) {
  const typed = (columns) => columns.map(({ id, type }) => `${id} ${formatType(type)}`);
  const types = (items) => items.map(({ type }) => formatType(type));
  const expectReads = (exprs, columns) => {
    const ids = exprs.filter(Boolean).flatMap((expr) => [...columnIdsOf(expr)]);
    expect(columns.map(({ id }) => id)).toEqual(expect.arrayContaining(ids));
  };
  const expectAmong = (some, all) => expect(typed(all)).toEqual(expect.arrayContaining(typed(some)));

  for (const node of allNodes(plan.sinks.map((sink) => sink.input))) {
    const input = inputsOf(node)[0]?.output ?? [];
    expect(new Set(node.output.map(({ id }) => id)).size).toBe(node.output.length);
    if (node.kind === 'scan') {
      expect(node.output).toHaveLength(node.wanted.length + node.metadata.length);
      expectReads([node.watermark?.time], node.output);
      for (const other of nodesOf(plan, 'scan').filter((scan) => scan.connector === node.connector)) {
        expect([other.wanted, other.metadata]).toEqual([node.wanted, node.metadata]);
      }
    } else if (node.kind === 'values') {
      for (const row of node.rows) expect(types(row)).toEqual(types(node.output));
    } else if (node.kind === 'project') {
      expectReads(node.exprs, input);
      expect(types(node.exprs)).toEqual(types(node.output));
    } else if (node.kind === 'filter') {
      expectReads([node.condition], input);
      expectAmong(node.output, input);
    } else if (node.kind === 'unnest') {
      expectReads([node.collection], input);
      expectAmong(node.output, [...input, ...node.elements, ...(node.ordinality ? [node.ordinality] : [])]);
    } else if (node.kind === 'union') {
      for (const branch of node.inputs) expect(types(branch.output)).toEqual(types(node.output));
    } else if (node.kind === 'limit') {
      expect(typed(node.output)).toEqual(typed(input));
    } else if (node.kind === 'temporal-join') {
      const { dimension } = node;
      const both = [...input, ...node.versionColumns.map(({ column }) => column)];
      expectReads([...node.keys, node.time], input);
      expectReads([node.condition], both);
      expectAmong(node.output, both);
      expectReads([...dimension.keys, dimension.time, dimension.end, dimension.splitRank], dimension.input.output);
      expectAmong(dimension.stored, dimension.input.output);
      expect(types(node.keys)).toEqual(types(dimension.keys));
      for (const time of [node.time, dimension.end]) if (time) expect(types([time])).toEqual(types([dimension.time]));
      for (const { column, stored } of node.versionColumns) expect(column.type).toEqual(dimension.stored[stored].type);
    }
  }
}
