import type { Cluster } from '../../connectors/kafka/client/cluster.js';
import type { TopicPartition } from '../../connectors/kafka/client/config.js';
import { OutOfRange } from '../../connectors/kafka/client/cursor.js';
import { Fetcher } from '../../connectors/kafka/client/fetcher.js';
import type { Backend, ChangeSet, MapChanges } from '../../state/backends/backend.js';
import type { ByteString } from '../../state/byte-string.js';
import { type PartCounts, ValueParts } from '../../state/changelog-parts.js';
import { type ChangeRecord, changesFromRecords } from '../../state/changelog.js';
import type { BytesColumn } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import type { Changelog } from './deployment.js';

export interface RestoreOptions {
  readonly fetcher: Fetcher;
  readonly changelog: Changelog;
  readonly task: number;
  /** Throws once the task is no longer wanted. */
  checkWanted(): void;
  /** Resolves when the fetcher may have news. */
  news(): Promise<void>;
  onProgress(done: number, total: number): void;
}

const POLL_MS = 5;

/** For restores outside a running instance: nothing cancels them, and nobody follows their progress. */
export function unattended(cluster: Cluster): Omit<RestoreOptions, 'changelog' | 'task'> {
  return { fetcher: new Fetcher({ cluster }), checkWanted() {}, news: () => cluster.pause(POLL_MS), onProgress() {} };
}

/** How much of which changelog a back end holds, and when that was last all of it. */
export interface Applied {
  readonly topicId: string;
  readonly offset: number;
  readonly at: number;
  /** The values that the changelog holds in parts up to there. */
  readonly parts?: PartCounts;
}

type Target = Pick<Backend, 'apply' | 'applyBytes'>;

/** Where a back end keeps its {@link Applied}. */
export const APPLIED = { map: 'changelog', key: 'applied' };

/** For the records that all tasks together have read and not applied, as they may all restore at once. */
const PENDING_BYTES = 64 * 2 ** 20;
const RECORD_OVERHEAD_BYTES = 150;
const SLICE_CHANGES = 16_384;

export function noteOf(applied: Applied): ChangeSet {
  return [{ map: APPLIED.map, cleared: false, keys: [APPLIED.key], values: [JSON.stringify(applied)] }];
}

export function appliedOf(note: ByteString | undefined): Applied | undefined {
  return note ? (JSON.parse(note) as Applied) : undefined;
}

/** Whether it lacks no record of a changelog that ends at `end`. The one record after a commit is its marker. */
export function lacksNothing({ offset }: Applied, end: number): boolean {
  return offset + 1 >= end;
}

/** Whether the rest of a changelog that ends at `end` brings it up to date. */
export function isValidAt(changelog: Changelog, applied: Applied, end: number, nowMs: number): boolean {
  return (
    applied.topicId === changelog.topic.id &&
    applied.offset <= end &&
    (lacksNothing(applied, end) || nowMs - applied.at < changelog.deleteRetentionMs)
  );
}

/** An idle copy notes now and then that it is still the latest. This says that it need not yet. */
export function isFresh(changelog: Changelog, { at }: Applied, nowMs: number): boolean {
  return nowMs - at < changelog.deleteRetentionMs / 10;
}

export function partitionOf({ changelog, task }: RestoreOptions): TopicPartition {
  return { topic: changelog.topic.name, partition: task };
}

/**
 * Reads until the position is at the end of the log, open transactions included: a former owner's last one either
 * commits and is then part of the state, or aborts.
 */
export async function restore(options: RestoreOptions, target: Target, before: Applied | undefined): Promise<Applied> {
  const { fetcher, changelog } = options;
  const pendingBytesMax = PENDING_BYTES / changelog.topic.leaders.length;
  let applied = before ?? { topicId: changelog.topic.id, offset: 0, at: fetcher.clock.wallMs() };
  const from = applied.offset;
  const cursor = fetcher.open(partitionOf(options), from);
  const parts = new ValueParts(applied.parts);
  let pending: ChangeRecord[] = [];
  let pendingBytes = 0;
  try {
    for (;;) {
      options.checkWanted();
      if (cursor.failure instanceof OutOfRange) {
        const problem = `the changelog '${cursor.topic}' has lost records; its cleanup.policy must be compact alone`;
        throw new AsofError('state', `${problem}. Start afresh with \`asof reset\`.`);
      }
      if (cursor.failure !== undefined) throw cursor.failure;
      if (cursor.hasRecords) {
        const { length, keys, values } = cursor.take();
        for (let row = 0; row < length; row++) {
          const change = parts.join({ key: byteStringAt(keys, row) ?? '\0', value: byteStringAt(values, row) });
          if (change !== undefined) pending.push(change);
        }
        pendingBytes += values.bytes.length + length * RECORD_OVERHEAD_BYTES;
        options.onProgress(cursor.position - from, cursor.end - from);
      }
      const isDone = cursor.position >= cursor.end;
      if (isDone || (pendingBytes > pendingBytesMax && !parts.isWithinValue)) {
        // A restore that is cut short is no fresher than what it began with.
        const next = {
          ...applied,
          offset: cursor.position,
          at: isDone ? fetcher.clock.wallMs() : applied.at,
          parts: parts.counts,
        };
        const changes = changesFromRecords(pending);
        [pending, pendingBytes] = [[], 0];
        await applyInSlices(target, changes, applied, next);
        if (isDone) return next;
        applied = next;
      } else if (!cursor.hasRecords) {
        await options.news();
      }
    }
  } finally {
    fetcher.close(cursor);
  }
}

/**
 * A back end that copies each page it touches is given a run of neighbouring keys at a time. Until the last, it keeps
 * its old place in the log, from which the same records would be applied again.
 */
async function applyInSlices(target: Target, changes: ChangeSet, before: Applied, after: Applied): Promise<void> {
  const rest: MapChanges[] = [];
  for (const { map, cleared, keys, values } of changes) {
    const sliceOf = (from: number, to?: number): MapChanges => ({
      map,
      cleared,
      keys: keys.slice(from, to),
      values: values.slice(from, to),
    });
    let from = 0;
    for (; target.applyBytes !== undefined && keys.length - from > SLICE_CHANGES; from += SLICE_CHANGES) {
      await target.apply([sliceOf(from, from + SLICE_CHANGES), ...noteOf(before)]);
    }
    rest.push(sliceOf(from));
  }
  await target.apply([...rest, ...noteOf(after)]);
}

function byteStringAt({ nulls, bytes, starts, ends }: BytesColumn, row: number): ByteString | null {
  return nulls[row] === 1 ? null : bytes.toString('latin1', starts[row], ends[row]);
}
