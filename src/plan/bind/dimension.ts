import { columnExpr, type Expr, replaceColumns } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { passed, project } from '../../operators/project/node.js';
import { MATCH_FACTS } from '../../operators/temporal-join/match-facts.js';
import type { DimensionNode, TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { DimensionRules, MatchRules } from '../../operators/temporal-join/rules.js';
import type { Join } from '../../sql/ast.js';
import { BOOLEAN, isMoment, STRING } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { eventTimeOf, localEventTimeOf } from '../columns.js';
import type { ScanNode } from '../nodes.js';
import { withSplitRank } from '../rewrite/hidden-columns.js';
import { isReadFirst, withBranchesReadFirst } from '../rewrite/read-first.js';
import { correctionMsOf, isBounded, isUpdating, sourcesOf } from '../tree.js';
import type { Binder, From } from './binder.js';
import { withChangeTime } from './change-time.js';
import { allOf } from './conditions.js';
import type { Pair } from './join-types.js';
import type { Scope } from './scope.js';
import { finalRows } from './updating.js';
import { joinableRows } from './updating.js';

/** What `FOR SYSTEM_TIME AS OF` and `ASOF JOIN` come down to. */
export interface Lookup {
  readonly join: Join;
  readonly left: From;
  readonly right: From;
  /** Of both sides. */
  readonly scope: Scope;
  /** Every version, with the columns of `right`. */
  readonly rows: PlanNode;
  readonly keys: readonly Pair[];
  /** Without `event`, the lookup takes the current version. */
  readonly time: Partial<Pair>;
  readonly end?: Expr;
  readonly visible?: Expr;
  readonly condition?: Expr;
  readonly rules: MatchRules;
}

/** The name of the stored column that says whether a version passes the filters of the view that is joined. */
export const VISIBLE = '$visible';

export function joinDimension(lookup: Lookup, binder: Binder): From {
  const { join, left, right, time } = lookup;
  const isSettled = isBounded(left.node) && !correctionMsOf(left.node);
  const input = isSettled ? finalRows(left.node, binder, 'a join', join.left.span) : left.node;
  const dimension = dimensionOf({ ...lookup, rows: joinableRows(lookup.rows, binder, join.right.span) }, binder);
  const correctionMs = correctionMsFor(lookup, dimension, binder);
  if (isUpdating(input)) checkCorrected(input, correctionMs, join);
  const versionColumns = dimension.stored.map(({ name, type }, stored) => ({
    column: binder.columns.make(name, type),
    stored,
  }));
  const own = new Map(dimension.stored.map(({ id }, index) => [id, versionColumns[index].column]));
  const ownColumn = (column: PlanColumn): PlanColumn => own.get(column.id) ?? column;
  const visible = lookup.visible && columnExpr(dimension.stored[right.columns.length]);
  const condition = allOf([visible, lookup.condition]);
  const facts = MATCH_FACTS.flatMap((fact) => {
    const type = fact === 'MATCH_REASON' ? STRING : dimension.time?.type;
    return type === undefined ? [] : [{ fact, column: binder.columns.make(`$${fact}`, type) }];
  });
  const isLocal = time.event && localEventTimeOf(time.event, input.output, binder.settings.timeZone);
  const rules = isLocal ? { ...lookup.rules, hasLocalWatermark: true } : lookup.rules;
  const node: TemporalJoinNode = {
    kind: 'temporal-join',
    input,
    dimension,
    alias: right.scope.alias ?? dimension.table,
    keys: lookup.keys.map((key) => key.event),
    time: time.event,
    eventTime: time.event && eventTimeOf(time.event, input.output, binder.settings.timeZone),
    versionColumns,
    facts,
    condition: condition && replaceColumns(condition, (column) => columnExpr(ownColumn(column))),
    rules: correctionMs === undefined ? rules : { ...rules, correctionMs },
    output: [...input.output, ...[...versionColumns, ...facts].map(({ column }) => column)],
  };
  const scope = lookup.scope.mapColumns(ownColumn).withFacts(facts);
  return { node, columns: scope.columns, scope };
}

/** A lookup of the current version has no right answer to come back to, and plain numbers have no horizon. */
function correctionMsFor({ time }: Lookup, { rules }: DimensionNode, { settings }: Binder): number | undefined {
  const { correctionHorizonMs } = settings;
  if (correctionHorizonMs === undefined || time.event === undefined || !isMoment(time.event.type)) return undefined;
  return correctionHorizonMs + rules.delayMs;
}

/** Events change only by being corrected, and only a join that keeps its results can take one back. */
function checkCorrected(input: PlanNode, correctionMs: number | undefined, join: Join): void {
  if (correctionMsOf(input) === undefined) {
    throw scriptError(
      'the left side of this join changes its rows, and events never change; put the events on the left and the changing table on the right',
      join.left.span,
    );
  }
  if (correctionMs !== undefined) return;
  throw scriptError(
    'this join is not by event time, so it cannot pass on the corrections of the join before it; put it first',
    join.right.span,
  );
}

function dimensionOf(lookup: Lookup, binder: Binder): DimensionNode {
  const { right, visible } = lookup;
  const { rows, time } = withChangeTime(lookup.rows, lookup.time.version, binder.columns, lookup.end !== undefined);
  const table = right.scope.table ?? right.scope.alias ?? 'subquery';
  const flags = visible ? [{ column: binder.columns.make(VISIBLE, BOOLEAN), expr: visible }] : [];
  const ranked = withSplitRank(
    project(withBranchesReadFirst(rows, binder.tables), [...rows.output.map(passed), ...flags]),
    binder.columns,
  );
  return {
    kind: 'dimension',
    table,
    store: table,
    input: ranked.node,
    keys: lookup.keys.map((key) => key.version),
    time,
    end: lookup.end,
    splitRank: columnExpr(ranked.column),
    stored: [...right.columns, ...flags.map(({ column }) => column)],
    rules: rulesOf(lookup, table, binder),
  };
}

/** A pause in an endless dimension lets events go, so a slow query must not be taken for one. */
function checkEndsKnown(sources: readonly ScanNode[], join: Join): void {
  const unsure = sources.find(({ connector }) => connector.isEndlessByDefault);
  if (unsure === undefined) return;
  throw scriptError(
    `the join must know whether the rows of ${unsure.table} come to an end; give it \`bounded: true\` if they do, as those of a database query, or \`bounded: false\` for a live feed`,
    join.right.span,
  );
}

function rulesOf(lookup: Lookup, table: string, { settings, tables }: Binder): DimensionRules {
  const { rows, time, end, rules } = lookup;
  const sources = sourcesOf(rows);
  checkEndsKnown(sources, lookup.join);
  // Where a view reads several tables, the one that asks for most decides.
  const options = sources.map((scan) => tables.get(scan.connector)?.history ?? {});
  const most = (values: (number | undefined)[]): number | undefined =>
    values.reduce((a, b) => (a === undefined || b === undefined ? (a ?? b) : Math.max(a, b)), undefined);

  const local = time.version && localEventTimeOf(time.version, rows.output, settings.timeZone);
  const declared = local ?? (time.version && eventTimeOf(time.version, rows.output, settings.timeZone));
  const waitsForWatermark = options.some((history) => history.waitsForWatermark);
  if (waitsForWatermark && end !== undefined && !isBounded(rows)) {
    throw scriptError(
      `${table} is a validity table, which has no watermark to wait for; remove 'asof.wait' = 'watermark'`,
      lookup.join.right.span,
    );
  }
  const isClock = time.version === undefined || isMoment(time.version.type);
  return {
    keepsTies: rules.fallsBack && lookup.condition !== undefined,
    watermark: end !== undefined || time.version === undefined ? 'none' : declared ? 'declared' : 'implied',
    delayMs: most([declared?.delayMs, ...sources.map((scan) => scan.watermark?.delayMs)]) ?? 0,
    ...(local && { hasLocalWatermark: true }),
    waitsForWatermark,
    isReadFirst: isReadFirst(rows, tables),
    retentionMs: isClock ? (most(options.map((history) => history.retentionMs)) ?? settings.retentionMs) : Infinity,
    versionsMax: most(options.map((history) => history.versionsMax)) ?? settings.versionsMax,
    currentOnly: time.event === undefined,
  };
}
