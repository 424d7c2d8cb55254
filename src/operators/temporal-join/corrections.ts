import { type ByteString, toBytes } from '../../state/byte-string.js';
import { decodeRows, encodeRows } from '../../state/rows/row-codec.js';
import { Miss } from '../../state/versions/miss-reasons.js';
import { type Batch, batchOf, rowAt, takesBack } from '../../types/batch.js';
import { type Column, columnKindOf } from '../../types/column.js';
import { AsofError } from '../../types/errors.js';
import type { Value } from '../../types/value.js';
import type { NamedColumn } from '../layout.js';
import { ValueState } from '../value-state.js';
import type { OperatorContext } from '../operator.js';
import { columnLabelsOf } from '../refit.js';
import { textAt, textsOf } from '../rows/byte-strings.js';
import { ChangeList } from '../rows/change-list.js';
import { type JoinCounts, outcomeOf, uncount } from './join-counts.js';
import { type JoinedEvent, JoinedEvents } from './joined-events.js';
import type { Matcher, Matches } from './matcher.js';
import type { Times } from './times.js';
import type { VersionChanges } from './versions.js';

export interface CorrectionsSpec {
  readonly name: string;
  readonly table: string;
  readonly input: readonly NamedColumn[];
  /** What the matcher adds to an event. */
  readonly result: readonly NamedColumn[];
  readonly output: readonly NamedColumn[];
  readonly keepsMisses: boolean;
  /** Whether a version can change the result of an event that is earlier than it. */
  readonly looksAhead: boolean;
}

const REVISED_ROWS_MAX = 4096;
const MATCHED = outcomeOf(0);

/**
 * Keeps joined events with their results. When versions of a key change, it joins the events that they could touch
 * again, and gives the changes of those whose output differs. Events before `finalUpTo` are let go.
 */
export class Corrections {
  finalUpTo = -Infinity;
  /** No event that is kept is later. */
  latestTime = -Infinity;
  readonly #spec: CorrectionsSpec;
  readonly #matcher: Matcher;
  readonly #timesOf: (batch: Batch) => Times;
  readonly #joined: JoinedEvents;
  readonly #valueState: ValueState<[finalUpTo: number, latestTime: number, nextId: number, columns: string]>;
  readonly #columns: string;
  #nextId = 0;

  constructor({ storage }: OperatorContext, spec: CorrectionsSpec, matcher: Matcher, timesOf: (batch: Batch) => Times) {
    this.#spec = spec;
    this.#matcher = matcher;
    this.#timesOf = timesOf;
    this.#joined = new JoinedEvents(storage, spec.name);
    this.#valueState = new ValueState(storage, `${spec.name}/corrections`);
    this.#columns = columnLabelsOf([...spec.input, ...spec.result]).join(', ');
  }

  async restore(): Promise<void> {
    const saved = await this.#valueState.load();
    if (saved === undefined) return;
    [this.finalUpTo, this.latestTime, this.#nextId] = saved;
    if (saved[3] === this.#columns || this.latestTime < this.finalUpTo) return;
    throw new AsofError(
      'state',
      `the stored state does not fit the script: the events that are kept for corrections against ${this.#spec.table} have the columns ${saved[3]}, and the script needs ${this.#columns}. Nothing was changed; go back to the earlier script, or start again with new state`,
    );
  }

  snapshot(): void {
    this.#valueState.save([this.finalUpTo, this.latestTime, this.#nextId, this.#columns]);
  }

  /**
   * Keeps events that have just been joined. One that an earlier step takes back is let go instead, and gets the
   * result that it had, in the columns that this returns and in `matches.matched`.
   */
  async admit(batch: Batch, times: Times, matches: Matches, result: readonly Column[]): Promise<readonly Column[]> {
    const { length, kinds } = batch;
    const { packedKeys, matched } = matches;
    const events = encodeRows(batch.columns, length);
    const results = textsOf(encodeRows(result, length));
    for (let row = 0; row < length; row++) {
      const time = times.values[row];
      if (packedKeys.nulls[row] === 1 || time < this.finalUpTo) continue;
      const [key, event] = [textAt(packedKeys, row), textAt(events, row)];
      if (kinds === null || !takesBack(kinds[row])) {
        this.#joined.add(key, time, this.#nextId++, { event, outcome: outcomeOf(matched[row]), result: results[row] });
        this.latestTime = Math.max(this.latestTime, time);
        continue;
      }
      for await (const earlier of this.#joined.of(key, time, true)) {
        if (earlier.event !== event) continue;
        this.#joined.remove(earlier.place);
        [results[row], matched[row]] = [earlier.result, -earlier.outcome];
        break;
      }
    }
    return kinds === null ? result : columnsOf(this.#spec.result, results);
  }

  /** The changes to the output that follow from these to the versions. */
  async *revise(changes: VersionChanges, counts: JoinCounts): AsyncGenerator<Batch> {
    let touched: JoinedEvent[] = [];
    for (const [key, time] of this.#reachOf(changes)) {
      for await (const joined of this.#joined.of(key, time)) {
        if (touched.push(joined) < REVISED_ROWS_MAX) continue;
        yield await this.#joinAgain(touched, counts);
        touched = [];
      }
    }
    if (touched.length > 0) yield await this.#joinAgain(touched, counts);
  }

  async finalize(upTo: number): Promise<void> {
    if (upTo <= this.finalUpTo) return;
    await this.#joined.drop(this.finalUpTo, upTo);
    this.finalUpTo = upTo;
  }

  /** Each key whose kept events may be touched, and from which time on. */
  #reachOf(changes: VersionChanges): Map<ByteString | undefined, number> {
    const reach = new Map<ByteString | undefined, number>();
    if (this.latestTime < this.finalUpTo) return reach;
    if (changes === 'every key') return reach.set(undefined, -Infinity);
    const { keys, times } = changes;
    keys.nulls.forEach((isNull, row) => {
      const time = this.#spec.looksAhead ? -Infinity : times.values[row];
      if (isNull === 1 || time > this.latestTime) return;
      const key = textAt(keys, row);
      reach.set(key, Math.min(time, reach.get(key) ?? Infinity));
    });
    return reach;
  }

  async #joinAgain(touched: readonly JoinedEvent[], counts: JoinCounts): Promise<Batch> {
    const { input, result, output, keepsMisses } = this.#spec;
    const events = batchOf(
      touched.length,
      columnsOf(
        input,
        touched.map(({ event }) => event),
      ),
    );
    const matches = await this.#matcher.match(events, this.#timesOf(events), -Infinity);
    const columns = this.#matcher.resultOf(matches);
    const results = textsOf(encodeRows(columns, touched.length));
    const earlierColumns = columnsOf(
      result,
      touched.map((joined) => joined.result),
    );
    const types = [...input, ...result].map(({ type }) => type);
    const rowOf = (added: readonly Column[], row: number, outcome: number): Value[] | undefined =>
      keepsMisses || outcome === MATCHED
        ? rowAt(batchOf(events.length, [...events.columns, ...added]), types, row)
        : undefined;

    const changes = new ChangeList([...input, ...result], output);
    touched.forEach((joined, row) => {
      const outcome = outcomeOf(matches.matched[row]);
      // A cap on versions may have taken the right one away since. That makes the earlier answer no worse.
      if (matches.matched[row] === Miss.expired || (outcome === joined.outcome && results[row] === joined.result))
        return;
      this.#joined.replace({ ...joined, outcome, result: results[row] });
      uncount(counts, joined.outcome);
      counts.outcomes[outcome]++;
      if (outcome === MATCHED || joined.outcome === MATCHED || results[row] !== joined.result) counts.corrected++;
      changes.replace(rowOf(earlierColumns, row, joined.outcome), rowOf(columns, row, outcome));
    });
    return changes.take();
  }
}

function columnsOf(columns: readonly NamedColumn[], rows: readonly ByteString[]): Column[] {
  const cursors = new Uint32Array(rows.length);
  for (let row = 1; row < rows.length; row++) cursors[row] = cursors[row - 1] + rows[row - 1].length;
  return decodeRows(
    columns.map(({ type }) => columnKindOf(type)),
    toBytes(rows.join('')),
    cursors,
  );
}
