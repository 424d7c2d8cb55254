import { ok } from 'node:assert/strict';
import { partitionName } from '../../../src/connectors/kafka/client/config.js';
import type { TaskState } from '../../../src/deploy/kafka/task-state.js';
import { ALL_KEYS } from '../../../src/state/byte-string.js';
import { type ChangeRecord, changesFromRecords } from '../../../src/state/changelog.js';
import type { Brokers } from './brokers.js';
import type { StoredOffset } from './group-coordinator.js';
import { PartitionLog } from './partition-log.js';
import type { CoordinatedTransaction } from './transaction-coordinator.js';
import type { Workload } from './workload.js';

const CHANGELOG = 'app-state-changelog';

function committedRecords({ entries }: PartitionLog, before = Infinity): ChangeRecord[] {
  return entries.flatMap((entry) => (entry.isCommitted && entry.offset < before ? entry.records : []));
}

export function checkOffset(before: StoredOffset | undefined, after: StoredOffset): void {
  const problem = `the committed offset of ${partitionName(after)} goes back from ${before?.offset} to ${after.offset}`;
  ok(after.offset >= (before?.offset ?? 0), problem);
}

/** Who may commit. */
export class Ownership {
  /** The last to commit each task. */
  readonly #owners = new Map<number, { readonly generationId: number; readonly name: string }>();

  checkCommit(transaction: CoordinatedTransaction): void {
    const { participants, member } = transaction;
    for (const log of participants) {
      if (!(log instanceof PartitionLog) || log.topic !== CHANGELOG) continue;
      if (!log.entries.some((entry) => entry.transaction === transaction)) continue;
      ok(member, `task ${log.partition} is committed without the group's consent`);
      const { generationId } = member;
      const name = member.groupInstanceId ?? member.memberId;
      const last = this.#owners.get(log.partition) ?? { generationId, name };
      const commits = `${name} commits task ${log.partition} in generation ${generationId}`;
      ok(generationId >= last.generationId, `${commits}, after ${last.name} in generation ${last.generationId}`);
      ok(generationId > last.generationId || name === last.name, `${commits}, as ${last.name} did`);
      this.#owners.set(log.partition, { generationId, name });
    }
  }
}

/**
 * A task's local copy claims an offset of the changelog, and holds just what is committed before it. A zombie's
 * transaction may still be open there, but not that of the last record, which is the task's own.
 */
export async function checkLocalState(brokers: Brokers, { storage, partition, offset }: TaskState): Promise<void> {
  const log = brokers.logsOf(CHANGELOG)[partition.partition];
  const last = log.entries.find(({ next }) => next === offset)?.transaction;
  const isDecided = last === undefined || last.outcome !== undefined;
  ok(offset <= log.end && isDecided, `the local state of task ${log.partition} is ahead of its changelog`);
  for (const { map, keys, values } of changesFromRecords(committedRecords(log, offset))) {
    const logged = keys.flatMap((key, index) => (values[index] === null ? [] : [key, values[index]]));
    const local: unknown[] = [];
    const cursor = storage.committed.map(map).raw.cursor(ALL_KEYS);
    while (await cursor.next()) local.push(cursor.key, cursor.value);
    const isSame = local.length === logged.length && local.every((each, index) => each === logged[index]);
    ok(isSame, `the local copy of ${map} in task ${log.partition} is not the changelog up to offset ${offset}`);
  }
}

/** Since a running task was at the offset `from`, it has made one commit, and nobody else has made any. */
export function checkSoleWriter(brokers: Brokers, { partition, offset }: TaskState, from: number): void {
  const { entries } = brokers.logsOf(CHANGELOG)[partition.partition];
  const since = entries.filter((entry) => entry.isCommitted && entry.offset >= from && entry.offset < offset);
  const isAlone = since.every(({ transaction }) => transaction === since[0].transaction);
  ok(isAlone, `task ${partition.partition} has committed on top of work that it never restored`);
}

/** What a read-committed consumer sees: every row, or the last of each key if they are updates. */
function outputOf(brokers: Brokers, { query }: Workload): string[] {
  const records = brokers.logsOf('o').flatMap((log) => committedRecords(log, log.stable));
  const kept = query.updates ? [...new Map(records.map((record) => [record.key, record])).values()] : records;
  return kept.flatMap(({ value }) => value ?? []);
}

/** How the output differs from the model's, if it does. It throws at a row too many that no update could replace. */
export function differenceOf(brokers: Brokers, workload: Workload): string | undefined {
  const missing = [...workload.expected];
  const outdated: string[] = [];
  for (const row of outputOf(brokers, workload)) {
    const index = missing.indexOf(row);
    if (index >= 0) missing.splice(index, 1);
    else if (workload.query.updates) outdated.push(row);
    else throw new Error(`the output has ${row} ${workload.expected.includes(row) ? 'once too often' : 'wrongly'}`);
  }
  if (missing.length + outdated.length === 0) return undefined;
  return `the output lacks [${missing.join()}], and has [${outdated.join()}] instead`;
}

/** Whether the group has committed all the events, so that none is still to be read a second time. */
export function areEventsCommitted(brokers: Brokers): boolean {
  return brokers.logsOf('e').every((log) => {
    const last = log.entries.findLast(({ isCommitted }) => isCommitted);
    return (brokers.group.offsets.get(partitionName(log))?.offset ?? 0) >= (last?.next ?? 0);
  });
}
