import type { NamedColumn } from '../../operators/layout.js';
import type { PlanNode } from '../../operators/node.js';
import { columnLabelsOf } from '../../operators/refit.js';
import { resultColumnsOf } from '../../operators/temporal-join/matcher.js';
import { flowInto } from '../../plan/tree.js';
import { type Batch, withColumns } from '../../types/batch.js';
import { columnOf } from '../../types/column.js';
import { type Field, sameType } from '../../types/data-type.js';
import { sourceIdOf } from '../state-names.js';
import type { Lineage } from './lineage.js';

export interface ShapedColumn extends Pick<Field, 'name' | 'type'> {
  readonly origin: string;
  /** Set if it only copies nullable fields of sources: these, as `SOURCE.FIELD`. */
  readonly copies?: readonly string[];
}

/** The columns of rows that a step holds for a while, so that an edited script can read them. */
export interface RowShape {
  /** `waiting`, `joined` for those that are kept for corrections, or `input:` and the name of a processor's input. */
  readonly of: string;
  readonly columns: readonly ShapedColumn[];
  /** All fields that the sources behind them declared. */
  readonly declared: readonly string[];
}

export const WAITING = 'waiting';
export const JOINED = 'joined';
/** In place of a position: the stored rows were read before their source had that field. */
const UNDECLARED = -1;

export function inputShapeName(port: string): string {
  return `input:${port}`;
}

export function rowShapesOf(node: PlanNode, lineage: Lineage): RowShape[] {
  const shapeOf = (of: string, columns: readonly NamedColumn[]): RowShape => {
    const fields = fieldsBehind(node);
    const shaped = columns.map((column): ShapedColumn => {
      const copies = lineage.fieldsOf(column);
      const isNullable = copies?.every((name) => fields.has(name) && !fields.get(name)?.notNull);
      return { name: column.name, type: column.type, origin: lineage.originOf(column), ...(isNullable && { copies }) };
    });
    return { of, columns: shaped, declared: [...fields.keys()] };
  };
  if (node.kind === 'exchange') return [shapeOf(WAITING, node.output)];
  if (node.kind === 'process') return node.ports.map(({ name, columns }) => shapeOf(inputShapeName(name), columns));
  if (node.kind !== 'temporal-join') return [];
  const { output } = node.input;
  const joined = node.rules.correctionMs === undefined ? [] : [shapeOf(JOINED, [...output, ...resultColumnsOf(node)])];
  return [shapeOf(WAITING, output), ...joined];
}

function fieldsBehind(node: PlanNode): Map<string, Field> {
  return new Map(
    flowInto(node).flatMap((each): (readonly [string, Field])[] => {
      if (each.kind === 'temporal-join') return [...fieldsBehind(each.dimension.input)];
      if (each.kind !== 'scan') return [];
      return (each.connector.fields ?? []).map((field) => [`${sourceIdOf(each)}.${field.name}`, field] as const);
    }),
  );
}

/** For each wanted column, where the stored rows have it. Undefined if they lack it, and NULL would be a guess. */
function positionsOf(stored: RowShape, wanted: RowShape): (number | undefined)[] {
  const [storedLabels, wantedLabels] = [stored, wanted].map(({ columns }) => columnLabelsOf(columns));
  return wanted.columns.map(({ origin, type, copies }, at) => {
    const labelled = storedLabels.indexOf(wantedLabels[at]);
    if (labelled >= 0 && stored.columns[labelled].origin === origin) return labelled;
    const alike = stored.columns.flatMap((each, index) =>
      each.origin === origin && sameType(each.type, type) ? index : [],
    );
    // Both sides of a join may have a field of one name.
    const same = alike.find((index) => String(stored.columns[index].copies) === String(copies));
    if (same !== undefined || labelled >= 0) return same ?? labelled;
    return copies?.every((field) => !stored.declared.includes(field)) ? UNDECLARED : undefined;
  });
}

/** The first of the wanted columns that stored rows cannot give. */
export function lackingColumn(stored: RowShape, wanted: RowShape): string | undefined {
  const at = positionsOf(stored, wanted).indexOf(undefined);
  return at < 0 ? undefined : columnLabelsOf(wanted.columns)[at];
}

/** Whether rows of the one shape have a value for every column of the other. */
export function covers(shape: RowShape, other: RowShape): boolean {
  return positionsOf(shape, other).every((position) => position !== undefined && position !== UNDECLARED);
}

/** Gives stored rows the wanted columns. Undefined if they lack one. */
export function reshaperOf(stored: RowShape, wanted: RowShape): ((batch: Batch) => Batch) | undefined {
  const positions = positionsOf(stored, wanted);
  if (!positions.every((position) => position !== undefined)) return undefined;
  return (batch) =>
    withColumns(
      batch,
      positions.map((position, at) =>
        position === UNDECLARED
          ? columnOf(wanted.columns[at].type, new Array<null>(batch.length).fill(null))
          : batch.columns[position],
      ),
    );
}
