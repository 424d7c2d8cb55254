import type { FormatSpec } from '../../formats/format.js';
import type { DataType, Field } from '../../types/data-type.js';

/** How a store's keys are dealt out to its partitions. It is stored, so kinds and fields are only ever added. */
export type StoreDistribution =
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

export interface StoreDistributions {
  readonly named: readonly (readonly [store: string, distribution: StoreDistribution])[];
  /** Of the processors' stores, whose names the plan does not know. */
  readonly others?: StoreDistribution;
}
