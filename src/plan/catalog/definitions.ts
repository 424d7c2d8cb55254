import type { Connector } from '../../connectors/connector.js';
import type { CreateTable, DistinctDefinition, Drop, Expression, Insert, Name, Query } from '../../sql/ast.js';
import type { Batch } from '../../types/batch.js';
import type { DataType, Field } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import type { OptionEntry } from '../../types/options.js';
import { didYouMean } from '../../types/suggest.js';
import { findNamed } from '../names.js';
import type { ProcessorDefinition } from './processor.js';
import type { EventTime } from './table-timing.js';

export type Definition = Table | View;

/** The tables and views at one point of a script. A statement makes a new list, so that earlier ones keep theirs. */
export type Definitions = readonly Definition[];

export interface Table {
  readonly kind: 'table';
  readonly name: string;
  readonly columns: readonly TableColumn[];
  /** The physical columns, as the connector knows them. */
  readonly fields: readonly Field[];
  readonly connector: Connector;
  readonly primaryKey: readonly string[];
  readonly eventTime?: EventTime;
  readonly period?: { readonly start: string; readonly end: string };
  readonly history: HistoryOptions;
  /** Present if it lives in memory: adds rows now. */
  readonly append?: (batch: Batch) => void;
  /** The `INSERT`s into a table in memory that have not run yet. Whatever reads the table reads their rows too. */
  readonly inserts: readonly Pending<Insert>[];
  /** Absent if the library registered it. */
  readonly statement?: CreateTable;
  /** The same table with further options, for an `OPTIONS` hint. */
  readonly withOptions?: (entries: readonly OptionEntry[]) => Table;
}

export type TableColumn =
  | { readonly kind: 'physical'; readonly name: string; readonly type: DataType; readonly notNull: boolean }
  | {
      readonly kind: 'metadata';
      readonly name: string;
      readonly type: DataType;
      readonly notNull: boolean;
      readonly key: string;
      readonly virtual: boolean;
    }
  | { readonly kind: 'computed'; readonly name: string; readonly expression: Expression };

/** A table's own `asof.*` options; those that it does not set come from the settings. */
export interface HistoryOptions {
  readonly retentionMs?: number;
  readonly versionsMax?: number;
  readonly waitsForWatermark?: boolean;
}

/** It is bound anew at each use, so its names mean what they mean then. */
export interface View {
  readonly kind: 'view';
  readonly name: string;
  readonly columns?: readonly Name[];
  readonly body: Query | DistinctDefinition | ProcessorDefinition;
  /** What its own name means in `body`. */
  readonly earlier?: View;
}

/** A statement that waits to be planned, with the definitions that it saw. */
export interface Pending<T> {
  readonly statement: T;
  readonly definitions: Definitions;
}

export function definitionNamed(name: Name, definitions: Definitions, otherNames: readonly string[] = []): Definition {
  const definition = findNamed(name, definitions);
  if (definition !== undefined) return definition;
  const names = [...otherNames, ...definitions.map((each) => each.name)];
  const cure = didYouMean(name.text, names) || '; declare it first with CREATE TABLE';
  throw scriptError(`no table or view \`${name.text}\`${cure}`, name.span);
}

export function tableNamed(name: Name, definitions: Definitions): Table {
  const definition = definitionNamed(name, definitions);
  if (definition.kind === 'table') return definition;
  throw scriptError(`${definition.name} is a view, and only a table will do here; name a table`, name.span);
}

/** False if the name is taken and the statement says `IF NOT EXISTS`. Otherwise a name that is taken is refused. */
export function isToCreate(
  { name, ifNotExists, orReplace }: Pick<CreateTable, 'name' | 'ifNotExists' | 'orReplace'>,
  definitions: Definitions,
): boolean {
  const existing = definitions.find((definition) => definition.name === name.text);
  if (existing === undefined || orReplace) return true;
  if (ifNotExists) return false;
  const drop = `DROP ${existing.kind.toUpperCase()} ${name.text}`;
  throw scriptError(
    `there is already a ${existing.kind} ${name.text}; choose another name, or ${drop} first`,
    name.span,
  );
}

/** It replaces one of the same name. */
export function withDefinition(definitions: Definitions, definition: Definition): Definitions {
  return [...definitions.filter(({ name }) => name !== definition.name), definition];
}

/** What `DROP TABLE` or `DROP VIEW` names; undefined if there is none and it says `IF EXISTS`. */
export function definitionToDrop({ what, name, ifExists }: Drop, definitions: Definitions): Definition | undefined {
  if (ifExists && findNamed(name, definitions) === undefined) return undefined;
  const definition = definitionNamed(name, definitions);
  if (definition.kind === what) return definition;
  throw scriptError(
    `${definition.name} is a ${definition.kind}; write DROP ${definition.kind.toUpperCase()}`,
    name.span,
  );
}
