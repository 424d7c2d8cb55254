import { type MessagePort, workerData } from 'node:worker_threads';
import type { Block } from '../../connectors/connector.js';
import { versionsOfShared } from '../../operators/temporal-join/shared-dimension.js';
import { type Batch, withColumns } from '../../types/batch.js';
import { assert } from '../../types/errors.js';
import { detachBytes } from '../../types/gather.js';
import { hasMuchText } from '../../types/text-size.js';
import type { FromWorker, ToWorker } from './messages.js';
import { Segment } from './segment.js';

const port = workerData as MessagePort;
const segments = new Map<number, Segment>();

async function handle(message: ToWorker): Promise<void> {
  if (message.kind === 'segment') {
    const dimensions = new Map([...message.dimensions].map(([store, shared]) => [store, versionsOfShared(shared)]));
    segments.set(message.segment, new Segment(message.spec, dimensions));
    return;
  }
  const segment = segments.get(message.segment);
  assert(segment !== undefined, 'a block came before its segment');
  const result = await segment.run(message.block, message.spare);
  const batches = result.batches.map((batch) => (hasMuchText(batch) ? batch : gathered(batch, message.block)));
  port.postMessage({ ...result, batches } satisfies FromWorker);
}

/** Strings that lie scattered over a dimension are in this core's cache now, and would each miss on the main thread. */
function gathered(batch: Batch, { bytes }: Block): Batch {
  const isScattered = ({ buffer }: Buffer): boolean => buffer instanceof SharedArrayBuffer && buffer !== bytes.buffer;
  return withColumns(
    batch,
    batch.columns.map((column) =>
      column.kind === 'bytes' && isScattered(column.bytes) ? detachBytes(column, batch.length) : column,
    ),
  );
}

// A step awaits nothing but its own promises, so each message is done before the next is taken.
port.on('message', (message: ToWorker) => void handle(message));
port.postMessage('ready' satisfies FromWorker);
