import { type ByteString, toByteString } from '../../state/byte-string.js';
import { decodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import type { StorageReader } from '../../state/storage.js';
import { HORIZONS_MAP, mapNameOf } from '../../state/stores/definition.js';
import { readHorizon } from '../../state/stores/versioned-store.js';
import type { MatchRule } from '../../state/versions/match-rule.js';
import type { MissReason } from '../../state/versions/miss-reasons.js';
import type { StoredVersion, VersionView } from '../../state/versions/version-view.js';
import type { Time } from '../../types/value.js';
import { PASSED, type Row, restOf, type Stepper, type Walk } from './cursors.js';
import type { StoreShape } from '../../runtime/queries/source.js';
import { LATEST, type Moment } from './times.js';

export interface AsOf {
  /** Undefined asks for the current version. */
  readonly at: Moment | undefined;
  readonly orEarliest: boolean;
  readonly within: Time;
}

export interface HistorySpan {
  readonly from: Moment;
  readonly to: Moment;
  /** Whether deletes, and versions that fail the view's filter, are listed too. */
  readonly misses: boolean;
}

export interface VersionRules {
  readonly isVisible: ((stored: ByteString) => boolean) | undefined;
  readonly now: (() => Moment) | undefined;
}

/** The versions in one partition of a table or a versioned store, by the rules of the join. */
export class PartitionVersions {
  readonly #view: VersionView;
  readonly #rules: VersionRules;
  /** Before this time only a key's latest version counts, however far pruning has got. */
  readonly #horizon: number;

  private constructor(view: VersionView, rules: VersionRules, horizon: number) {
    this.#view = view;
    this.#rules = rules;
    this.#horizon = horizon;
  }

  static async open(reader: StorageReader, shape: StoreShape, rules: VersionRules): Promise<PartitionVersions> {
    if (shape.kind === 'table') return new PartitionVersions(reader.versionView(shape.record.store), rules, -Infinity);
    const { name } = shape;
    const horizon = await readHorizon(reader.map(HORIZONS_MAP).raw, name);
    return new PartitionVersions(reader.versionView(mapNameOf(name)), rules, horizon);
  }

  async match(key: ByteString, { at, orEarliest, within }: AsOf, view = this.#view): Promise<Row | MissReason> {
    const { time, fine } = at ?? LATEST;
    const rule: MatchRule = { comparison: '>=', orEarliest, within: at ? within : Infinity, horizon: this.#horizon };
    let found = await view.match(key, time, fine, rule);
    // A validity table may end every row, as with 9999-12-31. The clock then says which is current.
    const now = at === undefined && found === 'gap' ? this.#rules.now?.() : undefined;
    if (now !== undefined) found = await view.match(key, now.time, now.fine, rule);
    if (typeof found === 'string') return found;
    const row = this.#rowOf(key, found);
    return row.miss ?? row;
  }

  /** What `match` gives for each key of a range. */
  matchStepper(walk: Walk, asOf: AsOf): Stepper {
    const keys = this.#view.keys(restOf(walk), walk.reverse);
    return async () => {
      if (keys.prepare?.()) return PASSED;
      if (!(await keys.next())) return undefined;
      const found = await this.match(keys.key, asOf, this.#view.narrowedTo(keys));
      return typeof found === 'string' ? PASSED : found;
    };
  }

  historyStepper(key: ByteString, { reverse, resume }: Walk, span: HistorySpan): Stepper {
    let { from, to } = span;
    const hasExpired = to.time < this.#horizon;
    if (from.time > to.time) return () => undefined;
    if (from.time < this.#horizon) from = hasExpired ? to : { time: this.#horizon, fine: 0 };
    if (resume !== undefined) {
      const [time, fine] = [0, 1].map((index) => decodeFloat(resume.position, key.length + index * FLOAT_BYTES));
      const reached = time > from.time || (time === from.time && fine > from.fine) ? { time, fine } : from;
      if (reverse) to = reached;
      else from = reached;
    }
    const range = { from: from.time, fromFine: from.fine, to: to.time, toFine: to.fine, reverse };
    const versions = this.#view.history(key, range);
    return async () => {
      const { done, value: version } = await versions.next();
      if (done) return undefined;
      const position = key + [version.time, version.fine, version.tie].map(encodeOrderedFloat).join('');
      if (resume !== undefined) {
        const isNew = position === resume.position ? resume.inclusive : position > resume.position !== reverse;
        if (!isNew) return PASSED;
      }
      const row = this.#rowOf(position, version);
      return (hasExpired && version.end !== Infinity) || (row.miss !== undefined && !span.misses) ? PASSED : row;
    };
  }

  #rowOf(position: ByteString, { time, fine, end, endFine, isDelete, payload }: StoredVersion): Row {
    const value = toByteString(payload);
    const miss = isDelete ? 'deleted' : this.#rules.isVisible?.(value) === false ? 'condition' : undefined;
    return { position, value, start: { time, fine }, end: { time: end, fine: endFine }, miss };
  }
}
