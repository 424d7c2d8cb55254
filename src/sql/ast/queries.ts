// Expressions and queries. They share a file because each can contain the other.
import type { DataType } from '../../types/data-type.js';
import type { Span } from '../../types/errors.js';
import type { OptionEntry } from '../../types/options.js';

export interface Node {
  readonly span?: Span;
}

/** A name as it was written, less its quotes. */
export interface Name extends Node {
  readonly text: string;
  readonly quoted?: boolean;
}

export type Expression =
  | Reference
  | Literal
  | IntervalLiteral
  | UnaryExpression
  | BinaryExpression
  | LogicalExpression
  | IsExpression
  | BetweenExpression
  | InExpression
  | LikeExpression
  | CaseExpression
  | CastExpression
  | FieldAccess
  | IndexAccess
  | Call
  | Keyword
  | Subquery;

/** `a`, `t.a` or `t.a.b`: only the scope can tell a table from a column from a field. */
export interface Reference extends Node {
  readonly kind: 'reference';
  readonly path: readonly Name[];
}

/**
 * `text` is the content: digits as written (`12`, `1.50`, `1E3`; a minus sign directly before is part of them), a string
 * without its quotes, `true` or `false`, hexadecimal digits, or the unchecked string of `DATE '...'` and its like.
 */
export interface Literal extends Node {
  readonly kind: 'literal';
  readonly type: 'null' | 'boolean' | 'number' | 'string' | 'bytes' | 'date' | 'time' | 'timestamp' | 'timestamp-ltz';
  readonly text: string;
}

export interface IntervalLiteral extends Node {
  readonly kind: 'interval';
  readonly type: 'interval-day-time' | 'interval-year-month';
  /** What it has beyond `value`, which is then rounded down to a millisecond. */
  readonly nanos?: number;
  /** Whole milliseconds or months, with the sign. */
  readonly value: number;
}

export interface UnaryExpression extends Node {
  readonly kind: 'unary';
  readonly operator: 'NOT' | '-' | '+';
  readonly operand: Expression;
}

export type ComparisonOperator = '=' | '<>' | '<' | '<=' | '>' | '>=';
export type BinaryOperator =
  ComparisonOperator | '+' | '-' | '*' | '/' | '%' | '||' | 'IS DISTINCT FROM' | 'IS NOT DISTINCT FROM';

/** `!=` is read as `<>`. */
export interface BinaryExpression extends Node {
  readonly kind: 'binary';
  readonly operator: BinaryOperator;
  readonly left: Expression;
  readonly right: Expression;
}

/** A whole chain of two or more operands, so that a long one does not make a deep tree. */
export interface LogicalExpression extends Node {
  readonly kind: 'logical';
  readonly operator: 'AND' | 'OR';
  readonly operands: readonly Expression[];
}

/** `IS UNKNOWN` is read as `IS NULL`, and `IS JSON VALUE` as `IS JSON`. */
export interface IsExpression extends Node {
  readonly kind: 'is';
  readonly operand: Expression;
  readonly test: 'NULL' | 'TRUE' | 'FALSE' | 'JSON' | 'JSON SCALAR' | 'JSON ARRAY' | 'JSON OBJECT';
  readonly negated: boolean;
}

export interface BetweenExpression extends Node {
  readonly kind: 'between';
  readonly operand: Expression;
  readonly low: Expression;
  readonly high: Expression;
  readonly symmetric: boolean;
  readonly negated: boolean;
}

/** `IN (SELECT ...)` has one {@link Subquery} as its list. */
export interface InExpression extends Node {
  readonly kind: 'in';
  readonly operand: Expression;
  readonly list: readonly Expression[];
  readonly negated: boolean;
}

export interface LikeExpression extends Node {
  readonly kind: 'like';
  readonly operator: 'LIKE' | 'ILIKE' | 'SIMILAR';
  readonly operand: Expression;
  readonly pattern: Expression;
  readonly escape?: Expression;
  readonly negated: boolean;
}

export interface CaseExpression extends Node {
  readonly kind: 'case';
  /** With an operand, each `when` is a value to equal; `CASE x WHEN 1, 2` is read as `CASE WHEN x IN (1, 2)`. */
  readonly operand?: Expression;
  readonly branches: readonly { readonly when: Expression; readonly result: Expression }[];
  readonly otherwise?: Expression;
}

/** Also `x::type`. */
export interface CastExpression extends Node {
  readonly kind: 'cast';
  readonly operand: Expression;
  readonly type: DataType;
  /** `TRY_CAST`. */
  readonly lenient: boolean;
}

/** A field of something that is not a plain name, as in `items[1].sku`. */
export interface FieldAccess extends Node {
  readonly kind: 'field';
  readonly operand: Expression;
  readonly field: Name;
}

export interface IndexAccess extends Node {
  readonly kind: 'index';
  readonly operand: Expression;
  readonly index: Expression;
}

/**
 * A function call. Special syntax is read into plain arguments, with a {@link Keyword} (here in braces) for each word
 * that chooses something:
 *
 * | Written | Arguments |
 * |---|---|
 * | `EXTRACT(u FROM x)` | `{u}, x` |
 * | `FLOOR(x TO u)`, `CEIL`, `CEILING` | `x, {u}` |
 * | `TIMESTAMPADD(u, n, x)`, `TIMESTAMPDIFF(u, a, b)` | `{u}, ...` |
 * | `SUBSTRING(s FROM a [FOR n])` | `s, a[, n]` |
 * | `POSITION(a IN s [FROM n])` | `a, s[, n]` |
 * | `OVERLAY(s PLACING r FROM a [FOR n])` | `s, r, a[, n]` |
 * | `TRIM([side] [chars] [FROM] s)` | always `{BOTH, LEADING or TRAILING}, chars, s` |
 * | `ARRAY[...]`, `MAP[...]`, `ROW(...)` or `(a, b)` | the items, under the names ARRAY, MAP and ROW |
 * | `CURRENT_TIMESTAMP`, `CURRENT_DATE`, `CURRENT_TIME`, `LOCALTIME`, `LOCALTIMESTAMP` | none |
 * | `JSON_OBJECT([KEY] k VALUE v, ...)` | `k, v, ...` |
 *
 * Units are singular and upper case. The clauses of the JSON functions are in `json`.
 */
export interface Call extends Node {
  readonly kind: 'call';
  /** As written: compare it in upper case. */
  readonly name: Name;
  readonly args: readonly Expression[];
  /** `COUNT(*)`, which has no arguments. */
  readonly star?: boolean;
  readonly distinct?: boolean;
  /** `ARRAY_AGG(x ORDER BY y)` or `WITHIN GROUP (ORDER BY y)`. */
  readonly orderBy?: readonly OrderItem[];
  readonly nulls?: 'ignore' | 'respect';
  readonly filter?: Expression;
  readonly over?: WindowSpec;
  readonly json?: JsonClauses;
}

export interface Keyword extends Node {
  readonly kind: 'keyword';
  readonly word: string;
}

export interface JsonClauses {
  readonly returning?: DataType;
  readonly wrapper?: 'without' | 'conditional' | 'unconditional';
  readonly onEmpty?: JsonBehaviour;
  readonly onError?: JsonBehaviour;
  readonly onNull?: 'null' | 'absent';
}

export type JsonBehaviour =
  | { readonly kind: 'null' | 'error' | 'true' | 'false' | 'unknown' | 'empty-array' | 'empty-object' }
  | { readonly kind: 'default'; readonly value: Expression };

/** `(SELECT ...)` or `EXISTS (SELECT ...)` inside an expression. */
export interface Subquery extends Node {
  readonly kind: 'subquery';
  readonly query: Query;
  readonly exists: boolean;
}

export interface OrderItem extends Node {
  readonly expression: Expression;
  readonly descending: boolean;
  readonly nulls?: 'first' | 'last';
}

export interface WindowSpec extends Node {
  /** `OVER w`, or `OVER (w ORDER BY ...)`. */
  readonly base?: Name;
  readonly partitionBy: readonly Expression[];
  readonly orderBy: readonly OrderItem[];
  readonly frame?: WindowFrame;
}

export interface WindowFrame extends Node {
  readonly unit: 'rows' | 'range';
  readonly start: FrameBound;
  /** The current row, if only a start is written. */
  readonly end: FrameBound;
}

export type FrameBound =
  | { readonly kind: 'unbounded-preceding' | 'current-row' | 'unbounded-following' }
  | { readonly kind: 'preceding' | 'following'; readonly distance: Expression };

export type Query = Select | Values | SetOperation | OrderedQuery | WithQuery;

// `name`, `name(a, 'b')` or `name('key' = 'value')` in a hint comment.
export interface Hint extends Node {
  readonly name: Name;
  /** Each as written, less its quotes: `ttl(14 days)` has the one argument `14 days`. */
  readonly args: readonly string[];
  readonly options: readonly OptionEntry[];
}

export interface Select extends Node {
  readonly kind: 'select';
  readonly hints?: readonly Hint[];
  readonly distinct?: boolean;
  readonly items: readonly SelectItem[];
  readonly from?: Relation;
  readonly where?: Expression;
  readonly groupBy?: readonly Expression[];
  readonly having?: Expression;
  readonly windows?: readonly { readonly name: Name; readonly spec: WindowSpec }[];
  readonly qualify?: Expression;
}

export type SelectItem = StarItem | ExpressionItem;

export interface StarItem extends Node {
  readonly kind: 'star';
  /** Empty for `*`; `t` for `t.*`; `t, address` for `t.address.*`. */
  readonly qualifier: readonly Name[];
}

export interface ExpressionItem extends Node {
  readonly kind: 'expression';
  readonly expression: Expression;
  readonly alias?: Name;
}

export interface Values extends Node {
  readonly kind: 'values';
  readonly rows: readonly ValuesRow[];
}

export interface ValuesRow extends Node {
  readonly values: readonly Expression[];
}

/** A whole chain of the same operator, so that a long one does not make a deep tree. */
export interface SetOperation extends Node {
  readonly kind: 'set-operation';
  readonly operator: 'UNION' | 'INTERSECT' | 'EXCEPT';
  readonly all: boolean;
  readonly inputs: readonly Query[];
}

/** A query with at least one of `ORDER BY`, `LIMIT` (or `FETCH`) and `OFFSET`. */
export interface OrderedQuery extends Node {
  readonly kind: 'ordered';
  readonly input: Query;
  readonly orderBy: readonly OrderItem[];
  readonly limit?: number;
  readonly offset?: number;
}

export interface WithQuery extends Node {
  readonly kind: 'with';
  readonly tables: readonly CommonTable[];
  readonly body: Query;
}

export interface CommonTable extends Node {
  readonly name: Name;
  readonly columns?: readonly Name[];
  readonly query: Query;
}

export type Relation = TableRelation | QueryRelation | UnnestRelation | FunctionRelation | Join;

/** `AS t` or `AS t (a, b)`. */
export interface Alias extends Node {
  readonly name: Name;
  readonly columns?: readonly Name[];
}

export interface TableRelation extends Node {
  readonly kind: 'table';
  readonly name: Name;
  readonly hints?: readonly Hint[];
  readonly alias?: Alias;
}

export interface QueryRelation extends Node {
  readonly kind: 'query';
  readonly query: Query;
  readonly alias?: Alias;
}

export interface UnnestRelation extends Node {
  readonly kind: 'unnest';
  readonly collection: Expression;
  readonly ordinality: boolean;
  readonly alias?: Alias;
}

/** A table function such as `TUMBLE`, with or without `TABLE(...)` around it. */
export interface FunctionRelation extends Node {
  readonly kind: 'function';
  readonly name: Name;
  readonly args: readonly FunctionArgument[];
  readonly alias?: Alias;
}

export interface FunctionArgument extends Node {
  /** `SIZE => ...`. */
  readonly name?: Name;
  readonly value: TableArgument | Descriptor | Expression;
}

/** `TABLE t`, `TABLE(t)` or `(SELECT ...)`, with an optional `PARTITION BY`. */
export interface TableArgument extends Node {
  readonly kind: 'table-argument';
  readonly relation: TableRelation | QueryRelation;
  readonly partitionBy: readonly Name[];
}

export interface Descriptor extends Node {
  readonly kind: 'descriptor';
  readonly columns: readonly Name[];
}

/** A comma in `FROM` is a cross join. Every other join has `on` or `using`, unless it is `natural`. */
export interface Join extends Node {
  readonly kind: 'join';
  readonly type: 'inner' | 'left' | 'right' | 'full' | 'cross';
  readonly left: Relation;
  readonly right: Relation;
  readonly natural?: boolean;
  /** `ASOF JOIN`. */
  readonly asof?: boolean;
  /** The `FOR SYSTEM_TIME` clause of `right`, which carries the alias wherever it was written. */
  readonly systemTime?: SystemTime;
  readonly on?: Expression;
  readonly using?: readonly Name[];
}

export interface SystemTime extends Node {
  readonly time: Expression;
  readonly within?: IntervalLiteral;
  readonly orEarliest: boolean;
}
