/** What an erasure has done, over all tasks. */
export class Tally {
  /** By store, the number of versions that went. */
  readonly versions = new Map<string, number>();
  /** The same for the rows of other steps. */
  readonly rows = new Map<string, number>();
  /** The steps that may still hold the key, each with the reason. */
  readonly unreached = new Set<string>();

  static add(counts: Map<string, number>, name: string, count: number): void {
    if (count > 0) counts.set(name, count + (counts.get(name) ?? 0));
  }
}
