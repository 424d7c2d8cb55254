import { call } from '../../expr/call.js';
import { castTo } from '../../expr/coercion.js';
import { columnExpr } from '../../expr/expression.js';
import { groupLimitsOf } from '../../operators/aggregate/limits.js';
import type { CaptureNode } from '../../operators/capture/node.js';
import type { CaptureSpec } from '../../operators/capture/spec.js';
import type { PlanColumn, PlanNode } from '../../operators/node.js';
import { CHANGE_EVENT, CHANGE_TIME } from '../../types/change-event.js';
import { assert } from '../../types/errors.js';
import type { Binder } from '../bind/binder.js';
import type { ScanNode } from '../nodes.js';
import { goesRowByRow, mapInputs } from '../tree.js';
import { upsertKeyOf } from '../unique-key.js';
import { followingLog } from './log-order.js';

/** Puts a capture over each scan of captured changes. A dimension that takes them row by row gets them as versions. */
export function withCaptures(node: PlanNode, binder: Binder, form: CaptureSpec['form'] = 'retractions'): PlanNode {
  if (node.kind === 'scan') return node.connector.capturesChanges ? captureOf(node, binder, form) : node;
  const own = mapInputs(node, (input) => withCaptures(input, binder, goesRowByRow(node) ? form : undefined));
  if (own.kind !== 'temporal-join') return own;
  const { input, time } = own.dimension;
  const dimension = { ...own.dimension, input: withCaptures(input, binder, time && 'versions') };
  return { ...own, dimension: followingLog(dimension) };
}

function captureOf(scan: ScanNode, binder: Binder, form: CaptureSpec['form']): CaptureNode {
  const { table, connector, watermark } = scan;
  const { settings, tables, warnings } = binder;
  const [metadata, output] = [[...scan.metadata], [...scan.output]];
  const read = (key: string): PlanColumn => {
    const type = connector.metadata.get(key);
    assert(type !== undefined, 'a source of captured changes gives its events');
    if (!metadata.includes(key)) output[scan.wanted.length + metadata.push(key) - 1] = binder.columns.make(key, type);
    return output[scan.wanted.length + metadata.indexOf(key)];
  };
  const event = read(CHANGE_EVENT);
  // Deletes, truncates and heartbeats move the watermark by their own time.
  const timed = watermark && {
    ...watermark,
    time: call('COALESCE', [castTo(columnExpr(read(CHANGE_TIME)), watermark.time.type), watermark.time]),
  };
  const keys = upsertKeyOf(scan, binder) ?? [];
  if (keys.length === 0) {
    warnings.add(
      `${table} has no PRIMARY KEY, so its updates and deletes must hold their old rows in full, and an event that is delivered twice counts twice`,
    );
  }
  return {
    kind: 'capture',
    table,
    form,
    input: { ...scan, metadata, output, watermark: timed },
    keys,
    event,
    fields: scan.output.slice(0, scan.wanted.length),
    retentionMs: connector.bounded ? Infinity : (tables.get(connector)?.history.retentionMs ?? settings.retentionMs),
    limits: groupLimitsOf(settings, form === 'retractions' && !connector.bounded),
    output: scan.output,
  };
}
