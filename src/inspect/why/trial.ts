import { castTo } from '../../expr/coercion.js';
import { evaluateConstant } from '../../expr/compile.js';
import {
  conjunctsOf,
  type ColumnExpr,
  columnIdsOf,
  type Environment,
  type Expr,
  literal,
} from '../../expr/expression.js';
import { unmarked } from '../../expr/key-marks.js';
import { formatExpression } from '../../expr/print.js';
import { fromJavaScript } from '../../formats/objects.js';
import { layoutOf } from '../../operators/layout.js';
import type { PlanColumn } from '../../operators/node.js';
import { timeValue } from '../../operators/temporal-join/match-facts.js';
import { Matcher } from '../../operators/temporal-join/matcher.js';
import type { TemporalJoinNode } from '../../operators/temporal-join/node.js';
import type { MatchRules } from '../../operators/temporal-join/rules.js';
import type { Versions } from '../../operators/temporal-join/versions.js';
import { allOf } from '../../plan/bind/conditions.js';
import { VISIBLE } from '../../plan/bind/dimension.js';
import { batchFromRows } from '../../types/batch.js';
import { columnKindOf } from '../../types/column.js';
import type { TimeZone } from '../../types/time-zone.js';
import type { Value } from '../../types/value.js';
import { refusing } from '../queries/keys.js';
import type { Moment } from '../queries/times.js';
import type { KeyHistory } from './history.js';

export interface TrialEvent {
  readonly key: readonly Value[];
  /** Null for a NULL time. */
  readonly at: Moment | null;
  readonly others: ReadonlyMap<string, string>;
}

/** Entries of the history, or a negative `Miss`. */
export interface Outcome {
  readonly nearest: number;
  readonly matched: number;
}

export const NULL_TEXT = /^null$/i;

/** One event before the join's own matcher, with the join's clauses or with others, to see what they would change. */
export class Trial {
  readonly join: TemporalJoinNode;
  readonly event: TrialEvent;
  /** The terms of the condition for which all values are known. */
  readonly terms: readonly Expr[];
  readonly warnings: string[] = [];
  readonly #history: KeyHistory;
  readonly #env: Environment;
  readonly #values = new Map<PlanColumn, Value>();

  constructor(join: TemporalJoinNode, history: KeyHistory, event: TrialEvent, env: Environment, zone: TimeZone) {
    this.join = join;
    this.event = event;
    this.#history = history;
    this.#env = env;
    const all = join.condition === undefined ? [] : conjunctsOf(join.condition);
    const readBy = (term: Expr): PlanColumn[] => {
      const ids = columnIdsOf(term);
      return join.input.output.filter(({ id }) => ids.has(id));
    };
    const read = [...new Set(all.flatMap(readBy))];
    join.keys.forEach((key, at) => this.#infer(key, event.key[at]));
    if (join.time) this.#infer(join.time, event.at && timeValue(event.at.time, event.at.fine, join.time.type));
    for (const [name, text] of event.others) {
      const names = [name, name.slice(name.indexOf('.') + 1)].map((each) => each.toLowerCase());
      const exact = read.filter((column) => column.name === name);
      const columns = exact.length > 0 ? exact : read.filter((column) => names.includes(column.name.toLowerCase()));
      if (columns.length === 0) this.warnings.push(`the join's condition does not read the event's \`${name}\``);
      for (const column of columns) this.#values.set(column, readValue(text, column, zone));
    }
    this.terms = all.filter((term) => readBy(term).every((column) => this.#values.has(column)));
    for (const term of all.filter((each) => !this.terms.includes(each))) {
      const flags = readBy(term).flatMap((column) => (this.#values.has(column) ? [] : `--event ${column.name}=VALUE`));
      this.warnings.push(`${this.spell(term)} reads the event, and was not tested; add ${flags.join(' ')}`);
    }
  }

  /** With a `horizon`, the history is first pruned up to it. */
  run(rules: Partial<MatchRules> = {}, terms = this.terms, horizon = -Infinity): Promise<Outcome> {
    const { join, event } = this;
    const { table, dimension } = this.#history;
    const versions: Pick<Versions, 'table' | 'storedKinds'> = {
      table,
      storedKinds: dimension.stored.map(({ type }) => columnKindOf(type)),
    };
    const columns = [...this.#values.keys()];
    const spec = {
      keys: dimension.keys.map((key, at) => withValue(key, event.key[at])),
      versionColumns: join.versionColumns,
      facts: [],
      condition: allOf(terms),
      rules: { ...join.rules, ...rules },
    };
    const types = columns.map(({ type }) => type);
    return new Matcher(versions, spec, layoutOf(columns), this.#env)
      .match(
        batchFromRows(types, [[...this.#values.values()]]),
        {
          nulls: Uint8Array.of(Number(event.at === null)),
          values: Float64Array.of(event.at?.time ?? 0),
          fines: Int32Array.of(event.at?.fine ?? 0),
        },
        horizon,
      )
      .then(({ nearest, matched }) => ({ nearest: nearest[0], matched: matched[0] }));
  }

  /** The first term that the nearest version fails. Those before it may be what keeps it from an error. */
  async failedTerm(): Promise<Expr | undefined> {
    for (const [at, term] of this.terms.entries()) {
      if ((await this.run({ fallsBack: false }, this.terms.slice(0, at + 1))).matched < 0) return term;
    }
    return undefined;
  }

  spell(term: Expr): string {
    const { alias, versionColumns, dimension } = this.join;
    if (term.kind === 'column' && term.name === VISIBLE) return `the filter of ${dimension.table}`;
    const isOfVersion = ({ id }: ColumnExpr): boolean => versionColumns.some(({ column }) => column.id === id);
    return `\`${formatExpression(term, (column) => (isOfVersion(column) ? `${alias}.${column.name}` : column.name))}\``;
  }

  /** Where the join's key or time is a column of the event, the question has given that column's value. */
  #infer(expr: Expr, value: Value): void {
    const source = uncast(expr);
    const column = this.join.input.output.find(({ id }) => source.kind === 'column' && source.id === id);
    if (column === undefined || this.join.condition === undefined) return;
    if (!columnIdsOf(this.join.condition).has(column.id)) return;
    this.#values.set(column, evaluateConstant(castTo(literal(value, expr.type), column.type), this.#env));
  }
}

/** A constant key that is compared as `key` is. */
function withValue(key: Expr, value: Value): Expr {
  return key.kind === 'call' && unmarked(key) !== key
    ? { ...key, args: [withValue(key.args[0], value)] }
    : literal(value, key.type);
}

/** Without the cast by which the planner gave both sides of a join one type. */
export function uncast(marked: Expr): Expr {
  const expr = unmarked(marked);
  const isWidened = expr.kind === 'call' && expr.name === 'CAST' && expr.args[0].type.kind !== 'string';
  return isWidened ? expr.args[0] : expr;
}

function readValue(text: string, { name, type }: PlanColumn, zone: TimeZone): Value {
  if (NULL_TEXT.test(text)) return null;
  const given = columnKindOf(type) === 'nested' ? jsonOr(text) : text;
  return refusing(`value of the event's \`${name}\``, text, () => fromJavaScript(given, type, zone, name));
}

function jsonOr(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
