import type { Value } from '../../types/value.js';

/** How messages name the step. */
export const SPILL_PURPOSE = 'the state of a step by key';

/** Where a group stands in the order of the results: by its timer, and then by its first row. */
export interface GroupRank {
  readonly due: number;
  readonly serial: number;
}

export interface SpilledGroup extends GroupRank {
  readonly key: Buffer;
  /** To be merged into an empty slot. */
  readonly state: Value;
  /** How large the state was on disk. */
  readonly byteCount: number;
}

/** Where a `GroupTable` with no back end puts the groups that outgrow the budget. A group that is taken leaves it. */
export interface GroupSpill {
  /** No timer is earlier. */
  readonly earliestDue: number;
  /** The caller then clears the slot. */
  put(slot: number, key: Buffer, rank: GroupRank): void;
  /** Undefined if there is nothing that the group must have back before it changes. */
  take(key: Buffer): SpilledGroup | undefined;
  /** Those whose timers are at or before `time`, by their ranks. */
  takeDue(time: number): Iterable<SpilledGroup>;
  /** In the order of their first rows. */
  takeAll(): Iterable<SpilledGroup>;
  close(): void;
}
