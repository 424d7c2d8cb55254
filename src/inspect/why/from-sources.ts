import type { TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { Plan } from '../../plan/plan.js';
import type { Mode } from '../../plan/settings.js';
import { sourcesOf } from '../../plan/tree.js';
import { dimensionRecordOf } from '../../runtime/manifest/manifest.js';
import { LocalSource } from '../../runtime/queries/local-source.js';
import type { StateSource, TableShape } from '../../runtime/queries/source.js';
import { counted } from '../../runtime/words.js';
import { dryRun, spellUnreadable } from '../dry-run.js';
import { formsOf } from '../queries/forms.js';
import type { Question } from './answer.js';
import { readKey, readTime } from './ask.js';
import { chooseJoin } from './choose-join.js';

export interface Reading {
  /** The plan whose columns the table was read with. */
  readonly plan: Plan;
  readonly source: StateSource;
}

interface Unreadable {
  count: number;
  first?: string;
}

/**
 * Reads the table that a question is about, with all its columns to show. A run reads only those that it uses, so if
 * others make rows unreadable, it is read again as the run does.
 */
export async function readDimensionFor(
  plan: Plan,
  question: Question,
  mode: Mode,
  warn: (message: string) => void,
): Promise<Reading> {
  const join = chooseJoin(plan, question);
  refuseTypos(plan, join, question);
  const warnings = new Set<string>();
  let reading = await read(plan.forQueries?.() ?? plan, question, mode, warnings);
  const { count, first } = reading.unreadable;
  if (count > 0 && sourcesOf(join.dimension.input).every(({ connector }) => connector.replayable)) {
    const asRun = await read(plan, question, mode, warnings);
    if (asRun.unreadable.count < count) {
      reading = asRun;
      warnings.add(`only the columns that the script uses are shown, as others cannot be read, first ${first}`);
    }
  }
  const { unreadable } = reading;
  if (unreadable.count > 0)
    warnings.add(`left out ${counted(unreadable.count, 'row')} that cannot be read, first ${unreadable.first}`);
  warnings.forEach((message) => warn(message));
  return reading;
}

/** It reads no event: the join runs as the script has it, on no rows. */
async function read(
  plan: Plan,
  question: Question,
  mode: Mode,
  warnings: Set<string>,
): Promise<Reading & { readonly unreadable: Unreadable }> {
  const join = chooseJoin(plan, question);
  const input = { kind: 'values', rows: [], output: join.input.output } as const;
  const unreadable: Unreadable = { count: 0 };
  const task = await dryRun(
    plan,
    { ...join, input, rules: { ...join.rules, correctionMs: undefined } },
    {
      mode,
      onWarning: (message) => warnings.add(message),
      onUnreadable(record) {
        unreadable.count++;
        unreadable.first ??= spellUnreadable(record);
      },
    },
  );
  task.completeness.mark(true);
  const source = new LocalSource();
  source.attach(task);
  source.noteEnd();
  return { plan, source, unreadable };
}

/** Before a large table is read, and not after. */
function refuseTypos({ settings }: Plan, join: TemporalJoinNode, { key, at }: Question): void {
  const record = dimensionRecordOf(join.dimension);
  const shape: TableShape = { kind: 'table', name: record.store, timeZone: settings.timeZone, record };
  readKey(shape, key, formsOf(shape));
  readTime(join, at, formsOf(shape));
}
