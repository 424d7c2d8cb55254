/** The forms in which the match rule is given a key's versions. */
import { assert } from '../../types/errors.js';
import { Entries } from './entries.js';
import type { Loss } from './losses.js';
import type { History, Match } from './match-rule.js';
import { codeOf } from './miss-reasons.js';
import { allocate, reallocate } from './off-heap.js';
import type { NewVersion, VersionIndex } from './version-index.js';

/** All of a key in a settled index. A negative id stands for a key that it lacks. */
export function historyIn(index: VersionIndex, key: number): History {
  const count = key < 0 ? 0 : index.countOf(key);
  const first = count === 0 ? 0 : index.firstOf(key);
  const { entries, shape } = index;
  const loss = index.lossOf(key);
  return { entries, first, end: first + count, hasEnds: shape.hasEnds, loss, hasEarlier: false, hasLater: false };
}

/** A match in a whole history as one number: its entry, or a negative `Miss`. */
export function entryOrMiss(match: Match): number {
  assert(match.kind !== 'beyond', 'a whole history decides every match');
  return match.kind === 'version' ? match.entry : codeOf(match.reason);
}

/** Some versions of a key that were read from its chunks. One object serves many lookups. */
export class Excerpt implements History {
  entries = new Entries(allocate(0), false);
  readonly first = 0;
  end = 0;
  hasEnds = false;
  loss: Loss | undefined;
  hasEarlier = false;
  hasLater = false;

  restart(hasEnds: boolean, loss?: Loss, hasEarlier = false, hasLater = false): void {
    if (hasEnds !== this.hasEnds) this.entries = new Entries(this.entries.buffer, hasEnds);
    this.end = 0;
    this.hasEnds = hasEnds;
    this.loss = loss;
    this.hasEarlier = hasEarlier;
    this.hasLater = hasLater;
  }

  /** In their order. `record` is any number by which the caller finds the version's payload. */
  add(version: Pick<NewVersion, 'time' | 'fine' | 'end' | 'endFine' | 'isDelete'>, record = 0): void {
    const entry = this.end++;
    if (entry === this.entries.capacity) {
      const bytesEach = Entries.bytesEach(this.hasEnds);
      this.entries = new Entries(
        reallocate(this.entries.buffer, entry * bytesEach, this.end * bytesEach),
        this.hasEnds,
      );
    }
    this.entries.set(entry, version.time, version.fine, version.isDelete, record);
    if (!this.hasEnds) return;
    this.entries.setEnd(entry, version.end, version.endFine);
    this.entries.linkOuter(0, entry, entry + 1);
  }
}
