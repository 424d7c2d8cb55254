/** Brings the keys of state in format version 1 to those that the same script makes now. */
import type { Expr } from '../../expr/expression.js';
import { losesPadding, unpaddedValueOf } from '../../expr/key-marks.js';
import type { AggregateNode } from '../../operators/aggregate/node.js';
import { SIDES } from '../../operators/join/join-rules.js';
import type { JoinNode } from '../../operators/join/node.js';
import { type Entry, StoredSide } from '../../operators/join/stored-side.js';
import type { PlanNode } from '../../operators/node.js';
import { type Ordering, upgradedEntry } from '../../operators/order/entries.js';
import { NANOSECOND_NOTE, UNPADDED_NOTE } from '../../operators/passes/explain.js';
import { firstKeys, visit } from '../../operators/rows/byte-strings.js';
import { JoinedEvents } from '../../operators/temporal-join/joined-events.js';
import type { KeyField } from '../../operators/temporal-join/keys.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import { flowInto, isUpdating } from '../../plan/tree.js';
import { ALL_KEYS, type ByteString, toByteString, toBytes } from '../../state/byte-string.js';
import { encodeKey, KeyReader } from '../../state/rows/value-keys.js';
import type { Storage } from '../../state/storage.js';
import type { NamedNode } from '../state-names.js';
import { dimensionDifference, misfit } from './differences.js';
import { type DimensionRecord, dimensionRecordOf, type Manifest, manifestOf } from './manifest.js';
import { hasChangedKey, keyChange, rekeyVersions } from './rekey-versions.js';

type Names = ReadonlyMap<NamedNode, string>;

/**
 * Rewrites the keys as part of the next commit, and gives the manifest of the result: `stored` itself if there is
 * nothing to upgrade. What differs from the plan in any other way is left as it is.
 */
export async function upgraded(storage: Storage, stored: Manifest, names: Names): Promise<Manifest> {
  const signatures = new Map(manifestOf(names, stored.timeZone).steps);
  let manifest = stored;
  for (const [node, name] of names) {
    if (node.kind === 'dimension') {
      manifest = await withDimension(storage, manifest, node, names);
    } else if (node.kind !== 'sink' && stored.version === 1) {
      manifest = await withStep(storage, manifest, node, name, signatures.get(name) ?? '');
    }
  }
  return manifest;
}

async function withDimension(
  storage: Storage,
  manifest: Manifest,
  node: DimensionNode,
  names: Names,
): Promise<Manifest> {
  const now = dimensionRecordOf(node);
  const before = manifest.dimensions.find(({ store }) => store === now.store);
  if (before === undefined || JSON.stringify(before.keys) === JSON.stringify(now.keys)) return manifest;
  const matchesNull = now.keys.some((key) => key.matchesNull);
  // An application has no --rebuild, so there a table that lacks its NULL keys can go back to `=`.
  const goesBack = before.lacksNullKeys === true && storage.peers !== undefined && !matchesNull;
  const [plainBefore, plainNow] = [before, now].map((record) => withKeys(record, { matchesNull: false }));
  if (!(manifest.version === 1 || goesBack) || dimensionDifference(plainBefore, plainNow) !== undefined)
    return manifest;
  if (isSpread(storage, node.input) && (await hasChangedKey(storage, before, withKeysOf(before, now))))
    throw paddedElsewhere(now.table);
  if (await hasChangedKey(storage, before, now)) await rekeyVersions(storage, before, now);
  for (const [join, name] of names) {
    if (join.kind === 'temporal-join' && join.dimension.store === now.store && join.rules.correctionMs !== undefined)
      await new JoinedEvents(storage, name).rekey(keyChange(before, now));
  }
  const record = matchesNull ? { ...now, lacksNullKeys: true } : now;
  return { ...manifest, dimensions: manifest.dimensions.map((each) => (each === before ? record : each)) };
}

function withKeys(record: DimensionRecord, change: Partial<KeyField>): DimensionRecord {
  return { ...record, keys: record.keys.map((key) => ({ ...key, ...change })) };
}

/** The record with only the padding of its keys as in `other`. */
function withKeysOf(record: DimensionRecord, other: DimensionRecord): DimensionRecord {
  return { ...record, keys: record.keys.map((key, at) => ({ ...key, unpadded: other.keys[at].unpadded })) };
}

async function withStep(
  storage: Storage,
  manifest: Manifest,
  node: PlanNode,
  name: string,
  signature: string,
): Promise<Manifest> {
  const earlier = signature.replace(`; ${UNPADDED_NOTE}`, '').replaceAll(NANOSECOND_NOTE, '');
  if (earlier === signature || new Map(manifest.steps).get(name) !== earlier) return manifest;
  const steps = [...new Map([...manifest.steps, [name, signature]])];
  if (node.kind === 'sort' || node.kind === 'top-n' || node.kind === 'over') await reorder(storage, node, name);
  const keepsPadding =
    (node.kind === 'join' && !(await unpadJoin(storage, node, name))) ||
    (node.kind === 'aggregate' && (await mayHoldPadding(storage, node, name)));
  return { ...manifest, steps, ...(keepsPadding && { keepingPadding: [...(manifest.keepingPadding ?? []), name] }) };
}

async function reorder(storage: Storage, ordering: Ordering, name: string): Promise<void> {
  const rows = storage.map(`${name}/rows`).raw;
  const entries = await firstKeys(rows, ALL_KEYS, Infinity);
  rows.clear();
  for (const entry of entries) rows.put(upgradedEntry(entry, ordering), '');
}

/** The key at the start of a stored one, as it is and without its padding. */
function spellingsOf(keys: readonly Expr[], stored: ByteString, nullable: boolean): [ByteString, ByteString] {
  const reader = new KeyReader(toBytes(stored));
  const values = keys.map((key) => unpaddedValueOf(key, reader.read(key.type, nullable)));
  const types = keys.map(({ type }) => type);
  return [stored.slice(0, reader.at), toByteString(encodeKey(types, values, nullable))];
}

/**
 * Takes the padding off the keys of both sides. Says no, and changes nothing, if two rows of a side would become one
 * though their partners differ, or if a pair that was never given could be taken back.
 */
async function unpadJoin(storage: Storage, node: JoinNode, name: string): Promise<boolean> {
  const isRetracted = node.inputs.some(isUpdating);
  const spellings = new Map<ByteString, ByteString>();
  const moves: (readonly [StoredSide, Entry, ByteString])[] = [];
  let isMergeable = true;
  for (const side of SIDES) {
    const rows = new StoredSide(storage, `${name}/${side === 0 ? 'left' : 'right'}`);
    const taken = new Set<ByteString>();
    for await (const entries of rows.all()) {
      for (const entry of entries) {
        const [spelling, bare] = spellingsOf(node.keys[side], entry.key, false);
        const key = bare + entry.key.slice(spelling.length);
        if (taken.has(key) || (spellings.get(bare) ?? spelling) !== spelling) isMergeable = false;
        taken.add(key);
        if (isRetracted) spellings.set(bare, spelling);
        if (key !== entry.key) moves.push([rows, entry, key]);
      }
    }
  }
  if (moves.length > 0 && isSpread(storage, node)) throw paddedElsewhere('a join');
  if (isMergeable) for (const [rows, entry, key] of moves) rows.move(entry, key);
  return isMergeable;
}

/** Groups that have been given with their padding cannot be merged, nor can the values of a `DISTINCT`. */
async function mayHoldPadding(storage: Storage, node: AggregateNode, name: string): Promise<boolean> {
  const keys = node.keys.map(({ expr }) => expr);
  let [hasGroups, isPadded] = [false, false];
  await visit(storage.map(`${name}/groups`).raw, ALL_KEYS, (key) => {
    const [spelling, bare] = spellingsOf(keys, key, true);
    [hasGroups, isPadded] = [true, spelling !== bare];
    return !isPadded;
  });
  if (isPadded && isSpread(storage, node)) throw paddedElsewhere('an aggregation');
  return isPadded || (hasGroups && node.calls.some(({ call }) => call.distinct && call.args.some(losesPadding)));
}

/** Whether its rows come to one of several tasks by the hash of their key. */
function isSpread({ peers }: Storage, node: PlanNode): boolean {
  return (peers?.count ?? 1) > 1 && flowInto(node).some(({ kind }) => kind === 'exchange');
}

function paddedElsewhere(step: string): Error {
  return misfit(
    `${step} has padded CHAR keys, which now belong to other tasks than those that hold their rows`,
    'declare them VARCHAR(n) to go on comparing them with their padding, or reset the application',
  );
}
