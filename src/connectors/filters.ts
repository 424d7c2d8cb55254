import type { Value } from '../types/value.js';

export type Comparison = '=' | '<>' | '<' | '<=' | '>' | '>=';

/** A condition that every row of a scan must meet to be of use: a column against a constant. NULL fails it. */
export interface ScanFilter {
  /** An index into the declared fields. */
  readonly field: number;
  readonly operator: Comparison;
  /** Of the field's type, and not null. */
  readonly value: Value;
}
