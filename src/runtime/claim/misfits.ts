import type { PlanNode } from '../../operators/node.js';
import { stateOfKind } from '../../plan/operators.js';
import type { AsofError } from '../../types/errors.js';
import { misfit } from '../manifest/differences.js';
import { type Claim, type ClaimedStep, jobRecordOf } from './claim.js';
import { lacksEarlierRows } from './earlier-rows.js';
import { idIn, type JobRecord, kindOf, PRINTED, type StateRecord, type TableRecord } from './job-record.js';
import { digestOf } from './lineage.js';
import { JOINED, lackingColumn, type RowShape } from './row-shapes.js';
import { signatureDifference } from './signatures.js';

/** What differs between a state folder and a Kafka application. */
export interface Terms {
  /** Whether the input ends. Then a sink or a source that is left out keeps its state, and a new step causes a redo. */
  readonly pauses: boolean;
  /** Whether the state is known to hold no rows, or none of that shape. */
  isEmpty(record: StateRecord, shape?: RowShape): Promise<boolean>;
  /** The error for a versioned table whose stored versions do not fit. */
  changedTable(step: ClaimedStep, difference: string): AsofError;
  /** How to get rid of the rows that wait, and how to do without the state. */
  readonly cures: { readonly drain: string; readonly anew: string };
}

/** Refuses a plan that does not fit the stored state, or that leaves some of it behind. Gives the record to store. */
export async function checkClaim(claim: Claim, terms: Terms): Promise<JobRecord> {
  const { plan, stored, steps } = claim;
  const { timeZone } = plan.settings;
  const back = `go back to the earlier script, or ${terms.cures.anew}`;
  if (stored !== undefined && stored.timeZone !== timeZone)
    throw misfit(`the time zone was ${stored.timeZone} and is now ${timeZone}`, back);
  const dormant = await checkUnclaimed(claim, terms);
  if (!terms.pauses) refuseStepsWithoutPast(claim);
  const states: StateRecord[] = [];
  // A change shows in the steps after it too. One to a versioned table has a cure of its own.
  const isTable = ({ node }: ClaimedStep): number => Number(node.kind === 'dimension');
  for (const step of steps.toReversed().sort((a, b) => isTable(b) - isTable(a))) {
    const { node, now, before } = step;
    const difference = before?.signature && signatureDifference(before.signature, now.signature ?? {});
    if (before && difference) {
      if (node.kind === 'dimension') throw terms.changedTable(step, difference);
      const cure = isPassage(now) ? `${terms.cures.drain}, or ${terms.cures.anew}` : back;
      if (!isPassage(now) || !(await terms.isEmpty(before)))
        throw misfit(`${describe(now, claim)} has changed: ${difference}`, cure);
    }
    states.push({ ...now, shapes: await shapesOf(step, claim, terms) });
  }
  return jobRecordOf(
    claim,
    [...states, ...dormant].sort((a, b) => (a.name < b.name ? -1 : 1)),
  );
}

/** A new step whose sources go on never sees the rows that they have given, so its results would be those of no script. */
function refuseStepsWithoutPast(claim: Claim): void {
  const refused = claim.steps.filter(
    ({ node, now, before }) =>
      before === undefined &&
      // Before a versioned table, it is a change of that table.
      !now.serves[0].startsWith('dimension:') &&
      stateOfKind(node.kind)?.combinesRows &&
      lacksEarlierRows(claim, node as PlanNode) &&
      !isDropped(claim, now.role),
  );
  if (refused.length === 0) return;
  const roles = refused.map(({ now }) => now.role);
  throw misfit(
    `${describe(refused[0].now, claim)} is new, and would lack the rows that have been read so far`,
    `write its rows to a new table, which reads its sources from their start; or to let it start empty, add ${dropSetting(claim, roles)}`,
  );
}

/** Whether `asof.state.drop` names it. */
export function isDropped({ plan }: Pick<Claim, 'plan'>, handle: string): boolean {
  return plan.settings.droppedState.some((name) => name.toLowerCase() === handle.toLowerCase());
}

/** With what the script drops already, as one SET replaces another. */
export function dropSetting({ plan }: Claim, handles: readonly string[]): string {
  return `SET 'asof.state.drop' = '${[...new Set([...plan.settings.droppedState, ...handles])].join(';')}'`;
}

/** Whether rows only wait in it, so that nothing is left once they have gone on. */
export function isPassage({ role }: StateRecord): boolean {
  return /^(exchange|join:)/.test(role);
}

/** The shapes that the step's rows may have from now on. */
async function shapesOf({ now, before }: ClaimedStep, claim: Claim, terms: Terms): Promise<RowShape[] | undefined> {
  const shapes = [...(now.shapes ?? [])];
  for (const earlier of before?.shapes ?? []) {
    const wanted = now.shapes?.find(({ of }) => of === earlier.of);
    if (wanted === undefined || shapes.some((shape) => digestOf(shape) === digestOf(earlier))) continue;
    const lacking = lackingColumn(earlier, wanted);
    if (lacking === undefined) shapes.push(earlier);
    if (lacking === undefined || (await terms.isEmpty(before as StateRecord, earlier))) continue;
    const [rows, cure] =
      earlier.of === JOINED
        ? ['events that are kept for corrections', 'go back to the earlier script']
        : ['rows that wait', terms.cures.drain];
    // The planner's own columns, such as those that order rows of equal time, mean nothing to the user.
    const column = lacking.startsWith('`$') ? 'a column that a later step now needs' : `the column ${lacking}`;
    throw misfit(
      `the ${rows} in ${describe(now, claim)} were stored without ${column}`,
      `${cure}, or ${terms.cures.anew}`,
    );
  }
  return shapes.length > 0 ? shapes : undefined;
}

/** Gives the unclaimed state that is kept for a later script. The rest may be dropped. */
async function checkUnclaimed(claim: Claim, terms: Terms): Promise<StateRecord[]> {
  const { steps, unclaimed } = claim;
  const dormant: StateRecord[] = [];
  const refused: StateRecord[] = [];
  for (const record of unclaimed) {
    const isOnlyPrinted = record.outputs.length > 0 && record.outputs.every((output) => output === PRINTED);
    // Its sources stand still with it, so it misses no rows.
    const isAtRest = !isFed(record, claim);
    // The rows that wait in a step whose sources go on would be lost.
    if (isDropped(claim, handleOf(record, claim)) && (isAtRest || !isPassage(record))) continue;
    if (isAtRest && (isOnlyPrinted || (terms.pauses && !mayBeRenamed(record, claim) && !isReplaced(record, claim))))
      dormant.push(record);
    else if (!(await terms.isEmpty(record))) refused.push(record);
  }
  if (refused.length === 0) return dormant;

  const lasting = refused.filter((record) => !isPassage(record) && kindOf(record) !== 'process');
  const passage = refused.find((record) => !lasting.includes(record) && isFed(record, claim));
  if (passage !== undefined && steps.some(({ before }) => before !== undefined)) {
    const problem = `${describe(passage, claim)} is gone, and events may still wait in it`;
    throw misfit(problem, `${terms.cures.drain}, or ${terms.cures.anew}`);
  }
  const handles = [...new Set(refused.map((record) => handleOf(record, claim)))];
  const lines = handles.map((handle) => {
    const own = refused.filter((record) => handleOf(record, claim) === handle);
    const head =
      own.find((record) => ['sink', 'dimension'].includes(record.role)) ??
      own.find((record) => kindOf(record) === 'scan');
    return `  ${describe(head ?? own[0], claim)}\n`;
  });
  const isOtherJob = !steps.some(({ node, before }) => node.kind === 'sink' && !node.isPrinted && before);
  const cures = [
    isOtherJob ? `if that is another job's state, ${terms.cures.anew}` : 'go back to the earlier script',
    refused.some(({ signature }) => signature === undefined) &&
      'if a table was renamed, run the earlier script once under this release',
    refused.some((record) => record.signature && isReplaced(record, claim)) &&
      'if that source has got both another name and another path, change one of them in each of two runs',
    `to drop that state for good, add ${dropSetting(claim, handles)}`,
  ];
  throw misfit(`no step claims the state of\n${lines.join('')}`, cures.filter(Boolean).join('; '));
}

function isFed({ feeds }: StateRecord, { steps }: Claim): boolean {
  return steps.some(({ now }) => feeds.includes(now.name));
}

/** A source that goes as a new one comes to its sink may be that one, with another name and path, and be read twice. */
function isReplaced(record: StateRecord, { steps }: Claim): boolean {
  return (
    kindOf(record) === 'scan' &&
    steps.some(
      ({ now, before }) =>
        before === undefined &&
        kindOf(now) === 'scan' &&
        now.role !== record.role &&
        now.serves[0] === record.serves[0],
    )
  );
}

/** Version 1 does not say where a table was, so one that is new beside it may be the same under another name. */
function mayBeRenamed(record: StateRecord, { steps, stored }: Claim): boolean {
  const isFirstRun = stored?.states.every(({ signature }) => signature === undefined);
  return steps.some(
    ({ now, before }) =>
      isFirstRun &&
      before === undefined &&
      kindOf(now) === kindOf(record) &&
      [now, record].every(({ serves }) => serves[0].startsWith('sink:')) &&
      (now.role === 'sink' || (kindOf(now) === 'scan' && now.serves[0] === record.serves[0])),
  );
}

/** The table of that id as the latest script that had it calls it. */
function tableIn(roleOrOwner: string, { tables, stored }: Claim): Pick<TableRecord, 'name'> & Partial<TableRecord> {
  const list = roleOrOwner.startsWith('sink:') ? 'sinks' : roleOrOwner.startsWith('scan:') ? 'sources' : 'dimensions';
  const id = idIn(roleOrOwner);
  const found = [...tables[list], ...(stored?.[list] ?? [])].find((table) => table.id === id);
  return list === 'dimensions' ? { name: found?.name ?? id } : (found ?? { name: id });
}

/** What `asof.state.drop` calls it: the table that has gone with it, or else the step itself. */
function handleOf(record: StateRecord, claim: Claim): string {
  const [owner] = record.serves;
  const isOwnerGone = claim.steps.every(({ now }) => !now.serves.includes(owner));
  if (isOwnerGone && !owner.startsWith('sink:%24')) return tableIn(owner, claim).name;
  const source = claim.unclaimed.find(({ name }) => name === record.feeds[0]);
  const { role } = source !== undefined && !isFed(record, claim) ? source : record;
  return /^(scan|join):/.test(role) ? tableIn(role, claim).name : (record.topic ?? idIn(role));
}

function describe(record: StateRecord, claim: Claim): string {
  const spelled = (roleOrOwner: string): string => {
    if (roleOrOwner === PRINTED) return 'the result';
    const { name, place } = tableIn(roleOrOwner, claim);
    return place === undefined ? name : `${name} (${place})`;
  };
  const { role, serves } = record;
  const kind = kindOf(record);
  if (kind === 'sink') return `the sink ${spelled(serves[0])}`;
  if (kind === 'dimension') return `the versioned table ${spelled(serves[0])}`;
  if (kind === 'scan') return `the source ${spelled(role)}`;
  if (kind === 'process') return `the processor ${idIn(role)}`;
  if (role.startsWith('join:')) return `the join with ${spelled(role)}`;
  const noun = kind === 'exchange' ? 'repartition topic' : (stateOfKind(kind)?.noun ?? kind);
  return `the ${noun} ${record.topic ?? `on the way to ${spelled(serves[0])}`}`;
}
