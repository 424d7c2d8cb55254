import { partitionOfKey } from '../../operators/exchange/partition.js';
import { messageFormatNamed } from '../../formats/registry.js';
import type { StoreDistribution } from '../../runtime/queries/distribution.js';
import { encodeKey } from '../../state/rows/value-keys.js';
import { batchFromRows } from '../../types/batch.js';
import type { Value } from '../../types/value.js';

/** Gives the partition of a key's values, among so many. Undefined where no one partition is known to own a key. */
export function placerOf(
  distribution: StoreDistribution | undefined,
  timeZone: string,
): ((values: readonly Value[], count: number) => number) | undefined {
  if (distribution?.kind === 'hashed') {
    return (values, count) => {
      const bytes = encodeKey(distribution.types, values, true);
      return values.length === 0 ? 0 : partitionOfKey(bytes, 0, bytes.length, count);
    };
  }
  if (distribution?.kind !== 'keyed') return undefined;
  const { format, fields, parts, topicPartitions } = distribution;
  const encode = messageFormatNamed(format.name)?.encoder({ format, fields, timeZone });
  const types = fields.map(({ type }) => type);
  return (
    encode &&
    ((values, count) => {
      const { bytes, starts, ends } = encode(batchFromRows(types, [parts.map((part) => values[part])]));
      return partitionOfKey(bytes, starts[0], ends[0], topicPartitions) % count;
    })
  );
}
