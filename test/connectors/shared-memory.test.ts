import { expect, test } from 'vitest';
import { decodeBlock } from '../../src/connectors/filesystem/decode-block.js';
import { rowAt } from '../../src/types/batch.js';
import { COLUMNS } from './sink-support.js';
import { csvOf, folderWith, numbered, openSink, openSource, readAll, tableIn, writeAll } from './support.js';

test.each(['t.csv', 't.csv.gz', 't.jsonl', 't.parquet'])(
  'the blocks of %s are shared if the spare is',
  async (path) => {
    const table = tableIn(folderWith(), COLUMNS, { path });
    const types = table.fields.map(({ type }) => type);
    await writeAll(table, numbered(80_000));
    const { reader } = await openSource(table);
    const [rows, buffers] = [[] as unknown[], [] as ArrayBufferLike[]];
    let spare: ArrayBufferLike = new SharedArrayBuffer(0);
    for (
      let event = await reader.readUndecoded(spare);
      event.kind !== 'end';
      event = await reader.readUndecoded(spare)
    ) {
      if (event.kind !== 'block') continue;
      const { batch, ...outcome } = decodeBlock(event.block);
      event.settle(outcome, batch.length).release();
      for (let row = 0; row < batch.length; row++) rows.push(rowAt(batch, types, row));
      buffers.push((spare = event.block.bytes.buffer));
    }
    expect(csvOf(rows)).toBe(csvOf(numbered(80_000)));
    expect(buffers.every((buffer) => buffer instanceof SharedArrayBuffer)).toBe(true);
    expect(buffers[1]).toBe(buffers[0]);
  },
);

test.each(['t.csv', 't.csv.gz'])('%s takes encoded rows from shared memory, which is then free again', async (path) => {
  const table = tableIn(folderWith(), COLUMNS, { path });
  const sink = await openSink(table);
  const shared = Buffer.from(new SharedArrayBuffer(100));
  for (const row of numbered(3)) await sink.encoded.write(shared.subarray(0, shared.write(csvOf([row]))));
  await sink.finish();
  expect(await readAll(table)).toEqual(numbered(3));
});
