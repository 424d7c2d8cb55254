import { isNested } from '../../expr/cast.js';
import { type ByteString, toBytes } from '../../state/byte-string.js';
import { decodeRows, encodeRows } from '../../state/rows/row-codec.js';
import type { Storage } from '../../state/storage.js';
import { type Baseline, type KeyDifference, type StoredVersion, versionsOf } from '../../state/versions/baseline.js';
import { firstAppendedTime } from '../../state/versions/chunk.js';
import { looksForward } from '../../state/versions/match-rule.js';
import { Miss } from '../../state/versions/miss-reasons.js';
import type { VersionIndex } from '../../state/versions/version-index.js';
import { type Column, columnKindOf, valueAt } from '../../types/column.js';
import { type DataType, sameType } from '../../types/data-type.js';
import { formatScalar } from '../../types/value-text.js';
import type { Pause } from '../operator.js';
import { type MatchFact, nextChangeOf } from './match-facts.js';
import type { Matches, MatchSpec } from './matcher.js';
import { Reach } from './reach.js';
import { Release } from './release-rule.js';
import type { Times } from './times.js';
import type { Versions } from './versions.js';

/** Whether a version later than an event can change the event's row. */
export function dependsOnLaterVersions({ rules, facts }: MatchSpec): boolean {
  return looksForward(rules) || rules.orEarliest || facts.some(({ fact }) => fact !== 'VALID_FROM');
}

/** A change to a key's versions, on which a row that was given depends. */
export interface Touch {
  readonly key: ByteString;
  readonly time: number;
  /** When the first such row was given. */
  readonly epoch: number;
}

type Comparer = (earlier: StoredVersion, later: StoredVersion) => boolean;

export interface Touches {
  /** Of the keys that have one. */
  readonly count: number;
  /** The earliest that only going back can mend. */
  readonly first: Touch | undefined;
}

/** How a baseline's versions are stored, where the table may have had other columns then. */
export interface EarlierLayout {
  readonly types: readonly DataType[];
  /** For each column that is stored now, its index then; -1 if it is new. */
  readonly indexes: readonly number[];
  readonly presentTypes: readonly DataType[];
}

/** On which versions a join's rows depend: what a later run needs, to tell whether they still hold. */
export class Dependence {
  readonly reach: Reach;
  /** Whether a row can depend on versions after its event. */
  readonly looksAhead: boolean;
  readonly #versions: Versions;
  readonly #spec: MatchSpec;
  readonly #facts: ReadonlySet<MatchFact>;

  constructor(versions: Versions, spec: MatchSpec & { readonly name: string }, storage: Storage, pause: Pause) {
    this.reach = new Reach(storage, spec.name, pause);
    this.looksAhead = dependsOnLaterVersions(spec);
    this.#versions = versions;
    this.#spec = spec;
    this.#facts = new Set(spec.facts.map(({ fact }) => fact));
  }

  /** Call it for the events that are joined. */
  note(times: Times, matches: Matches): void {
    this.reach.note(matches.packedKeys, this.#reachOf(times, matches), matches.matched.length);
  }

  /** Releases the events whose rows no version after the known ones can change. */
  releasesOf(times: Times, matches: Matches): Uint8Array {
    return Uint8Array.from(this.#reachOf(times, matches), (time) =>
      time < Infinity ? Release.byWatermark : Release.notYet,
    );
  }

  /** The join corrects its rows by itself for changes from `correctsFrom` on. */
  async touchedBy(baseline: Baseline, correctsFrom: number, layout?: EarlierLayout): Promise<Touches> {
    const greatest = await this.reach.greatest();
    const changes = new Map<ByteString, number>();
    if (greatest > -Infinity) {
      const looksSame = this.#comparerFor(layout);
      await baseline.compare((difference) => {
        const time = this.#firstChangeIn(difference, looksSame);
        if (time <= greatest && time < Infinity) changes.set(difference.key, time);
      });
    }
    const touches = Array.from(await this.reach.touchedBy(changes), ([key, epoch]) => ({
      key,
      epoch,
      time: changes.get(key) as number,
    }));
    return { count: touches.length, first: touches.find(({ time }) => this.looksAhead || time < correctsFrom) };
  }

  /** For each event, the latest version time on which its row depends; Infinity if any version yet to come may change it. */
  #reachOf({ values }: Times, { keys, nearest, matched }: Matches): Float64Array {
    if (!this.looksAhead) return values;
    const { index } = this.#versions.table;
    const showsEnd = this.#facts.has('VALID_TO') && !index.shape.hasEnds;
    return Float64Array.from(matched, (entry, row) => {
      const time = values[row];
      if (entry === Miss.nullKey || entry === Miss.expired) return time;
      if (entry >= 0 && showsEnd) {
        const next = nextChangeOf(index, keys[row], entry);
        return next < 0 ? Infinity : index.entries.time(next);
      }
      const found = entry >= 0 ? entry : nearest[row];
      const triedAll = entry === Miss.condition && this.#spec.rules.fallsBack;
      if (looksForward(this.#spec.rules) && (found < 0 || triedAll)) return Infinity;
      return found >= 0 ? Math.max(time, index.entries.time(found)) : this.#reachOfMiss(index, keys[row], time);
    });
  }

  /** The earliest time at which the key's versions differ in a way that the join can see; Infinity for never. */
  #firstChangeIn(difference: KeyDifference, looksSame: Comparer): number {
    const { before, after } = difference;
    const appendedAt = before.length === 1 && after.length === 1 ? firstAppendedTime(before[0], after[0]) : undefined;
    if (appendedAt !== undefined) return appendedAt;
    const [earlier, later] = versionsOf(difference);
    let first = Infinity;
    for (let at = 0; at < Math.max(earlier.length, later.length); at++) {
      const [a, b] = [earlier.at(at), later.at(at)];
      if (!a || !b || !looksSame(a, b)) return Math.min(first, a?.time ?? Infinity, b?.time ?? Infinity);
      if (a.end === b.end && a.endFine === b.endFine) continue;
      first = Math.min(first, this.#facts.has('VALID_TO') ? a.time : Math.min(a.end, b.end));
    }
    return first;
  }

  #reachOfMiss(index: VersionIndex, key: number, time: number): number {
    const { orEarliest } = this.#spec.rules;
    if (!orEarliest && !this.#facts.has('MATCH_REASON')) return time;
    const first = key < 0 || index.countOf(key) === 0 ? Infinity : index.entries.time(index.firstOf(key));
    return time > first ? time : orEarliest ? Infinity : first;
  }

  /** Compares the columns that the join uses, as far as both sides have them. */
  #comparerFor(layout: EarlierLayout | undefined): Comparer {
    const kinds = this.#versions.storedKinds;
    const used = this.#spec.versionColumns.map(({ stored }) => stored).filter((index) => layout?.indexes[index] !== -1);
    const earlierKinds = layout?.types.map((type) => columnKindOf(type)) ?? kinds;
    const retyped = used.filter(
      (index) => layout && !sameType(layout.types[layout.indexes[index]], layout.presentTypes[index]),
    );
    const alike = used.filter((index) => !retyped.includes(index));
    const alikeEarlier = alike.map((index) => layout?.indexes[index] ?? index);
    return (a, b) => {
      if (a.time !== b.time || a.fine !== b.fine || a.isDelete !== b.isDelete) return false;
      if (a.isDelete || (layout === undefined && a.payload === b.payload)) return true;
      const [earlier, later] = [columnsOf(a.payload, earlierKinds), columnsOf(b.payload, kinds)];
      if (!partOf(earlier, alikeEarlier).equals(partOf(later, alike))) return false;
      return layout === undefined || retyped.every((index) => keepsValue(earlier, later, index, layout));
    };
  }
}

/** Whether a column that has got another type, as `BIGINT` for `INT`, still reads the same. A nested one never does. */
function keepsValue(
  earlier: readonly Column[],
  later: readonly Column[],
  index: number,
  layout: EarlierLayout,
): boolean {
  const at = layout.indexes[index];
  const text = textOf(earlier[at], layout.types[at]);
  return text !== undefined && text === textOf(later[index], layout.presentTypes[index]);
}

function textOf(column: Column, type: DataType): string | null | undefined {
  const value = valueAt(column, type, 0);
  if (value === null) return null;
  if (isNested(type)) return undefined;
  const text = formatScalar(value, type);
  return type.kind === 'decimal' && type.scale > 0 ? text.replace(/\.?0+$/, '') : text;
}

function columnsOf(payload: ByteString, kinds: readonly Column['kind'][]): Column[] {
  return decodeRows(kinds, toBytes(payload), new Uint32Array(1));
}

function partOf(columns: readonly Column[], indexes: readonly number[]): Buffer {
  const { bytes, offsets } = encodeRows(
    indexes.map((index) => columns[index]),
    1,
  );
  return bytes.subarray(offsets[0], offsets[1]);
}
