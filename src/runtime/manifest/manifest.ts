import { formatExpression } from '../../expr/print.js';
import type { PlanNode } from '../../operators/node.js';
import { computedOf, isPassed } from '../../operators/project/node.js';
import { type KeyField, keyFieldsOf } from '../../operators/temporal-join/keys.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { explainStep, stepSignature } from '../../plan/explain.js';
import { stateOf } from '../../plan/operators.js';
import { stageOf } from '../../plan/tree.js';
import type { Storage, StorageReader } from '../../state/storage.js';
import type { DataType, Field } from '../../types/data-type.js';
import { AsofError } from '../../types/errors.js';
import { type NamedNode, sourceIdOf } from '../state-names.js';

const MANIFEST_MAP = 'pipeline/manifest';
const KEY = new Uint8Array(0);
const FORMAT_VERSION = 2;

/** What a dimension's stored versions are, and so all that it takes to read them without the script. */
export interface DimensionRecord {
  readonly store: string;
  /** What queries call it. Absent in version 1, where that is `store`. */
  readonly queryName?: string;
  readonly table: string;
  /** The tables that its rows come from. */
  readonly sources: readonly string[];
  readonly keys: readonly KeyField[];
  readonly time?: Field;
  readonly end?: Field;
  readonly columns: readonly Field[];
  readonly keepsTies: boolean;
  readonly currentOnly: boolean;
  /** The filters, computed columns and joins between the sources and the versions. */
  readonly derivation: readonly string[];
  /** Set if format version 1 began it, which left out the versions whose key has a NULL. */
  readonly lacksNullKeys?: boolean;
}

/** What a pipeline's state was made by. It also lists what earlier scripts left, which a later one may take up again. */
export interface Manifest {
  readonly version: number;
  /** Tells this state from every other. Absent in version 1. */
  readonly id?: string;
  readonly timeZone: string;
  readonly dimensions: readonly DimensionRecord[];
  /** Other steps that keep state, as pairs of its name and what the step does. Version 1 is known by nothing else. */
  readonly steps: readonly (readonly [string, string])[];
  /** The names of the state in which rows may wait, each with the table that is joined, or the processor. */
  readonly joins: readonly (readonly [string, string])[];
  readonly maps: readonly string[];
  /** The steps that tell the paddings of `CHAR(n)` keys apart, as their state of format version 1 did. */
  readonly keepingPadding?: readonly string[];
}

/** Their state does not depend on the columns or conditions around them. */
const ADAPTABLE_KINDS = new Set(['values', 'limit']);

export function manifestOf(names: ReadonlyMap<NamedNode, string>, timeZone: string): Manifest {
  const dimensions: DimensionRecord[] = [];
  const steps: [string, string][] = [];
  const joins: [string, string][] = [];
  for (const [node, name] of names) {
    if (node.kind === 'process') joins.push([name, node.program.name]);
    if (node.kind === 'dimension') dimensions.push(dimensionRecordOf(node));
    else if (node.kind === 'temporal-join') joins.push([name, node.dimension.table]);
    else if (node.kind === 'window' && node.mark.shape.kind !== 'session') continue;
    else if (node.kind !== 'sink' && stateOf(node) !== null && !ADAPTABLE_KINDS.has(node.kind))
      steps.push([name, stepRecordOf(node)]);
  }
  return { version: FORMAT_VERSION, timeZone, dimensions, steps, joins, maps: [] };
}

function stepRecordOf(node: PlanNode): string {
  // Its stores check their own codecs, and its code and output are free to change.
  if (node.kind === 'process') {
    return `Process ${node.program.name}, partitioned by ${node.keys[0].map((key) => formatExpression(key)).join(', ') || 'nothing'}`;
  }
  return stepSignature(node);
}

export function dimensionRecordOf(node: DimensionNode): DimensionRecord {
  const { store, queryName = store, table, keys, time, end, stored, rules } = node;
  const fieldOf = (name: string, type: DataType): Field => ({ name, type });
  const upstream = stageOf(node.input);
  return {
    store,
    queryName,
    table,
    sources: upstream.flatMap((each) =>
      each.kind === 'scan' ? each.table : each.kind === 'exchange' ? sourceIdOf(each) : [],
    ),
    keys: keyFieldsOf(keys),
    time: time && fieldOf(formatExpression(time), time.type),
    end: end && fieldOf(formatExpression(end), end.type),
    columns: stored.map(({ name, type }) => fieldOf(name, type)),
    keepsTies: rules.keepsTies,
    currentOnly: rules.currentOnly,
    derivation: upstream.flatMap(derivationOf),
  };
}

export function queryNameOf({ store, queryName }: Pick<DimensionRecord, 'store' | 'queryName'>): string {
  return queryName ?? store;
}

function derivationOf(node: PlanNode): string[] {
  if (node.kind === 'scan' || node.kind === 'exchange' || node.kind === 'union') return [];
  if (node.kind !== 'project') return [explainStep(node)];
  return computedOf(node)
    .filter((computed) => !isPassed(computed) && !computed.column.name.startsWith('$split'))
    .map(({ column, expr }) => `${formatExpression(expr)} AS ${column.name}`);
}

export async function readManifest(state: StorageReader): Promise<Manifest | undefined> {
  const stored = await state.map(MANIFEST_MAP).get(KEY);
  const manifest = stored && (JSON.parse(stored.toString()) as Manifest);
  if (manifest === undefined || manifest.version <= FORMAT_VERSION) return manifest;
  throw new AsofError('state', 'the state was written by a newer asof; upgrade to go on with it');
}

export function writeManifest(storage: Storage, manifest: Manifest): void {
  storage.map(MANIFEST_MAP).put(KEY, Buffer.from(JSON.stringify(manifest)));
}
