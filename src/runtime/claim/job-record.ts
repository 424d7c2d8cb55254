// What a job's state was made by. It is stored: see docs/stored-format.md.
import type { Signature } from '../../operators/passes/signature.js';
import type { StorageReader } from '../../state/storage.js';
import { type Manifest, readManifest } from '../manifest/manifest.js';
import { ownerPrefixOf } from '../state-names.js';
import type { RowShape } from './row-shapes.js';

export const JOB_MAP = 'pipeline/job';
export const JOB_KEY = new Uint8Array(0);
export const PRINTED = 'printed/';

/** A table, which keeps the `id` of its first run whatever the script calls it later. */
export interface TableRecord {
  readonly id: string;
  readonly name: string;
  /** What it is: a path and a format, topics, or a digest of a versioned table's signature. */
  readonly place: string;
  /** Of a table in Kafka; empty for a pattern. */
  readonly topics?: readonly string[];
}

export interface TableRecords {
  readonly sinks: readonly TableRecord[];
  readonly sources: readonly TableRecord[];
  readonly dimensions: readonly TableRecord[];
}

/** The state of one source, step, sink or repartition topic. */
export interface StateRecord {
  /** What its maps are named after. */
  readonly name: string;
  /** Its kind, and the id of the table that it reads or looks up. */
  readonly role: string;
  /** The sinks or versioned tables that its rows flow into, each as the start of the names of its state. */
  readonly serves: readonly string[];
  /** The sinks that depend on it, through a versioned table or not. */
  readonly outputs: readonly string[];
  /** The names of the state of the sources whose rows flow into it. */
  readonly feeds: readonly string[];
  /** Absent in state of format version 1, which is known by its name alone. */
  readonly signature?: Signature;
  /** Digests of the steps around it and of the columns that it leads to, which tell it from others of the same role. */
  readonly context?: readonly [steps: string, columns: string];
  /** Those of the latest script first, and then those in which earlier ones may have left rows. */
  readonly shapes?: readonly RowShape[];
  /** Of a repartition topic: what stands between the application's name and `-repartition`. */
  readonly topic?: string;
  /** The store in which queries see an aggregation. */
  readonly published?: string;
  /** Tells it from earlier state of the same name. */
  readonly since?: number;
}

export interface JobRecord extends TableRecords {
  /** Its `pipeline.name`. */
  readonly name?: string;
  readonly timeZone: string;
  readonly states: readonly StateRecord[];
}

export function kindOf({ role }: Pick<StateRecord, 'role'>): string {
  return role.split(':')[0];
}

/** The id of the table in a role or an owner, or the name of a processor. */
export function idIn(roleOrOwner: string): string {
  return decodeURIComponent(roleOrOwner.slice(roleOrOwner.lastIndexOf(':') + 1).replace(/\/$/, ''));
}

/** That of a versioned table's state. Format version 1 has none. */
export function storedSignatureOf(job: JobRecord | undefined, store: string): Signature | undefined {
  const owner = ownerPrefixOf({ kind: 'dimension', store });
  return job?.states.find(({ role, serves }) => role === 'dimension' && serves[0] === owner)?.signature;
}

/** Undefined for new state. */
export async function readJobRecord(state: StorageReader): Promise<JobRecord | undefined> {
  const manifest = await readManifest(state);
  const stored = await state.map(JOB_MAP).get(JOB_KEY);
  return stored ? (JSON.parse(stored.toString()) as JobRecord) : manifest && recordOfVersion1(manifest);
}

/** Version 1 has only the names of its maps to go by. */
function recordOfVersion1({ timeZone, maps, steps, joins, dimensions }: Manifest): JobRecord {
  const names = new Set([
    ...maps.flatMap((map) => /^([^/]+\/(?:scan:[^/]+|values[#\d]*|sink))\/positions$/.exec(map)?.[1] ?? []),
    ...[...steps, ...joins].map(([name]) => name),
    ...dimensions.map(({ store }) => `${ownerPrefixOf({ kind: 'dimension', store })}dimension`),
  ]);
  const states = [...names].flatMap((name): StateRecord[] => {
    const [owner, own] = name.split('/');
    const role = own.replace(/#\d+$/, '');
    const isOfExchange = owner.startsWith('sink:%24');
    if (isOfExchange && role === 'sink') return [];
    const serves = [`${owner}/`];
    const outputs = owner.startsWith('dimension:') || isOfExchange ? [] : serves;
    const feeds = [...names].filter((each) => each.startsWith(`${owner}/scan:`));
    const topic = role.startsWith('scan:%24') ? idIn(role).slice(1) : undefined;
    if (topic !== undefined) return [{ name, role: 'exchange', serves, outputs, feeds: [], topic }];
    return [{ name, role, serves, outputs, feeds: role.startsWith('scan:') ? [name] : feeds }];
  });
  return { timeZone, sinks: [], sources: [], dimensions: [], states };
}
