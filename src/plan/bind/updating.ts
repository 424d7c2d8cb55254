import { groupLimitsOf } from '../../operators/aggregate/limits.js';
import type { ChangesNode } from '../../operators/changes/node.js';
import type { ChangesSpec } from '../../operators/changes/spec.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { STRING } from '../../types/data-type.js';
import { scriptError, type Span } from '../../types/errors.js';
import type { Table } from '../catalog/definitions.js';
import { withUniqueNames } from '../names.js';
import { definitionOf } from '../operators.js';
import { correctionMsOf, flowInto, goesRowByRow, inputsOf, isBounded, isUpdating } from '../tree.js';
import { uniqueKeyOf } from '../unique-key.js';
import type { Planning } from './planning.js';

export function changesOf(
  form: ChangesSpec['form'],
  input: PlanNode,
  planning: Planning,
  keys: readonly PlanColumn[] = [],
  isPlain = false,
): ChangesNode {
  const limits = groupLimitsOf(planning.settings, !isBounded(input));
  return { kind: 'changes', form, input, keys, isPlain, limits, output: input.output };
}

/** The rows as inserts: of an updating node, the table that is left at the end. `what` needs them so. */
export function finalRows(node: PlanNode, planning: Planning, what: string, span: Span | undefined): PlanNode {
  if (!isUpdating(node)) return node;
  if (!isBounded(node)) {
    throw scriptError(
      `${what} needs rows that are only added, and these are updated and deleted without end; aggregate in a window (GROUP BY window_start, window_end), or bound the source`,
      span,
    );
  }
  const output = node.output.map(({ id, name, type }) => ({ id, name, type }));
  return { ...changesOf('final', node, planning, [], updatesOnlyIfDurable(node)), output };
}

/** Whether, of bounded input, it gives just its last rows unless a later run may change them. */
function updatesOnlyIfDurable(node: PlanNode): boolean {
  const mode = definitionOf(node).updateMode(node);
  if (mode !== 'as-input') return mode !== 'updates';
  return goesRowByRow(node) ? inputsOf(node).every(updatesOnlyIfDurable) : !isUpdating(node);
}

/** The rows that are inserted into a table, in the form that its connector takes. */
export function rowsForTable(node: PlanNode, table: Table, planning: Planning, span: Span | undefined): PlanNode {
  const { primaryKey, name } = table;
  const connector = table.connector.capabilities;
  if (!isUpdating(node)) return node;
  if (!connector.updating) {
    if (isBounded(node)) return finalRows(node, planning, name, span);
    throw scriptError(
      `these rows are updated and deleted, and ${name} (${connector.description}) can only add rows; write them to an upsert-kafka table with a PRIMARY KEY, or aggregate in a window (GROUP BY window_start, window_end), which gives each row once`,
      span,
    );
  }
  if (primaryKey.length === 0) return node;
  const keys = node.output.filter((_, index) => primaryKey.includes(table.fields[index]?.name));
  const isUnique = uniqueKeyOf(node, planning)?.every((id) => keys.some((key) => key.id === id)) ?? false;
  const { upsertMaterialize } = planning.settings;
  const isPlain = upsertMaterialize === 'auto' ? isUnique : upsertMaterialize === 'none';
  const upserts = changesOf('upsert', node, planning, keys, isPlain);
  if (!connector.capturesChanges) return upserts;
  return isPlain ? node : changesOf('normalize', upserts, planning, keys);
}

/** The rows that are printed: the final table if there is one, and otherwise each change with its kind in `op`. */
export function rowsForPrint(node: PlanNode, planning: Planning): PlanNode {
  if (!isUpdating(node) || isBounded(node)) return finalRows(node, planning, 'printing', undefined);
  const [label] = withUniqueNames([...node.output, planning.columns.make('op', STRING)]).slice(-1);
  return { ...changesOf('label', node, planning), output: [label, ...node.output] };
}

/** The versioned side of a join. Updates that a step computes, as `GROUP BY` does, are no versions. */
export function joinableRows(node: PlanNode, planning: Planning, span: Span | undefined): PlanNode {
  const computesUpdates = flowInto(node).some(
    (each) => each.kind !== 'scan' && !goesRowByRow(each) && isUpdating(each),
  );
  return computesUpdates && correctionMsOf(node) === undefined
    ? finalRows(node, planning, 'a temporal join', span)
    : node;
}
