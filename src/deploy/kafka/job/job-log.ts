// The topic in which an application keeps what all its tasks share: see docs/stored-format.md.
import { randomUUID } from 'node:crypto';
import type { Cluster, TopicInfo } from '../../../connectors/kafka/client/cluster.js';
import { partitionName, type TopicPartition } from '../../../connectors/kafka/client/config.js';
import { Fetcher } from '../../../connectors/kafka/client/fetcher.js';
import { listOffsets } from '../../../connectors/kafka/client/offsets.js';
import { PlainProducer } from '../../../connectors/kafka/client/producer.js';
import { bytesAt } from '../../../connectors/kafka/records/decode.js';
import { Outbox } from '../../../connectors/kafka/records/outbox.js';
import { AsofError } from '../../../types/errors.js';
import type { JobRecord } from '../../../runtime/claim/job-record.js';

/** The application as one script has left it. */
export interface Edition {
  /** Counts the scripts from 1. */
  readonly revision: number;
  /** The earliest revision whose instances can work beside those of this one. */
  readonly floor: number;
  readonly groupId: string;
  readonly job: JobRecord;
  /** The repartition topics that earlier scripts had. */
  readonly retiredTopics: readonly string[];
}

export interface JobState {
  readonly edition?: Edition;
  readonly taskCount?: number;
  /** Whether no event waits in a join and no row in a repartition topic. */
  readonly isDrained?: boolean;
}

interface Entry {
  readonly version: number;
  /** If set, the entry counts only if so many counted before it. So of two that are written at once, one does. */
  readonly after?: number;
  readonly change: JobState;
}

const VERSION = 2;
const POLL_MS = 5;

export class JobLog {
  readonly topic: TopicInfo;
  state: JobState = {};
  readonly #cluster: Cluster;
  readonly #partition: TopicPartition;
  readonly #counted = new Set<string>();
  #position = 0;

  constructor(cluster: Cluster, topic: TopicInfo) {
    this.topic = topic;
    this.#cluster = cluster;
    this.#partition = { topic: topic.name, partition: 0 };
  }

  /** Reads to the end, which waits for any open transaction, or else as far as it can be read now. */
  async refresh(upTo: 'end' | 'stable' = 'end'): Promise<JobState> {
    const cluster = this.#cluster;
    const end = (await listOffsets(cluster, [this.#partition], upTo)).get(partitionName(this.#partition)) ?? 0;
    if (end <= this.#position) return this.state;
    const range = { from: this.#position, stopAt: end, pollMs: POLL_MS };
    for await (const { length, keys, values } of new Fetcher({ cluster }).read(this.#partition, range)) {
      for (let row = 0; row < length; row++) this.#apply(String(bytesAt(keys, row)), String(bytesAt(values, row)));
    }
    this.#position = end;
    return this.state;
  }

  /** Makes a change to the state as it was last read. False if another came first. */
  async propose(change: JobState): Promise<boolean> {
    const outbox = new Outbox();
    const key = this.#add(outbox, { version: VERSION, after: this.#counted.size, change });
    await new PlainProducer(this.#cluster).send(outbox);
    await this.refresh();
    return this.#counted.has(key);
  }

  /** A change that holds if the transaction that sends the outbox commits. */
  addTo(outbox: Outbox, change: JobState): void {
    this.#add(outbox, { version: VERSION, change });
  }

  /** Each entry has a key of its own, so compaction removes none. */
  #add(outbox: Outbox, entry: Entry): string {
    const key = randomUUID();
    outbox.addRecords(this.#partition, [{ key: Buffer.from(key), value: Buffer.from(JSON.stringify(entry)) }]);
    return key;
  }

  #apply(key: string, text: string): void {
    const entry = text.startsWith(`{"version":${VERSION},`) ? (JSON.parse(text) as Entry) : undefined;
    if (entry === undefined) {
      const problem = `a record of the topic '${this.topic.name}' is in a format that this release cannot read`;
      throw new AsofError('state', `${problem}; upgrade asof, or check that nothing else writes to that topic`);
    }
    if (this.#counted.has(key) || (entry.after ?? this.#counted.size) !== this.#counted.size) return;
    this.#counted.add(key);
    this.state = { ...this.state, ...entry.change };
  }
}
