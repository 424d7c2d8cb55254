import { AsofError } from '../../types/errors.js';
import type { Cluster } from './client/cluster.js';
import { partitionName, type TopicPartition } from './client/config.js';
import { groupOffsets, listOffsets, type Offsets } from './client/offsets.js';
import type { KafkaTable, OffsetChoice } from './table.js';

export interface OffsetLookup {
  readonly cluster: Cluster;
  readonly table: KafkaTable;
  /** The group whose offsets are meant. */
  readonly groupId: string | undefined;
  readonly warn: (message: string) => void;
}

/** How long a bounded read waits for transactions that were open at its start. */
const OPEN_TRANSACTION_PATIENCE_MS = 5000;

/** Where a table is first read. For a reader that `isAdded` to an application, the group's offsets are those of others. */
export async function startOffsets(
  given: OffsetLookup,
  partitions: readonly TopicPartition[],
  isAdded = false,
): Promise<Offsets> {
  const lookup = isAdded ? { ...given, groupId: undefined } : given;
  const { cluster, table, groupId } = lookup;
  const { start = { mode: 'group-offsets' }, offsetReset } = table;
  const offsets = await chosenOffsets(lookup, start, partitions);
  let rest = partitions.filter((partition) => !offsets.has(partitionName(partition)));
  if (start.mode === 'specific-offsets' && rest.length > 0) {
    for (const entry of await chosenOffsets(lookup, { mode: 'group-offsets' }, rest)) offsets.set(...entry);
    rest = rest.filter((partition) => !offsets.has(partitionName(partition)));
  }
  if (rest.length === 0) return offsets;
  const isByGroup = start.mode === 'group-offsets' || start.mode === 'specific-offsets';
  const reset = offsetReset ?? (table.start?.mode === 'group-offsets' ? 'none' : 'earliest');
  if (isByGroup && reset === 'none' && !isAdded) {
    const [{ topic, partition }] = rest;
    const problem =
      groupId === undefined ? `${table.name} has no 'properties.group.id' and so` : `the group '${groupId}' has`;
    const cure = "set 'scan.startup.mode' = 'earliest-offset', or 'properties.auto.offset.reset' = 'earliest'";
    throw new AsofError('input', `${problem} no offset for partition ${partition} of topic '${topic}'; ${cure}`);
  }
  const isEarliest = isByGroup ? reset !== 'latest' : start.mode === 'earliest-offset';
  return new Map([...offsets, ...(await listOffsets(cluster, rest, isEarliest ? 'start' : 'stable'))]);
}

/** Where a bounded table ends. */
export async function stopOffsets(
  lookup: OffsetLookup,
  stop: OffsetChoice,
  partitions: readonly TopicPartition[],
): Promise<Offsets> {
  const offsets = await chosenOffsets(lookup, stop, partitions);
  const rest = partitions.filter((partition) => !offsets.has(partitionName(partition)));
  if (rest.length === 0) return offsets;
  if (stop.mode === 'group-offsets')
    return new Map([...offsets, ...(await listOffsets(lookup.cluster, rest, 'start'))]);
  return new Map([...offsets, ...(await settledEnds(lookup, rest))]);
}

/** The partitions that the choice itself gives an offset. */
async function chosenOffsets(
  { cluster, groupId }: OffsetLookup,
  choice: OffsetChoice,
  partitions: readonly TopicPartition[],
): Promise<Offsets> {
  if (partitions.length === 0) return new Map();
  if (choice.mode === 'group-offsets' && groupId !== undefined)
    return groupOffsets(cluster, groupId, { partitions, stable: true });
  if (choice.mode === 'timestamp') {
    return new Map([...(await listOffsets(cluster, partitions, choice.time))].filter(([, offset]) => offset >= 0));
  }
  const offsets: Offsets = new Map();
  for (const partition of partitions) {
    const offset = choice.mode === 'specific-offsets' ? choice.offsets.get(partition.partition) : undefined;
    if (offset !== undefined) offsets.set(partitionName(partition), offset);
  }
  return offsets;
}

/** A transaction counts as open for a moment after its commit has returned, and hides the records behind it. */
async function settledEnds({ cluster, warn }: OffsetLookup, partitions: readonly TopicPartition[]): Promise<Offsets> {
  const ends = await listOffsets(cluster, partitions, 'end');
  for (const deadline = cluster.clock.monotonicMs() + OPEN_TRANSACTION_PATIENCE_MS; ; await cluster.pause(20)) {
    const isLate = cluster.clock.monotonicMs() > deadline;
    const held = [...(await listOffsets(cluster, partitions, 'stable'))].filter(
      ([name, stable]) => stable < (ends.get(name) ?? 0),
    );
    if (held.length > 0 && !isLate) continue;
    for (const [name, stable] of held) {
      warn(`a transaction is still open in ${name}, so the table ends before it, at offset ${stable}`);
      ends.set(name, stable);
    }
    return ends;
  }
}
