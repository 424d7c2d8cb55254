export const FINDING_KINDS = [
  'unreadable',
  'null-key',
  'end-before-start',
  'overlap',
  'gap',
  'equal-times',
  'far-future',
  'disorder',
] as const;

export type FindingKind = (typeof FINDING_KINDS)[number];

/** Something in a table's rows that is likely to surprise. */
export interface Finding {
  readonly kind: FindingKind;
  readonly count: number;
  /** What was counted, as a phrase that follows the count. */
  readonly what: string;
  readonly examples: readonly string[];
  readonly cure: string;
}

const EXAMPLES_MAX = 3;

/** Counts the rows of each kind, and keeps the first few. */
export class Tally {
  readonly #kinds = new Map<FindingKind, { count: number; readonly examples: string[] }>();

  add(kind: FindingKind, example: () => string): void {
    const found = this.#kinds.get(kind) ?? { count: 0, examples: [] };
    this.#kinds.set(kind, found);
    if (found.count++ < EXAMPLES_MAX) found.examples.push(example());
  }

  findings(cures: Partial<Record<FindingKind, string>>): Finding[] {
    return FINDING_KINDS.flatMap((kind) => {
      const found = this.#kinds.get(kind);
      if (found === undefined) return [];
      const [one, many, rest, cure] = WORDS[kind];
      return [{ kind, ...found, what: `${found.count === 1 ? one : many} ${rest}`, cure: cures[kind] ?? cure }];
    });
  }
}

const WORDS: Record<FindingKind, readonly [one: string, many: string, rest: string, cure: string]> = {
  unreadable: [
    'row',
    'rows',
    'that cannot be read',
    'a run stops at the first: mend them, or set them aside with --rejects FILE',
  ],
  'null-key': [
    'row',
    'rows',
    'with a NULL key or time',
    "they match nothing: fill them in, and see that the fields' names are exactly those of the columns",
  ],
  'end-before-start': [
    'row',
    'rows',
    'with an end before the start',
    'they cover no time: correct them, and see that start and end are not swapped',
  ],
  overlap: [
    'overlap',
    'overlaps',
    'with an earlier row of the key',
    'the latest start wins, and the earlier row comes back if it ends later: end each row where the next starts',
  ],
  gap: [
    'gap',
    'gaps',
    'between the rows of a key',
    'events in a gap match nothing, and a row does not cover its own end: make each end equal to the next start',
  ],
  'equal-times': [
    'time',
    'times',
    'at which a key has different values',
    'the last in source order wins: give the versions finer times if that is not the right one',
  ],
  'far-future': [
    'row',
    'rows',
    'dated far in the future',
    "on an endless source they move no watermark, and on a bounded one they make all later rows late: see to the unit and the zone, or raise 'asof.watermark.future-tolerance'",
  ],
  disorder: ['row', 'rows', 'further out of order than the delay allows', 'declare a longer delay'],
};
