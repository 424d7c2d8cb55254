import { columnIdsOf, type Expr, sameExpression } from '../../expr/expression.js';
import { layoutOf } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import type { DimensionNode, TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { ScanNode } from '../../plan/nodes.js';
import type { Plan } from '../../plan/plan.js';
import type { Mode } from '../../plan/settings.js';
import { sourcesOf } from '../../plan/tree.js';
import { AsofError } from '../../types/errors.js';
import { dryRun, spellUnreadable } from '../dry-run.js';
import { believableTimeIn, environmentOf } from '../../runtime/environment.js';
import { intervalCovering } from '../../runtime/words.js';
import { FINDING_KINDS, type Finding, type FindingKind, Tally } from './findings.js';
import { RowSurvey } from './row-survey.js';
import { VersionSurvey } from './version-survey.js';

export interface Profile {
  readonly table: string;
  readonly rows: number;
  /** Of a dimension. */
  readonly keys?: number;
  /** Whether all rows were read, and not only the first. */
  readonly isWhole: boolean;
  /** Null where the times are no clock's, or their order means nothing. `declaredMs` is null without a WATERMARK. */
  readonly disorder: { readonly foundMs: number; readonly declaredMs: number | null } | null;
  readonly findings: readonly Finding[];
  /** What would stop a run. */
  readonly error: string | null;
}

export interface Profiling {
  readonly plan: Plan;
  readonly mode: Mode;
  warn(message: string): void;
}

interface Subject {
  readonly table: string;
  readonly rows: PlanNode;
  readonly keys: readonly Expr[];
  readonly time: Expr | undefined;
  readonly isOrdered: boolean;
  readonly declaredMs: number | null;
  readonly rowsMax: number;
  readonly dimension?: DimensionNode;
}

/** Of events with no end, so many are looked at. */
const ENDLESS_ROWS_MAX = 1_000_000;

/** `whole` has every declared column, so that versions can be told apart. `used` has those that a plain run reads. */
export async function profileDimension(
  whole: DimensionNode,
  used: DimensionNode,
  profiling: Profiling,
): Promise<Profile> {
  const found = await profileVersions(whole, profiling);
  const canReadAgain = sourcesOf(used.input).every(({ connector }) => connector.replayable);
  if (found.error === null || !canReadAgain) return found;
  const asRun = await profileVersions(used, profiling);
  if (asRun.error !== null) return { ...found, error: asRun.error };
  const cure =
    'the script does not use these values, but a run with --state or --listen reads them and stops: mend them';
  const findings = found.findings.map((finding) => (finding.kind === 'unreadable' ? { ...finding, cure } : finding));
  return { ...found, findings, error: null };
}

/** Of two reads of one table, each of which sees only its own columns. */
export function mergeProfiles(one: Profile, other: Profile): Profile {
  const all = [...one.findings, ...other.findings].sort((a, b) => b.count - a.count);
  return {
    ...one,
    disorder: one.disorder ?? other.disorder,
    findings: FINDING_KINDS.flatMap((kind) => all.find((finding) => finding.kind === kind) ?? []),
    error: one.error ?? other.error,
  };
}

function profileVersions(dimension: DimensionNode, profiling: Profiling): Promise<Profile> {
  const { store, input, keys, time, rules } = dimension;
  const isDeclared = sourcesOf(input).some(({ watermark }) => watermark !== undefined);
  const isOrdered = rules.watermark !== 'none' && !rules.currentOnly;
  const declaredMs = isDeclared ? rules.delayMs : null;
  return profile(
    { table: store, rows: input, keys, time, isOrdered, declaredMs, rowsMax: Infinity, dimension },
    profiling,
  );
}

/** By the keys and the time that its joins read, as far as those are its own columns. */
export function profileEvents(
  scan: ScanNode,
  joins: readonly TemporalJoinNode[],
  profiling: Profiling,
): Promise<Profile> {
  const isOwn = (expr: Expr): boolean => {
    const ids = [...columnIdsOf(expr)];
    return ids.length > 0 && ids.every((id) => scan.output.some((column) => column.id === id));
  };
  const keys = joins.flatMap((join) => join.keys).filter(isOwn);
  const subject = {
    table: scan.table,
    rows: scan,
    keys: keys.filter((key, at) => keys.findIndex((other) => sameExpression(key, other)) === at),
    time: scan.watermark?.time ?? joins.flatMap(({ time }) => time ?? []).find(isOwn),
    isOrdered: true,
    declaredMs: scan.watermark?.delayMs ?? null,
    rowsMax: scan.connector.bounded ? Infinity : ENDLESS_ROWS_MAX,
  };
  return profile(subject, profiling);
}

async function profile(subject: Subject, profiling: Profiling): Promise<Profile> {
  const { plan, mode } = profiling;
  const { table, isOrdered, declaredMs, dimension } = subject;
  const env = environmentOf(plan);
  const tally = new Tally();
  // Batch mode needs no order, so there only a declared delay is held against the rows.
  const delayMs = isOrdered ? (declaredMs ?? (mode === 'stream' ? 0 : undefined)) : undefined;
  const believableUpTo = subject.time ? believableTimeIn(subject.time.type, plan.settings) : Infinity;
  const survey = new RowSurvey(
    { ...subject, layout: layoutOf(subject.rows.output), delayMs, believableUpTo },
    tally,
    env,
  );
  const versions = dimension && new VersionSurvey(dimension, env, plan.settings.memory);
  const errors: string[] = [];
  let isWhole = false;
  try {
    await dryRun(plan, subject.rows, {
      mode,
      async onRows(batch, partition) {
        survey.add(batch, partition);
        await versions?.add(batch);
      },
      onUnreadable(record) {
        tally.add('unreadable', () => spellUnreadable(record));
        if (!record.skippable) errors[0] ??= `a run would stop at ${spellUnreadable(record)}`;
      },
      onWarning: (message) => profiling.warn(message),
      isEnough: () => survey.rows >= subject.rowsMax,
    });
    isWhole = survey.rows < subject.rowsMax;
  } catch (error) {
    if (!(error instanceof AsofError)) throw error;
    errors[0] = error.message;
  }
  const keys = await versions?.finish(tally);
  const foundMs = isOrdered ? survey.disorderMs : undefined;
  const cures: Partial<Record<FindingKind, string>> = { disorder: disorderCure(foundMs ?? 0, dimension) };
  if (errors.length === 0) cures.unreadable = "the table's options set them aside, so a run goes on without them";
  return {
    table,
    rows: survey.rows,
    keys,
    isWhole,
    disorder: foundMs === undefined ? null : { foundMs, declaredMs },
    findings: tally.findings(cures),
    error: errors.at(0) ?? null,
  };
}

function disorderCure(foundMs: number, dimension: DimensionNode | undefined): string {
  const effect = dimension
    ? 'events may be joined before these versions come'
    : 'they are late: still joined, but too late for their windows';
  const other = dimension ? ", or SET 'asof.corrections.horizon'" : '';
  const where = dimension?.rules.isReadFirst
    ? "harmless here, as the table is read to its end first; on an endless source, or with 'asof.wait' = 'watermark',"
    : 'in stream mode';
  return `${where} ${effect}: give the WATERMARK a delay of ${intervalCovering(foundMs)}${other}`;
}
