import type { BlockEvent, SettledBlock, SourceEvent, SourceReader } from '../../connectors/connector.js';
import { addCounts } from '../../operators/temporal-join/join-counts.js';
import type { DimensionNode } from '../../operators/temporal-join/node.js';
import type { SharedDimension } from '../../operators/temporal-join/shared-dimension.js';
import { TemporalJoin } from '../../operators/temporal-join/temporal-join.js';
import { withProvenance } from '../../types/batch.js';
import { AsofError, assert } from '../../types/errors.js';
import type { SourceNode } from '../create-operator.js';
import type { Processed } from '../feed.js';
import type { Task, TaskOptions } from '../task.js';
import { type CutSegment, cutSegment } from './cut-segment.js';
import type { BlockResult } from './messages.js';
import { Segment } from './segment.js';
import { brought, isFlat, Tray } from './trays.js';
import type { SegmentMessage, WorkerPool } from './worker-pool.js';

/** A smaller input is done before a worker would have started. */
const BYTES_BEFORE_WORKERS = 2 * 2 ** 20;

type ReadUndecoded = NonNullable<SourceReader['readUndecoded']>;

/** What the reader gave, in its order. A block is ready once it has a result. */
type Turn =
  { readonly event: SourceEvent } | { readonly error: unknown } | { readonly block: BlockEvent; result?: BlockResult };

/** Lets the pool share the work of each source that can hand out undecoded blocks. */
export function sharedReadingBy(pool: WorkerPool): NonNullable<TaskOptions['onFeed']> {
  let feedCount = 0;
  return (task, feed, sources) => {
    const id = feedCount++;
    const readUndecoded = feed.reader.readUndecoded?.bind(feed.reader);
    if (readUndecoded === undefined) return;
    // The segment is cut at the first read, by when the dimensions that it joins have been read.
    let reading: SharedReading | undefined;
    feed.read = () => (reading ??= new SharedReading(id, task, sources, pool, readUndecoded)).read();
  };
}

/**
 * Reads ahead and deals the blocks out to the workers and, while they are all busy, to this thread. Results are taken
 * in the order of the input, so rows, line numbers and the first error are those of a run on one thread.
 */
class SharedReading {
  readonly #id: number;
  readonly #task: Task;
  readonly #pool: WorkerPool;
  readonly #readUndecoded: ReadUndecoded;
  readonly #cut: CutSegment;
  readonly #local: Segment;
  readonly #turns: Turn[] = [];
  readonly #spareInputs: ArrayBuffer[] = [];
  readonly #spareOutputs: ArrayBuffer[] = [];
  readonly #spareSharedOutputs: SharedArrayBuffer[] = [];
  readonly #spareTrays: Tray[] = [];
  readonly #source: SourceNode;
  /** The block whose rows were last handed on. */
  #settled: SettledBlock | undefined;
  #message: SegmentMessage | undefined;
  #bytesRead = 0;
  /** The reader has nothing more for now; it is asked again when all that it gave has been handed on. */
  #isDry = false;

  constructor(id: number, task: Task, sources: readonly SourceNode[], pool: WorkerPool, readUndecoded: ReadUndecoded) {
    this.#id = id;
    this.#task = task;
    [this.#source] = sources;
    this.#pool = pool;
    this.#readUndecoded = readUndecoded;
    this.#cut = cutSegment(task, sources);
    const dimensions = new Map(this.#cut.dimensions.map((node) => [node.store, task.dataflow.dimensionOf(node)]));
    this.#local = new Segment(this.#cut.spec, dimensions);
  }

  async read(): Promise<SourceEvent | Processed> {
    this.#settled?.release();
    if (this.#turns.length === 0) this.#isDry = false;
    for (;;) {
      this.#pool.poll();
      const [first] = this.#turns as (Turn | undefined)[];
      const isReady = first !== undefined && (!('block' in first) || first.result !== undefined);
      const canRead = !this.#isDry && this.#turns.length < this.#pool.blocksMax(this.#cut.spec.encoding !== undefined);
      if (canRead && (!isReady || this.#pool.free() !== undefined)) await this.#readAhead();
      else if (isReady) return this.#take();
      else await this.#pool.news();
    }
  }

  async #readAhead(): Promise<void> {
    let event: SourceEvent | BlockEvent;
    try {
      event = await this.#readUndecoded(this.#spareInputs.pop());
    } catch (error) {
      this.#isDry = true;
      this.#turns.push({ error });
      return;
    }
    if (event.kind !== 'block') {
      this.#isDry = event.kind === 'quiet' || event.kind === 'end';
      this.#turns.push({ event });
      return;
    }
    const turn: Turn = { block: event };
    this.#turns.push(turn);
    this.#bytesRead += event.block.bytes.length;
    const worker = this.#pool.free();
    if (worker !== undefined) {
      const tray = this.#spareTrays.pop() ?? new Tray();
      const spare = this.#spareSharedOutputs.pop() ?? new SharedArrayBuffer(0);
      return worker.send(this.#segmentMessage(), tray.carry(event.block), spare, (result) => {
        turn.result = brought(result, event.block);
        this.#spareTrays.push(tray);
      });
    }
    if (this.#bytesRead > BYTES_BEFORE_WORKERS) this.#pool.grow();
    turn.result = await this.#local.run(event.block, this.#spareOutputs.pop() ?? new ArrayBuffer(0));
  }

  async #take(): Promise<SourceEvent | Processed> {
    const turn = this.#turns.shift() as Turn;
    if ('error' in turn) throw turn.error;
    if ('event' in turn) return turn.event;
    const result = turn.result as BlockResult;
    const { spec, operators, inlets, outlet, sink } = this.#cut;
    const { failure, encoded, input, spare } = result;
    const source = (this.#settled = turn.block.settle(result.outcome, result.rowsRead));
    const batches = result.batches.map((batch) =>
      withProvenance(batch, batch.provenance && { ...batch.provenance, sources: [source] }),
    );
    for (const { message, text, position } of result.failedRows) {
      const row = { error: new AsofError('evaluation', message), text, place: { source, position } };
      this.#task.dataflow.contextOf(this.#source).onFailedRow?.(row);
    }
    const { block } = turn.block;
    // Spares are taken only at the next read, by when these rows have been handed on.
    if (input === undefined || (spec.lendsBatches && isFlat(block)))
      this.#spareInputs.push(block.bytes.buffer as ArrayBuffer);
    if (spare instanceof SharedArrayBuffer) this.#spareSharedOutputs.push(spare);
    else this.#spareOutputs.push(spare);
    if (failure !== undefined)
      throw failure.code ? new AsofError(failure.code, failure.message) : new Error(failure.message);
    if (spec.steps.length === 0 && encoded === undefined && batches.length > 0)
      return { kind: 'rows', partition: turn.block.partition, batch: batches[0] };

    const joins = operators.filter((operator) => operator instanceof TemporalJoin);
    joins.forEach((join, index) => addCounts(join.counts, result.joins[index]));
    for (const [name, amount] of result.counters) this.#task.account.count(name, amount);
    inlets.forEach((inlet, index) => (inlet.rows += result.stepRows[index]));
    outlet.rows += result.encodedRows;
    if (encoded !== undefined && result.encodedRows > 0) await sink?.pushEncoded(encoded, result.encodedRows);
    for (const batch of batches) await outlet.push(batch);
    return { kind: 'processed', rows: result.rowsRead };
  }

  #segmentMessage(): SegmentMessage {
    const { spec, dimensions } = this.#cut;
    const { dataflow } = this.#task;
    const share = (node: DimensionNode): SharedDimension => {
      const shared = dataflow.dimensionOf(node).share();
      assert(shared !== undefined, 'a segment joins only dimensions that can be shared');
      return shared;
    };
    return (this.#message ??= {
      kind: 'segment',
      segment: this.#id,
      spec,
      dimensions: new Map(dimensions.map((node) => [node.store, share(node)])),
    });
  }
}
