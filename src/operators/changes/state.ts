import { GROUP_MAPS, groupsOf, siftGroups } from '../aggregate/stored-groups.js';
import type { StateDefinition } from '../definition.js';
import type { Row } from '../layout.js';
import { cellsOf, type Holding } from '../passes/erase.js';
import { EXPIRE_KEYS } from '../passes/growth.js';
import { dealByKey } from '../passes/rescale.js';
import { listed } from '../passes/signature.js';
import type { ChangesNode } from './node.js';

export const CHANGES_STATE: StateDefinition<ChangesNode> = {
  noun: 'updating result',
  combinesRows: false,
  growth(node, plan) {
    if (node.form !== 'upsert' || node.isPlain || node.limits.ttlMs < Infinity || plan.isBounded(node))
      return undefined;
    return `the sink's PRIMARY KEY is not known to be unique in its rows, so the rows of every key are kept and the state grows for ever; make it the GROUP BY key, or ${EXPIRE_KEYS}`;
  },
  signature({ form, keys, isPlain, limits, output }, spelling) {
    if (form === 'label' || (isPlain && form !== 'final')) return undefined;
    return {
      key: spelling.spellColumns(keys),
      columns: spelling.spellColumns(output),
      rules: listed({ [form]: true, ttlMs: form !== 'final' && limits.ttlMs }),
    };
  },
  whyImmovable: () => undefined,
  rescale: (_, rescaling) => dealByKey(rescaling, GROUP_MAPS, [(hasChanged) => hasChanged.includes(true)]),
  holdings({ form, keys, output }, place) {
    if (form === 'label') return [];
    if (form === 'final') return [groupsOf(place, output, [])];
    const columns = [...keys, ...output];
    const sift: Holding['sift'] = (stays) =>
      siftGroups(place, keys, (key, state) => {
        const rows = (state as Row[]).filter((row) => stays(cellsOf(columns, [...key, ...row])));
        if (rows.length === (state as Row[]).length) return state;
        return rows.length === 0 ? undefined : rows;
      });
    return [{ columns, opaque: [], sift }];
  },
};
