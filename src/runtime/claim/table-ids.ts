import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { ScanNode, SinkNode } from '../../plan/nodes.js';
import type { Plan } from '../../plan/plan.js';
import { mapPlan } from '../../plan/rewrite/map-plan.js';
import { dimensionsUnder, scansUnder } from '../../plan/tree.js';
import { type JobRecord, storedSignatureOf, type TableRecord, type TableRecords } from './job-record.js';
import { digestOf, Lineage } from './lineage.js';
import { differingFields, dimensionSignatureOf } from './signatures.js';

type Table = Omit<TableRecord, 'id'>;

/** From the surest sign that two tables are one to the least sure. */
const LIKENESSES: readonly ((now: Table, before: Table) => boolean)[] = [
  (now, before) => now.name === before.name && now.place === before.place,
  (now, before) => now.place === before.place,
  (now, before) => now.name === before.name && sharesTopic(now, before),
];

/** A file may move, but the positions in one topic say nothing of another. */
function sharesTopic({ topics: now }: Table, { topics: before }: Table): boolean {
  if (now === undefined || before === undefined) return now === before;
  return now.length === 0 || before.length === 0 || now.some((topic) => before.includes(topic));
}

/** Gives out the ids of one kind of table. */
class Ids {
  readonly records: TableRecord[] = [];
  readonly #stored: readonly TableRecord[];

  constructor(stored: readonly TableRecord[] = []) {
    this.#stored = stored;
  }

  /** `isLastResort` tells a table that has both another name and another place. */
  assign(tables: readonly Table[], isLastResort: (now: Table, before: TableRecord) => boolean = () => false): void {
    const isFree = (id: string): boolean => this.records.every((record) => record.id !== id);
    const waiting = (): Table[] => tables.filter(({ name }) => this.idOf(name) === undefined);
    for (const isSame of [...LIKENESSES, isLastResort]) {
      for (const table of waiting()) {
        const found = this.#stored.find((before) => isFree(before.id) && isSame(table, before));
        if (found !== undefined) this.records.push({ ...table, id: found.id });
      }
    }
    for (const table of waiting()) {
      let id = table.name;
      while (!isFree(id) || this.#stored.some((before) => before.id === id)) id += '+';
      this.records.push({ ...table, id });
    }
  }

  idOf(name: string): string | undefined {
    return this.records.find((record) => record.name === name)?.id;
  }
}

function placed(name: string, { connector }: ScanNode | SinkNode): Table[] {
  return connector.identity === undefined ? [] : [{ name, ...connector.identity }];
}

/** The plan with each table under the id that its state has, which it is known by whatever the script calls it now. */
export function withTableIds(plan: Plan, stored: JobRecord | undefined): { plan: Plan; tables: TableRecords } {
  const [sinkIds, sourceIds, storeIds] = [stored?.sinks, stored?.sources, stored?.dimensions].map((of) => new Ids(of));
  const scans = new Map(scansUnder(plan.sinks.map(({ input }) => input)).map((scan) => [scan.table, scan]));
  sinkIds.assign(plan.sinks.flatMap((sink) => placed(sink.name, sink)));
  sourceIds.assign([...scans].flatMap(([name, scan]) => placed(name, scan)));
  let sinks = mapPlan(
    plan.sinks.map((sink) => ({ ...sink, storedName: sinkIds.idOf(sink.name) })),
    (node) => (node.kind === 'scan' ? { ...node, storedName: sourceIds.idOf(node.table) } : node),
  );
  // A versioned table that looks up others is told by their ids, so those come first.
  for (let ready = unnamedLeaves(sinks); ready.length > 0; ready = unnamedLeaves(sinks)) {
    const lineage = new Lineage(ready.map(({ input }) => input));
    const signatures = new Map(ready.map((node) => [node.store, dimensionSignatureOf(node, lineage)]));
    storeIds.assign(
      Array.from(signatures, ([name, signature]) => ({ name, place: digestOf(signature) })),
      ({ name }, { id }) => {
        const before = storedSignatureOf(stored, id);
        return before !== undefined && differingFields(before, signatures.get(name) ?? {}).join() === 'columns';
      },
    );
    const names = new Set(ready.map(({ store }) => store));
    const named = (node: DimensionNode): DimensionNode =>
      node.queryName === undefined && names.has(node.store)
        ? { ...node, queryName: node.store, store: storeIds.idOf(node.store) ?? node.store }
        : node;
    sinks = mapPlan(sinks, (node) => node, named);
  }
  return {
    plan: { ...plan, sinks },
    tables: { sinks: sinkIds.records, sources: sourceIds.records, dimensions: storeIds.records },
  };
}

/** The versioned tables with no id yet that look up no other such table. */
function unnamedLeaves(sinks: readonly SinkNode[]): DimensionNode[] {
  const unnamedUnder = (owners: readonly (SinkNode | DimensionNode)[]): DimensionNode[] =>
    dimensionsUnder(owners.map(({ input }) => input)).filter(({ queryName }) => queryName === undefined);
  return unnamedUnder(sinks).filter((node) => unnamedUnder([node]).length === 0);
}
