import { createRecordBatch, decodeRecordBatch, encodeRecordBatch } from '@kafkats/client';
import { crc32c } from '@node-rs/crc32';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { DEFAULT_BATCHING } from '../../src/connectors/kafka/client/config.js';
import { Cursor } from '../../src/connectors/kafka/client/cursor.js';
import { COMPRESSIONS, loadCodec } from '../../src/connectors/kafka/records/compression.js';
import { bytesAt, decodeRecords, headersAt } from '../../src/connectors/kafka/records/decode.js';
import { sealBatch } from '../../src/connectors/kafka/records/encode.js';
import { murmur2, partitionOfKey } from '../../src/operators/exchange/partition.js';
import { Attribute, Header } from '../../src/connectors/kafka/records/layout.js';
import { Outbox } from '../../src/connectors/kafka/records/outbox.js';

const TARGET = { topic: 't', partition: 0 };
const SEQUENCE = { producerId: 1n, producerEpoch: 0, first: 0, transactional: false };

const bytes = fc.option(fc.uint8Array({ maxLength: 300, size: 'max' }).map((array) => Buffer.from(array)));
const records = fc.array(
  fc.record({
    key: bytes,
    value: bytes,
    timestamp: fc.integer({ min: 0, max: 2 ** 45 }),
    headers: fc.array(fc.tuple(fc.string(), bytes), { maxLength: 2 }),
  }),
  { minLength: 1, maxLength: 100 },
);

function sealed(given, compression = DEFAULT_BATCHING.compression, batchBytes = 1e6): Buffer[] {
  const outbox = new Outbox();
  outbox.addRecords(TARGET, given, { compression, batchBytes });
  return outbox.partitions()[0].batches.map((batch) => sealBatch(batch, compression, SEQUENCE));
}

function decoded(batches: Buffer[]) {
  const all = decodeRecords(
    batches.map((each) => ({ bytes: each, next: 0 })),
    Infinity,
    0,
    Infinity,
  ).records;
  return Array.from({ length: all.length }, (_, row) => ({
    key: bytesAt(all.keys, row),
    value: bytesAt(all.values, row),
    timestamp: all.timestamps[row],
    headers: headersAt(all, row),
  }));
}

test.each([
  ['', 275646681, 9],
  ['21', -973932308, 0],
  ['abc', 479470107, 3],
  ['foobar', -790332482, 6],
  ['a-little-bit-long-string', -985981536, 8],
])("the key '%s' hashes as in Java", (text, hash, partition) => {
  const key = Buffer.from(`..${text}.`);
  expect([murmur2(key, 2, key.length - 1), partitionOfKey(key, 2, key.length - 1, 12)]).toEqual([hash, partition]);
});

test.each(COMPRESSIONS)('records come back as they were, in batches of any size (%s)', async (compression) => {
  await loadCodec(compression);
  const roundTrips = fc.property(records, fc.integer({ min: 1, max: 5000 }), (given, batchBytes) => {
    expect(decoded(sealed(given, compression, batchBytes))).toEqual(given);
  });
  fc.assert(roundTrips, { seed: 1, numRuns: 30 });
});

test.each(COMPRESSIONS)("an outbox takes in other threads' records, in their order (%s)", async (compression) => {
  await loadCodec(compression);
  const shares = fc.array(records, { minLength: 1, maxLength: 4 });
  const absorbs = fc.property(shares, fc.constantFrom(500, 5000, 1e6), (given, batchBytes) => {
    const outbox = new Outbox();
    for (const share of given) {
      const own = new Outbox();
      own.addRecords(TARGET, share, { compression, batchBytes });
      for (const batch of own.partitions()[0].batches) {
        const shared = Buffer.from(new SharedArrayBuffer(batch.size));
        batch.bytes.copy(shared);
        batch.bytes = shared;
      }
      outbox.absorb(structuredClone(own.partitions()));
    }
    const { batches } = outbox.partitions()[0];
    expect(batches.filter(({ size, count }) => size > batchBytes && count > 1)).toEqual([]);
    if (batchBytes === 1e6) expect(batches).toHaveLength(1);
    expect(decoded(batches.map((batch) => sealBatch(batch, compression, SEQUENCE)))).toEqual(given.flat());
  });
  fc.assert(absorbs, { seed: 1, numRuns: 30 });
});

test("our batches and the client library's are the same to both", async () => {
  const agree = fc.asyncProperty(records, async (given) => {
    const pairs = given.map(({ key, value }) => ({ key, value }));
    const pairsOf = (all) => all.map(({ key, value }) => ({ key, value }));
    expect(pairsOf((await decodeRecordBatch(sealed(given)[0])).records)).toEqual(pairs);
    expect(pairsOf(decoded([await encodeRecordBatch(createRecordBatch(pairs))]))).toEqual(pairs);
  });
  await fc.assert(agree, { seed: 1, numRuns: 30 });
});

test('a batch with any damaged byte is refused with its place, and one that is cut short is left for later', () => {
  const [batch] = sealed([{ key: null, value: Buffer.from('value') }]);
  const receive = (data: Buffer) => {
    const cursor = new Cursor(TARGET, 0, Infinity, () => {});
    cursor.receive({ data, aborted: [], stable: 1, end: 1, at: 5 });
    return cursor;
  };
  for (let at = 16; at < batch.length; at++) {
    const damaged = Buffer.from(batch);
    damaged[at] ^= 1;
    expect(() => receive(damaged)).toThrow("topic 't', partition 0, after offset 0: a record batch cannot be read");
  }
  expect(receive(batch.subarray(0, -1))).toMatchObject({ hasRecords: false, position: 0, caughtUpAt: -Infinity });
  const whole = receive(batch);
  expect(whole.caughtUpAt).toBe(-Infinity);
  expect([whole.take().length, whole.position, whole.caughtUpAt]).toEqual([1, 1, 5]);
});

test('a position that has passed a marker does not go back when more records come', () => {
  const batchAt = (offset: number, attributes = 0) => {
    const [batch] = sealed([{ key: Buffer.of(0, 0, 0, 1), value: Buffer.alloc(6) }]);
    batch.writeBigInt64BE(BigInt(offset), Header.baseOffset);
    batch.writeInt16BE(attributes, Header.attributes);
    batch.writeUInt32BE(crc32c(batch.subarray(Header.attributes)), Header.crc);
    return batch;
  };
  const cursor = new Cursor(TARGET, 0, Infinity, () => {});
  cursor.receive({ data: batchAt(0, Attribute.control), aborted: [], stable: 1, end: 1, at: 5 });
  expect(cursor.position).toBe(1);
  cursor.receive({ data: batchAt(1), aborted: [], stable: 2, end: 2, at: 6 });
  expect(cursor.position).toBe(1);
  expect([...cursor.take().offsets, cursor.position]).toEqual([1, 2]);
});
