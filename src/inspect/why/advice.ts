import { type MissReason, reasonOf } from '../../state/versions/miss-reasons.js';
import { type DataType, DOUBLE } from '../../types/data-type.js';
import type { Moment } from '../queries/times.js';
import { roughMsOf } from '../../types/duration.js';
import { counted, intervalCovering, spellDuration } from '../../runtime/words.js';
import { distanceBetween, type KeyHistory, spellDistance, spellMoment } from './history.js';
import { type NearKey, spellKey } from './near-keys.js';
import type { Outcome, Trial } from './trial.js';

export interface Case extends Outcome {
  readonly trial: Trial;
  readonly history: KeyHistory;
  readonly nearKeys: readonly NearKey[];
}

const CURES_OF_DIFFERENCES = new Map([
  ['spaces', 'TRIM or REPLACE'],
  ['case', 'LOWER'],
  ['leading zeros', 'a CAST to BIGINT'],
  ['Unicode form', 'normalizing it where it is written'],
]);

/** The cause of a miss with its cure; and of a match, what is not plain to see. */
export class Adviser {
  readonly #case: Case;
  readonly #at: Moment;
  readonly #type: DataType;

  constructor(subject: Case) {
    this.#case = subject;
    this.#at = subject.trial.event.at ?? { time: Infinity, fine: 0 };
    this.#type = subject.history.dimension.time?.type ?? DOUBLE;
  }

  verdict(): string {
    const { matched, history } = this.#case;
    if (matched < 0) return `no match: ${reasonOf(matched)}`;
    if (history.dimension.rules.currentOnly) return 'match: the current version';
    return `match: the version of ${this.#when(history.startOf(matched))}`;
  }

  async advice(): Promise<string[]> {
    const { matched } = this.#case;
    if (matched >= 0) return this.#ofMatch();
    const byReason: Record<MissReason, () => string[] | Promise<string[]>> = {
      'null-key': () => this.#nullKey(),
      'unknown-key': () => this.#unknownKey(),
      'before-first': () => this.#beforeFirst(),
      deleted: () => this.#deleted(),
      gap: () => this.#gap(),
      stale: () => this.#stale(),
      condition: () => this.#condition(),
      expired: () => this.#expired(),
    };
    return byReason[reasonOf(matched)]();
  }

  async #ofMatch(): Promise<string[]> {
    const { trial, history, matched, nearest } = this.#case;
    if (matched !== nearest) {
      return (await trial.failedTerm()) === undefined
        ? ['several rows of this time pass, and ASOF JOIN takes the nearest by the further inequalities']
        : [`${await this.#failure()}, so ASOF JOIN goes on to the nearest row that passes`];
    }
    const isEarly = trial.join.rules.orEarliest && matched >= history.after(this.#at);
    return isEarly ? ['the time is before the first version, which OR EARLIEST takes'] : [];
  }

  #nullKey(): string[] {
    const part = this.#case.trial.event.at === null ? 'time' : 'key';
    return [
      `a NULL ${part} matches nothing, not even another NULL: give such events one with COALESCE, ${part === 'key' ? 'compare with IS NOT DISTINCT FROM, ' : ''}or keep them with LEFT JOIN`,
      'a field whose name is not exactly that of its column, and an empty cell of a CSV file, are read as NULL',
    ];
  }

  #unknownKey(): string[] {
    const { trial, history, nearKeys } = this.#case;
    const { keys, table } = history.dimension;
    if (keys.length === 0) return [`${table} has no rows: see whether \`asof check\` finds any`];
    const types = keys.map(({ type }) => type);
    const absent = `no key ${spellKey(trial.event.key, types)}`;
    if (nearKeys.length === 0)
      return [`${absent} in ${table}, at any time: add its versions, or keep such events with LEFT JOIN`];
    return nearKeys.map(({ key, differences }) => {
      const cures = differences.map((difference) => CURES_OF_DIFFERENCES.get(difference)).join(' and ');
      const cure = cures && `: they differ in ${differences.join(' and ')}; make the two sides alike, by ${cures}`;
      return `${absent}, but ${spellKey(key, types)} exists${cure}`;
    });
  }

  async #beforeFirst(): Promise<string[]> {
    const { trial, history } = this.#case;
    const start = history.startOf(history.first);
    if (distanceBetween(start, this.#at) === 0)
      return ['the first version has this very time, which `>` leaves out: `>=` would take it'];
    const cause = `the first version is ${this.#offset(start)}`;
    const { matched } = await trial.run({ orEarliest: true, fallsBack: false });
    if (matched < 0)
      return [`${cause}, and with \`OR EARLIEST\` the reason would be ${reasonOf(matched)}: add the earlier history`];
    const clause = trial.join.rules.fallsBack ? 'a join FOR SYSTEM_TIME AS OF with `OR EARLIEST`' : '`OR EARLIEST`';
    return [`${cause}: ${clause} would take it`];
  }

  #deleted(): string[] {
    const { history } = this.#case;
    const after = history.after(this.#at);
    let entry = after - 1;
    while (entry >= history.first && !history.isDelete(entry)) entry--;
    const isTimed = entry >= history.first && !history.dimension.rules.currentOnly;
    const when = isTimed ? ` at ${this.#when(history.startOf(entry))}` : '';
    const back = after < history.end && !history.isDelete(after);
    return [
      `the key was deleted${when}${back ? `, and comes back ${this.#offset(history.startOf(after))}` : ''}`,
      'a delete ends validity: keep such events with LEFT JOIN, or have the source mark rows in place of deleting them',
    ];
  }

  #gap(): string[] {
    const { history, trial } = this.#case;
    const { comparison } = trial.join.rules;
    if (comparison.startsWith('<')) {
      const last = this.#when(history.startOf(history.end - 1));
      return [`the join looks forward (\`${comparison}\`), and the key's last row is of ${last}: none follows yet`];
    }
    const after = history.after(this.#at);
    let ended = history.endOf(history.first);
    for (let entry = history.first; entry < after; entry++) {
      const end = history.endOf(entry);
      if (end.time > ended.time || (end.time === ended.time && end.fine > ended.fine)) ended = end;
    }
    const next = after < history.end ? `the next starts ${this.#offset(history.startOf(after))}` : 'none follows';
    return [
      `no row covers the time: the last one before it ends at ${this.#when(ended)}, and ${next}`,
      'a row does not cover its own end: make each end equal to the next start, and the last one NULL',
    ];
  }

  #stale(): string[] {
    const { history, trial, nearest } = this.#case;
    const start = history.startOf(nearest);
    const allowed = spellDuration(roughMsOf(trial.join.rules.within));
    const wider = intervalCovering(distanceBetween(start, this.#at));
    return [
      `the version starts ${this.#offset(start)}, and WITHIN allows ${allowed}: \`WITHIN ${wider}\` would reach it`,
    ];
  }

  async #condition(): Promise<string[]> {
    const rest = this.#case.trial.join.rules.fallsBack
      ? 'no row further away passes either'
      : 'a condition tests the version that is valid, and never brings back an older one: ASOF JOIN does that';
    return [await this.#failure(), rest];
  }

  async #failure(): Promise<string> {
    const { trial, history, nearest } = this.#case;
    const term = await trial.failedTerm();
    const version = history.dimension.rules.currentOnly
      ? 'the current version'
      : `the version of ${this.#when(history.startOf(nearest))}`;
    return `${version} fails ${term === undefined ? 'the condition' : trial.spell(term)}`;
  }

  #expired(): string[] {
    const { loss, dimension } = this.#case.history;
    const { retentionMs, versionsMax } = dimension.rules;
    const limits = [
      ...(retentionMs < Infinity ? [`'asof.history.retention' (${spellDuration(retentionMs)})`] : []),
      ...(versionsMax < Infinity ? [`'asof.history.max-versions' (${counted(versionsMax, 'version')})`] : []),
    ];
    const raise = limits.length > 0 ? `raise ${limits.join(' or ')}, and ` : '';
    return [
      `the key's history is whole only from ${loss ? this.#when(loss) : 'a later time'}: older versions have been pruned`,
      `${raise}read the table again: --rebuild ${dimension.table}, or on Kafka \`asof reset\``,
    ];
  }

  #when(moment: Moment): string {
    return `${spellMoment(moment, this.#type)} (${this.#offset(moment)})`;
  }

  #offset(moment: Moment): string {
    const sign = Math.sign(moment.time - this.#at.time || moment.fine - this.#at.fine);
    if (sign === 0) return 'this very time';
    return `${spellDistance(moment, this.#at, this.#type)} ${sign > 0 ? 'later' : 'earlier'}`;
  }
}
