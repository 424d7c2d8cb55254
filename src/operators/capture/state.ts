import type { ByteString } from '../../state/byte-string.js';
import { eraseVersions } from '../../state/versions/head-cursor.js';
import type { Value } from '../../types/value.js';
import { GROUP_MAPS, siftGroups } from '../aggregate/stored-groups.js';
import type { StateDefinition } from '../definition.js';
import type { Row } from '../layout.js';
import { ValueState } from '../value-state.js';
import { first, least } from '../passes/dealer.js';
import { cellsOf, type Sieve } from '../passes/erase.js';
import { dealByKey } from '../passes/rescale.js';
import type { CaptureNode } from './node.js';

export const CAPTURE_STATE: StateDefinition<CaptureNode> = {
  noun: 'captured changes',
  combinesRows: false,
  growth: () => undefined,
  signature: ({ form, keys, output }, spelling) => ({
    key: spelling.spellColumns(keys),
    columns: keys.length > 0 ? spelling.spellColumns(output) : [],
    rules: [form],
  }),
  whyImmovable: () => undefined,
  rescale: (_, rescaling) => dealByKey(rescaling, { ...GROUP_MAPS, events: 0 }, [least, first, first]),
  holdings({ table, keys, output }, place) {
    const { storage, name } = place;
    const columns = [...keys, ...output];
    async function siftLatest(stays: Sieve): Promise<number> {
      const gone: ByteString[] = [];
      await siftGroups(place, keys, (key, state, keyBytes) => {
        if (stays(cellsOf(columns, [...key, ...((state as Row[] | null)?.[3] ?? [])]))) return state;
        gone.push(keyBytes);
        return undefined;
      });
      for (const key of gone) await eraseVersions(storage.map(`${name}/events`).raw, key);
      return gone.length;
    }
    async function siftDeleted(stays: Sieve): Promise<number> {
      const memo = new ValueState(storage, `${name}/progress`);
      const saved = await memo.load();
      const deleted = saved?.[2] as readonly [moment: Value, row: Row] | null | undefined;
      if (!saved || !deleted || stays(cellsOf(output, deleted[1]))) return 0;
      memo.save(saved.with(2, null));
      return 1;
    }
    const label = `the captured changes of ${table}`;
    return [
      { label, columns, opaque: [], sift: siftLatest },
      { label, columns: output, opaque: [], sift: siftDeleted },
    ];
  },
};
