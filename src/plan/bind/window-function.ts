import { evaluateConstant } from '../../expr/compile.js';
import { columnExpr, columnIdsOf, type Expr } from '../../expr/expression.js';
import { groupLimitsOf } from '../../operators/aggregate/limits.js';
import type { WindowClock } from '../../operators/aggregate/spec.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import type { WindowNode } from '../../operators/window/node.js';
import type { WindowMark, WindowShape } from '../../operators/window/window-mark.js';
import type { Call, FunctionArgument, FunctionRelation, Name } from '../../sql/ast.js';
import { formatType, isMoment, timestampType } from '../../types/data-type.js';
import { type AsofError, scriptError, type Span } from '../../types/errors.js';
import { didYouMean } from '../../types/suggest.js';
import { columnWithId } from '../columns.js';
import { isBounded, isUpdating, tableOf } from '../tree.js';
import { aliased, type Binder, type From } from './binder.js';
import { filter } from './conditions.js';
import { Scope } from './scope.js';
import { finalRows } from './updating.js';

/** The arguments of each after `DATA` and `TIMECOL`. Only `OFFSET` may be left out. */
const INTERVALS = new Map([
  ['TUMBLE', ['SIZE', 'OFFSET']],
  ['HOP', ['SLIDE', 'SIZE', 'OFFSET']],
  ['CUMULATE', ['STEP', 'SIZE', 'OFFSET']],
  ['SESSION', ['GAP']],
]);

const WINDOWS_PER_ROW_MAX = 100_000;
/** Ten thousand years. */
const INTERVAL_MS_MAX = 3.2e14;

export function isWindowFunction({ text }: Name): boolean {
  return INTERVALS.has(text.toUpperCase());
}

export function bindWindowFunction(relation: FunctionRelation, binder: Binder): From {
  const call = new WindowCall(relation, binder);
  const data = call.argument('DATA');
  const descriptor = call.argument('TIMECOL');
  if (data.kind !== 'table-argument') throw call.mistake('its first argument is a table', data);
  if (descriptor.kind !== 'descriptor' || descriptor.columns.length !== 1) {
    throw call.mistake('its second argument names one column, the time', descriptor);
  }
  const shape = call.shape();
  if (shape.kind !== 'session' && data.partitionBy.length > 0) {
    throw scriptError('only SESSION takes PARTITION BY; put these columns in GROUP BY', data.partitionBy[0].span);
  }
  const from = binder.relation(data.relation);
  const [timeName] = descriptor.columns;
  const time = from.scope.column(timeName);
  const partitionBy = data.partitionBy.map((name) => from.scope.column(name));
  const node = windowOf(
    from.node,
    { shape, time, partitionBy, span: relation.name.span, timeSpan: timeName.span },
    binder,
  );
  const { made } = node;
  const visible = from.columns
    .filter(({ name }) => !made.some((column) => column.name === name))
    .map((column) => ({ ...(columnWithId(node.output, column.id) ?? column), name: column.name }));
  return aliased({ node, columns: [...visible, ...made] }, from.scope.table, relation.alias);
}

/** The windows of `GROUP BY TUMBLE(ts, size)` and its like. */
export function shapeOfGroupWindow({ name, args, span }: Call, binder: Binder): WindowShape {
  const relation = { kind: 'function', name, args: args.map((value) => ({ value, span: value.span })), span } as const;
  return new WindowCall(relation, binder, true).shape();
}

/**
 * As in Flink, rows that the `WHERE` of a session aggregation turns away make no sessions, unless it reads their bounds.
 * Undefined if this is no such case.
 */
export function sessionsOfFiltered(node: PlanNode, condition: Expr): WindowNode | undefined {
  if (node.kind !== 'window' || node.mark.shape.kind !== 'session') return undefined;
  const read = columnIdsOf(condition);
  return node.made.some(({ id }) => read.has(id)) ? undefined : { ...node, input: filter(node.input, condition) };
}

interface Windowing {
  readonly shape: WindowShape;
  readonly time: PlanColumn;
  readonly partitionBy: readonly PlanColumn[];
  readonly span: Span | undefined;
  readonly timeSpan: Span | undefined;
}

export function windowOf(
  rows: PlanNode,
  { shape, time, partitionBy, span, timeSpan }: Windowing,
  binder: Binder,
): WindowNode {
  const input = shape.kind === 'session' ? finalRows(rows, binder, 'SESSION', span) : rows;
  const clock = clockOf(time, timeSpan, rows);
  const zoned = time.type.kind === 'timestamp-ltz';
  const bounds = ['window_start', 'window_end'].map((name) => binder.columns.make(name, timestampType(3)));
  const closing = binder.columns.make('window_time', timestampType(3, zoned ? 'timestamp-ltz' : 'timestamp'));
  const made = [...bounds, clock === 'end' ? closing : { ...closing, eventTime: time.eventTime ?? { delayMs: 0 } }].map(
    (column, index): PlanColumn => {
      const window: WindowMark = { id: closing.id, role: (['start', 'end', 'time'] as const)[index], shape, zoned };
      return { ...column, window };
    },
  );
  // The watermark speaks of the old columns only if it is the same one, and no row is held back.
  const isTimely = clock === 'event' && shape.kind !== 'session';
  const carried = (column: PlanColumn): PlanColumn => ({
    ...column,
    window: undefined,
    eventTime: isTimely ? column.eventTime : undefined,
  });
  return {
    kind: 'window',
    input,
    mark: { shape, zoned },
    time: { expr: columnExpr(time), clock },
    made,
    table: tableOf(input),
    partitionBy,
    limits: groupLimitsOf(binder.settings, false),
    output: [...input.output.map(carried), ...made],
  };
}

function clockOf(time: PlanColumn, span: Span | undefined, rows: PlanNode): WindowClock {
  if (time.processingTime) return 'processing';
  if (!isMoment(time.type)) {
    throw scriptError(
      `\`${time.name}\` is ${formatType(time.type)}, and windows go by a DATE or a timestamp; compute one, as in \`ts AS TO_TIMESTAMP_LTZ(${time.name}, 3)\``,
      span,
    );
  }
  // A change may come at any time after its row, so where the input ends it is all waited for.
  if (isBounded(rows)) return time.eventTime !== undefined && !isUpdating(rows) ? 'event' : 'end';
  if (time.eventTime !== undefined) return 'event';
  const eventTime = rows.output.find((column) => column.eventTime !== undefined);
  const cure = eventTime
    ? `name \`${eventTime.name}\`, which has one`
    : `add WATERMARK FOR ${time.name} AS ${time.name} - INTERVAL '5' SECOND to its table`;
  throw scriptError(`\`${time.name}\` has no watermark, so on endless input no window would ever close; ${cure}`, span);
}

class WindowCall {
  readonly #relation: FunctionRelation;
  readonly #binder: Binder;
  readonly #name: string;
  readonly #intervals: readonly string[];
  readonly #given = new Map<string, FunctionArgument['value']>();

  readonly #isInGroupBy: boolean;

  constructor(relation: FunctionRelation, binder: Binder, isInGroupBy = false) {
    this.#isInGroupBy = isInGroupBy;
    const { text, span } = relation.name;
    this.#relation = relation;
    this.#binder = binder;
    this.#name = text.toUpperCase();
    const intervals = INTERVALS.get(this.#name);
    if (intervals === undefined) {
      throw scriptError(`no table function \`${text}\`${didYouMean(this.#name, INTERVALS.keys())}`, span);
    }
    this.#intervals = intervals;
    const names = [...(isInGroupBy ? [] : ['DATA']), 'TIMECOL', ...intervals];
    for (const [index, argument] of relation.args.entries()) {
      const name = argument.name?.text.toUpperCase() ?? names[index];
      if (name === undefined) throw this.mistake('this argument is one too many', argument);
      if (!names.includes(name)) throw this.mistake(`it has no argument ${name}, only ${names.join(', ')}`, argument);
      if (this.#given.has(name)) throw this.mistake(`${name} is given twice`, argument);
      this.#given.set(name, argument.value);
    }
  }

  mistake(problem: string, { span }: Pick<FunctionArgument, 'span'>): AsofError {
    const intervals = this.#intervals.map((name) => (name === 'OFFSET' ? '[, offset]' : `, ${name.toLowerCase()}`));
    const table = `TABLE t${this.#name === 'SESSION' ? ' [PARTITION BY key]' : ''}, DESCRIPTOR(ts)`;
    const usage = `${this.#name}(${this.#isInGroupBy ? 'ts' : table}${intervals.join('')})`;
    return scriptError(`${this.#name}: ${problem}; write ${usage}`, span);
  }

  argument(name: string): FunctionArgument['value'] {
    const value = this.#given.get(name);
    if (value === undefined) throw this.mistake(`${name} is missing`, this.#relation.name);
    return value;
  }

  shape(): WindowShape {
    if (this.#name === 'SESSION') return { kind: 'session', gapMs: this.#intervalMs('GAP') };
    const kind = this.#name === 'HOP' ? 'hop' : this.#name === 'CUMULATE' ? 'cumulate' : 'tumble';
    const [stepName] = this.#intervals;
    const [stepMs, sizeMs] = [this.#intervalMs(stepName), this.#intervalMs('SIZE')];
    const step = stepName.toLowerCase();
    if (stepMs > sizeMs)
      throw this.mistake(`the ${step} is longer than the size, and comes first`, this.argument(stepName));
    if (kind === 'cumulate' && sizeMs % stepMs !== 0) {
      throw this.mistake('the size is not a whole number of steps', this.argument('SIZE'));
    }
    if (sizeMs / stepMs > WINDOWS_PER_ROW_MAX) {
      const problem = `each row would be in over ${WINDOWS_PER_ROW_MAX} windows; lengthen the ${step}`;
      throw scriptError(problem, this.argument(stepName).span);
    }
    return { kind, sizeMs, stepMs, offsetMs: this.#given.has('OFFSET') ? this.#intervalMs('OFFSET') : 0 };
  }

  #intervalMs(name: string): number {
    const value = this.argument(name);
    const what = `the ${name.toLowerCase()}`;
    const isExpression = value.kind !== 'table-argument' && value.kind !== 'descriptor';
    const expr = isExpression ? Scope.EMPTY.bind(value, this.#binder) : undefined;
    if (expr?.type.kind === 'interval-year-month') {
      const cure = 'give days, or GROUP BY FLOOR(ts TO MONTH) with no window';
      throw scriptError(
        `months and years differ in length, so they cannot be ${what} of a window; ${cure}`,
        value.span,
      );
    }
    const env = { timeZone: this.#binder.settings.timeZone, now: () => 0 };
    const ms = expr?.type.kind === 'interval-day-time' ? evaluateConstant(expr, env) : undefined;
    if (ms !== null && typeof ms === 'object')
      throw scriptError(`${what} of a window must be whole milliseconds`, value.span);
    if (typeof ms !== 'number') throw this.mistake(`${what} is an interval, such as INTERVAL '1' HOUR`, value);
    if (ms <= 0 && name !== 'OFFSET') throw scriptError(`${what} of a window must be more than zero`, value.span);
    if (Math.abs(ms) > INTERVAL_MS_MAX) throw scriptError(`${what} must be under 10,000 years`, value.span);
    return ms;
  }
}
