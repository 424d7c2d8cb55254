import { totalNanosOf } from '../../types/duration.js';
import { IN_PLACE, type OperatorDefinition } from '../definition.js';
import { carryHiddenColumn } from '../passes/hidden-column.js';
import { takesAsNext, Timing } from '../passes/later-runs.js';
import { among, idsOf, reading } from '../passes/pruning.js';
import { listed, spelled } from '../passes/signature.js';
import { describeTemporalJoin } from './explain.js';
import type { TemporalJoinNode } from './node.js';
import { TEMPORAL_JOIN_STATE } from './state.js';
import { TemporalJoin } from './temporal-join.js';

export const TEMPORAL_JOIN: OperatorDefinition<TemporalJoinNode> = {
  expressions: ({ keys, time, condition }) => [...keys, time, condition],
  runsUserCode: () => false,
  // The deployment places its dimension by the same key, or gives every task all of it.
  distribution: ({ keys }) => ({ ...IN_PLACE, keys: [keys] }),
  numbered(node, ordinal) {
    const { dimension, rules, time, eventTime } = node;
    const { isReadFirst, watermark, retentionMs } = dimension.rules;
    if (rules.correctionMs !== undefined || dimension.followsLog !== undefined) return undefined;
    if (!(isReadFirst || (watermark === 'declared' && time !== undefined && eventTime !== undefined))) return undefined;
    // History is kept for the oldest event that waits, whatever its key.
    if (!isReadFirst && retentionMs < Infinity) return undefined;
    return { ...node, output: [...node.output, ordinal] };
  },
  goesRowByRow: true,
  updateMode: ({ rules }) => (rules.correctionMs === undefined ? 'as-input' : 'updates'),
  uniqueKey: () => undefined,
  // The columns of a version are not made here: the passes follow them into the dimension.
  derivations: ({ facts, dimension }) =>
    facts.map(({ column, fact }) => ({
      kind: 'derived',
      column,
      from: [],
      origin: () => `${fact}(${dimension.store})`,
    })),
  prune(node, needed, pruning) {
    const read = reading(needed, [...node.keys, node.time, node.condition]);
    const used = node.versionColumns.filter(({ column }) => read.has(column.id));
    const named = pruning.kept.ofEvents ? node.input.output.filter(({ name }) => !name.startsWith('$')) : [];
    const input = pruning.prune(node.input, new Set([...read, ...idsOf(named)]));
    const facts = node.facts.filter(({ column }) => needed.has(column.id));
    const { pruned, kept } = pruning.dimension(
      node.dimension,
      used.map(({ stored }) => stored),
    );
    const versionColumns = used.map(({ column, stored }) => ({ column, stored: kept.indexOf(stored) }));
    return { ...node, input, dimension: pruned, versionColumns, facts, output: among(node.output, needed) };
  },
  withHiddenColumn: carryHiddenColumn,
  timing: () => Timing.anyTime,
  forLaterRuns(node, takes, pass) {
    const { input, rules } = node.dimension;
    // A version that comes again replaces itself, unless ties are kept.
    const versions = pass.rewrite(input, rules.keepsTies ? 'added' : 'whole');
    return { ...takesAsNext(node, takes, pass), dimension: { ...node.dimension, input: versions } };
  },
  explain: describeTemporalJoin,
  effect({ keys, time, condition, rules, dimension }, spelling) {
    const { type, comparison, orEarliest, within, fallsBack } = rules;
    const on = spelled(spelling, ...keys, time, condition).join(', ');
    const withinNanos = within !== Infinity && totalNanosOf(within);
    const how = listed({ [type]: true, comparison, orEarliest, fallsBack, withinNanos }).join(', ');
    return [`JOIN ${dimension.store} ON ${on} (${how})`];
  },
  state: TEMPORAL_JOIN_STATE,
  handlesFailedRows: true,
  create(node, wiring) {
    const { output, context, name } = wiring;
    return new TemporalJoin(
      output,
      context,
      { ...node, name, input: node.input.output },
      wiring.versionsOf(node.dimension),
    );
  },
};
