import { partitionOfKey } from '../../connectors/kafka/records/murmur2.js';
import type { FormatSpec } from '../../formats/format.js';
import { messageFormatNamed } from '../../formats/registry.js';
import { encodeKey } from '../../state/rows/value-keys.js';
import { batchFromRows } from '../../types/batch.js';
import type { DataType, Field } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';

/** How a store's keys are dealt out to its partitions. It is stored, so kinds and fields are only ever added. */
export type Spread =
  /** Every partition has every key. */
  | { readonly kind: 'whole' }
  /**
   * By the hash of the key's first parts, as values of these types. A processor may store any key that it likes, so
   * there the hash is only `likely`: it says where to look first.
   */
  | { readonly kind: 'hashed'; readonly types: readonly DataType[]; readonly likely?: boolean }
  /** As the records of a table's topic are: by the hash of their key, whose fields are these parts of the table's. */
  | {
      readonly kind: 'keyed';
      readonly format: FormatSpec;
      readonly fields: readonly Field[];
      readonly parts: readonly number[];
      readonly topicPartitions: number;
    };

export interface Spreads {
  readonly named: readonly (readonly [store: string, spread: Spread])[];
  /** Of the processors' stores, whose names the plan does not know. */
  readonly others?: Spread;
}

/** Gives the partition of a key's values, among so many. Undefined where no one partition is known to own a key. */
export function placerOf(
  spread: Spread | undefined,
  timeZone: string,
): ((values: readonly Value[], count: number) => number) | undefined {
  if (spread?.kind === 'hashed') {
    return (values, count) => {
      const bytes = encodeKey(spread.types, values, true);
      return values.length === 0 ? 0 : partitionOfKey(bytes, 0, bytes.length, count);
    };
  }
  if (spread?.kind !== 'keyed') return undefined;
  const { format, fields, parts, topicPartitions } = spread;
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
