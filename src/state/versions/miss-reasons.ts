/** Why an event has no version. */
export const MISS_REASONS = [
  'null-key',
  'unknown-key',
  'before-first',
  'deleted',
  'gap',
  'stale',
  'condition',
  'expired',
] as const;

export type MissReason = (typeof MISS_REASONS)[number];

/** A miss in an array of entries: the codes count down from -1 in the order of `MISS_REASONS`. */
export const Miss = {
  nullKey: -1,
  unknownKey: -2,
  beforeFirst: -3,
  deleted: -4,
  gap: -5,
  stale: -6,
  condition: -7,
  expired: -8,
} as const;

export function codeOf(reason: MissReason): number {
  return -1 - MISS_REASONS.indexOf(reason);
}

export function reasonOf(code: number): MissReason {
  return MISS_REASONS[-1 - code];
}
