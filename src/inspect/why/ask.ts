/**
 * Why an event matches or does not. The key's versions are copied out of a {@link StateSource}, and the join's own
 * matcher decides on them, so the answer cannot differ from the join's. The rest of this folder puts it into words.
 */
import { conjunctsOf } from '../../expr/expression.js';
import { keyFieldsOf, storedKeyOf } from '../../operators/temporal-join/keys.js';
import type { TemporalJoinNode } from '../../operators/temporal-join/node.js';
import { isProcessingTime } from '../../plan/columns.js';
import { applicationOf } from '../../deploy/kafka/application.js';
import type { Plan } from '../../plan/plan.js';
import type { Mode } from '../../plan/settings.js';
import { environmentOf } from '../../runtime/environment.js';
import { dimensionDifference } from '../../runtime/manifest/differences.js';
import { dimensionRecordOf } from '../../runtime/manifest/manifest.js';
import { badQuery } from '../../runtime/queries/errors.js';
import type { StateSource, TableShape } from '../../runtime/queries/source.js';
import { formatCount, spellDuration } from '../../runtime/words.js';
import type { ByteString } from '../../state/byte-string.js';
import { Miss, reasonOf } from '../../state/versions/miss-reasons.js';
import type { VersionView } from '../../state/versions/version-view.js';
import { roughMsOf } from '../../types/duration.js';
import { AsofError } from '../../types/errors.js';
import type { Value } from '../../types/value.js';
import { formsOf, type StoreForms } from '../queries/forms.js';
import { refusing, sqlParts } from '../queries/keys.js';
import { Partitions } from '../queries/partitions.js';
import { LATEST, type Moment } from '../queries/times.js';
import { Adviser, type Case } from './advice.js';
import { type Answer, type Question, resultJson } from './answer.js';
import { chooseJoin } from './choose-join.js';
import { KeyHistory, spellMoment } from './history.js';
import { findNearKeys, type KeyFinder, spellKey } from './near-keys.js';
import { retentionWarnings } from './retention.js';
import { drawTimeline } from './timeline.js';
import { NULL_TEXT, Trial, uncast } from './trial.js';

const ANY_POSITION = { ...LATEST, tie: 0 };

export interface WhyOptions {
  /** Of the run that the question is about. */
  readonly mode: Mode;
  /** The greatest that this run has reached, if it is known. */
  readonly watermark?: number;
  /** At most so many keys are compared with one that is unknown. */
  readonly scannedKeysMax: number;
}

export async function askWhy(
  plan: Plan,
  source: StateSource,
  question: Question,
  { mode, watermark, scannedKeysMax }: WhyOptions,
): Promise<Answer> {
  const join = chooseJoin(plan, question);
  const { dimension } = join;
  const shape = await storedShapeOf(join, plan, source);
  const forms = formsOf(shape);
  const finder = finderOf(source, shape, forms);
  const types = dimension.keys.map(({ type }) => type);
  const warnings: string[] = [];

  const at = readTime(join, question.at, forms);
  let key = readKey(shape, question.key, forms);
  const fields = keyFieldsOf(dimension.keys);
  let encoded = storedKeyOf(fields, key);
  let view = encoded === undefined ? undefined : await finder.viewWith(encoded);
  if (view === undefined && key.length === 1 && typeof key[0] === 'string' && NULL_TEXT.test(key[0])) {
    warnings.push(`the key is taken as NULL; the text '${key[0]}' would be an unknown-key`);
    key = [null];
    encoded = storedKeyOf(fields, key);
    view = encoded === undefined ? undefined : await finder.viewWith(encoded);
  }
  const history = new KeyHistory(dimension);
  if (view !== undefined && encoded !== undefined) await history.load(view, encoded);

  const env = environmentOf(plan);
  const trial = new Trial(join, history, { key, at, others: question.event ?? new Map() }, env, forms.zone);
  const outcome = await trial.run();
  const { matched } = outcome;
  const near = matched === Miss.unknownKey ? await findNearKeys(finder, fields, key, scannedKeysMax) : undefined;
  if (near?.isWhole === false && near.found.length === 0)
    warnings.push(`the table has over ${formatCount(scannedKeysMax)} keys, so only likely spellings were looked for`);

  const subject: Case = { ...outcome, trial, history, nearKeys: near?.found ?? [] };
  const adviser = new Adviser(subject);
  const match = matched < 0 ? undefined : forms.values.json(history.payloadOf(matched));
  const time = join.time && (at === null ? 'NULL' : spellMoment(at, join.time.type));
  const name = join.alias === dimension.table ? join.alias : `${dimension.table} AS ${join.alias}`;
  return {
    result: resultJson(
      match,
      matched < 0 ? reasonOf(matched) : undefined,
      listVersions(subject, forms, question.limit),
    ),
    explanation: {
      table: dimension.table,
      alias: join.alias,
      title: [name, key.length > 0 && `key ${spellKey(key, types)}`, time && `at ${time}`].filter(Boolean).join(', '),
      rule: ruleOf(trial),
      timeline: drawTimeline(subject),
      verdict: adviser.verdict(),
      advice: await adviser.advice(),
      versionCount: history.count,
      warnings: [
        ...warnings,
        ...trial.warnings,
        ...(mode === 'stream' ? await retentionWarnings(subject, plan.settings, watermark) : []),
      ],
    },
  };
}

async function storedShapeOf({ dimension }: TemporalJoinNode, plan: Plan, source: StateSource): Promise<TableShape> {
  const shape = (await source.stores()).find(({ name }) => name === dimension.store);
  const cure = 'give the script that the state was made by';
  if (shape?.kind !== 'table') throw new AsofError('state', `the state has no table ${dimension.table}; ${cure}`);
  // A task of a Kafka application knows its table as coming from a repartition topic, and not what lies behind that.
  const { sources, derivation } = shape.record;
  const origin = applicationOf(plan) && { sources, derivation };
  const difference =
    dimensionDifference(shape.record, { ...dimensionRecordOf(dimension), ...origin }) ??
    (shape.timeZone === plan.settings.timeZone ? undefined : `its time zone was ${shape.timeZone}`);
  if (difference === undefined) return shape;
  throw new AsofError('state', `the stored ${dimension.table} is not the script's: ${difference}; ${cure}`);
}

function finderOf(source: StateSource, shape: TableShape, { keys, zone }: StoreForms): KeyFinder {
  const partitions = new Partitions(source, shape, keys, zone);
  const viewsOf = (numbers: number[]): Promise<VersionView[]> =>
    Promise.all(numbers.map(async (number) => (await partitions.reader(number)).versionView(shape.record.store)));
  return {
    views: () => viewsOf(partitions.all()),
    async viewWith(key: ByteString) {
      const { first, further } = partitions.of(key);
      for (const view of await viewsOf([...first, ...further])) if (await view.sliceAt(key, ANY_POSITION)) return view;
      return undefined;
    },
  };
}

export function readKey({ record }: TableShape, text: string | undefined, { keys, zone }: StoreForms): Value[] {
  const fields = record.keys;
  if (fields.length === 0) return [];
  if (text === undefined)
    throw badQuery(
      `${record.table} is looked up by ${fields.map(({ name }) => name).join(', ')}; give the event's with --key`,
    );
  const isText = fields.length === 1 && fields[0].type.kind === 'string';
  if (!isText && (text === '' || NULL_TEXT.test(text))) return fields.map(() => null);
  const given = keys.fromText(text, 'key');
  return refusing('key', given, () => sqlParts(given, 'key', fields, zone));
}

export function readTime(join: TemporalJoinNode, text: string | undefined, { times }: StoreForms): Moment | null {
  if (join.time === undefined) return LATEST;
  if (text === undefined && isProcessingTime(uncast(join.time), join.input.output))
    return times.read(Date.now(), 'time');
  if (text === undefined) throw badQuery(`${join.dimension.table} is joined as of a time; give the event's with --at`);
  return NULL_TEXT.test(text) ? null : times.read(text, 'time');
}

const NEAREST = {
  '>=': 'the latest version at or before the time',
  '>': 'the latest version before the time',
  '<=': 'the first version at or after the time',
  '<': 'the first version after the time',
};

function ruleOf(trial: Trial): string {
  const { rules, time, dimension, condition } = trial.join;
  const nearest = dimension.end === undefined ? NEAREST[rules.comparison] : 'the row that covers the time';
  const terms = condition && conjunctsOf(condition).map((term) => trial.spell(term));
  return [
    `the join takes ${time === undefined ? 'the current version, whatever the time' : nearest}`,
    rules.orEarliest && ', or else the earliest',
    rules.within !== Infinity && `, if it starts within ${spellDuration(roughMsOf(rules.within))}`,
    terms &&
      `${rules.fallsBack ? ' that' : rules.within !== Infinity ? ' and' : ', if it'} passes ${terms.join(' and ')}`,
  ]
    .filter(Boolean)
    .join('');
}

function listVersions({ history, trial, matched }: Case, { times, values }: StoreForms, limit = Infinity): string[] {
  const length = Math.min(limit, history.count);
  const middle = matched >= 0 ? matched : history.after(trial.event.at ?? LATEST);
  const from = Math.max(history.first, Math.min(middle - Math.floor(length / 2), history.end - length));
  return Array.from({ length }, (_, offset) => {
    const entry = from + offset;
    const isDelete = history.isDelete(entry);
    const bounds = `"validFrom":${times.json(history.startOf(entry))},"validTo":${times.json(history.endOf(entry))}`;
    const value = isDelete ? 'null' : values.json(history.payloadOf(entry));
    return `{${bounds},"value":${value},"deleted":${isDelete},"matched":${entry === matched}}`;
  });
}
