import type { DataType } from '../../types/data-type.js';
import type { OptionEntry } from '../../types/options.js';
import type { Expression, Hint, Name, Node, OrderItem, Query } from './queries.js';

export type Statement =
  | CreateTable
  | CreateView
  | DistinctDefinition
  | AddColumn
  | CreateFunction
  | Drop
  | SetStatement
  | ResetStatement
  | Insert
  | StatementSet
  | QueryStatement;

interface StatementNode extends Node {
  /** The hints written before the statement. */
  readonly hints?: readonly Hint[];
}

/** `TEMPORARY` and comments are read and dropped: every definition lasts as long as its session. */
export interface CreateTable extends StatementNode {
  readonly kind: 'create-table';
  readonly name: Name;
  readonly ifNotExists?: boolean;
  readonly orReplace?: boolean;
  readonly columns: readonly ColumnDefinition[];
  readonly watermark?: Watermark;
  /** Whether it was written on a column or on its own. */
  readonly primaryKey?: PrimaryKey;
  readonly period?: Period;
  readonly partitionedBy?: readonly Name[];
  /** Absent if there is no `WITH`. */
  readonly options?: readonly OptionEntry[];
  readonly like?: LikeClause;
  /** `CREATE TABLE ... AS SELECT`. */
  readonly query?: Query;
}

export type ColumnDefinition = PhysicalColumn | MetadataColumn | ComputedColumn;

export interface PhysicalColumn extends Node {
  readonly kind: 'physical';
  readonly name: Name;
  readonly type: DataType;
  readonly notNull: boolean;
}

export interface MetadataColumn extends Node {
  readonly kind: 'metadata';
  readonly name: Name;
  readonly type: DataType;
  readonly notNull: boolean;
  /** The column's name, unless `FROM` gives another. */
  readonly key: Name;
  readonly virtual: boolean;
}

export interface ComputedColumn extends Node {
  readonly kind: 'computed';
  readonly name: Name;
  readonly expression: Expression;
}

export interface Watermark extends Node {
  readonly column: Name;
  readonly expression: Expression;
}

export interface PrimaryKey extends Node {
  readonly columns: readonly Name[];
}

export interface Period extends Node {
  readonly start: Name;
  readonly end: Name;
}

export interface LikeClause extends Node {
  readonly table: Name;
  readonly rules: readonly {
    readonly action: 'INCLUDING' | 'EXCLUDING' | 'OVERWRITING';
    readonly part: 'ALL' | 'CONSTRAINTS' | 'GENERATED' | 'METADATA' | 'OPTIONS' | 'PARTITIONS' | 'WATERMARKS';
  }[];
}

/** `CREATE VIEW v AS ...` or `v := SELECT ...`. */
export interface CreateView extends StatementNode {
  readonly kind: 'create-view';
  readonly name: Name;
  readonly ifNotExists?: boolean;
  readonly orReplace?: boolean;
  readonly columns?: readonly Name[];
  readonly query: Query;
}

/** `name := DISTINCT source ON keys ORDER BY ...`. */
export interface DistinctDefinition extends StatementNode {
  readonly kind: 'distinct';
  readonly name: Name;
  readonly source: Name;
  readonly keys: readonly Expression[];
  readonly orderBy: readonly OrderItem[];
}

/** `table.column := expression`, which adds a column to a view. */
export interface AddColumn extends StatementNode {
  readonly kind: 'add-column';
  readonly table: Name;
  readonly column: Name;
  readonly expression: Expression;
}

/** `CREATE FUNCTION name AS './module.js' [LANGUAGE x]`. */
export interface CreateFunction extends StatementNode {
  readonly kind: 'create-function';
  readonly name: Name;
  readonly ifNotExists?: boolean;
  readonly orReplace?: boolean;
  readonly module: Name;
  readonly language?: Name;
}

export interface Drop extends StatementNode {
  readonly kind: 'drop';
  readonly what: 'table' | 'view' | 'function';
  readonly name: Name;
  readonly ifExists: boolean;
}

export interface SetStatement extends StatementNode {
  readonly kind: 'set';
  readonly entry: OptionEntry;
}

/** Without a key, all settings go back to their defaults. */
export interface ResetStatement extends StatementNode {
  readonly kind: 'reset';
  readonly key?: Name;
}

export interface Insert extends StatementNode {
  readonly kind: 'insert';
  readonly table: Name;
  readonly overwrite?: boolean;
  /** `PARTITION (day = '2026-01-01', region)`. The query gives the columns that have no value here. */
  readonly partition?: readonly { readonly column: Name; readonly value?: Expression }[];
  readonly columns?: readonly Name[];
  readonly query: Query;
}

/** `EXECUTE STATEMENT SET BEGIN ... END` or `BEGIN STATEMENT SET; ... END`. */
export interface StatementSet extends StatementNode {
  readonly kind: 'statement-set';
  readonly inserts: readonly Insert[];
}

export interface QueryStatement extends StatementNode {
  readonly kind: 'query';
  readonly query: Query;
}
