import { createWriteStream } from 'node:fs';
import { binaryFormatNamed } from '../../../formats/binary/formats.js';
import type { SinkWriter, WriteRequest } from '../../connector.js';
import { StreamSink } from '../../stream-sink.js';
import { compressionToWrite } from '../compression.js';
import { textFormat } from '../formats.js';
import { STANDARD_STREAM } from '../location.js';
import type { FileTable } from '../table.js';
import { partFormatFor } from './part-format.js';

export const STANDARD_ERROR = ['/dev/stderr', '/dev/fd/2'];

/** Writes to a standard stream, a named pipe or a device. */
export async function openPipeSink(
  { location, format, fields }: FileTable,
  request: WriteRequest,
): Promise<SinkWriter> {
  const { path } = location;
  const encodeRequest = { format, fields, timeZone: request.timeZone };
  const compression = compressionToWrite(path);
  const binary = (compression ?? binaryFormatNamed(format.name)) && (await partFormatFor(encodeRequest, compression));
  const ownedPath = path === STANDARD_STREAM || STANDARD_ERROR.includes(path) ? undefined : path;
  const stream = ownedPath
    ? createWriteStream(path, { flags: 'a' })
    : process[path === STANDARD_STREAM ? 'stdout' : 'stderr'];
  if (!binary) {
    const encoder = textFormat(format.name).encoder(encodeRequest);
    return new StreamSink({ stream, ownedPath, encoder, request: encodeRequest, count: request.count.bind(request) });
  }
  const chunks: Buffer[] = [];
  const writer = binary.writer({ length: 0, append: (bytes) => void chunks.push(Buffer.from(bytes)) });
  const sink = new StreamSink({ stream, ownedPath, encoder: { head: Buffer.alloc(0), encode: () => Buffer.alloc(0) } });
  const send = (work: Promise<void>): Promise<void> =>
    work.then(() => sink.writeBytes(Buffer.concat(chunks.splice(0))));
  return {
    write: (batch) => send(writer.write(batch)),
    flush: () => send(writer.flush()),
    prepare: () => send(writer.flush()),
    finish: () => send(writer.end()).then(() => sink.finish()),
    abort: () => sink.abort(),
  };
}
