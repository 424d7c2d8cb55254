// What a rescale and an erase know of a `GroupTable`, on which several operators keep their state.
import { ALL_KEYS, type ByteString, prefixRange, toBytes, toByteString } from '../../state/byte-string.js';
import { decodeFloat, encodeOrderedFloat, FLOAT_BYTES } from '../../state/codecs/ordered-bytes.js';
import { decodeValue, encodeValue } from '../../state/rows/value-codec.js';
import { decodeKey } from '../../state/rows/value-keys.js';
import type { Field } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import type { NamedColumn, Row } from '../layout.js';
import { cellsOf, type Holding, siftMap, type StepPlace, typesOf } from '../passes/erase.js';
import type { KeyedMaps } from '../passes/rescale.js';

export const GROUP_MAPS: KeyedMaps = { groups: 0, parts: 0, timers: 1 };

/** Goes through a `GroupTable`. `kept` gives the state that a group is left with, or undefined to remove it. */
export async function siftGroups(
  { storage, name }: StepPlace,
  keys: readonly Field[],
  kept: (key: Row, state: Value, keyBytes: ByteString) => Value | undefined,
): Promise<number> {
  const [groups, timers, parts] = ['groups', 'timers', 'parts'].map((map) => storage.map(`${name}/${map}`).raw);
  let count = 0;
  for (const cursor = groups.cursor(ALL_KEYS); await cursor.next(); ) {
    const { key, value } = cursor;
    const before = decodeValue(toBytes(value), FLOAT_BYTES);
    const after = kept(decodeKey(typesOf(keys), toBytes(key), true), before, key);
    if (after === before) continue;
    count++;
    if (after !== undefined) {
      groups.put(key, value.slice(0, FLOAT_BYTES) + toByteString(encodeValue(after)));
      continue;
    }
    groups.delete(key);
    const due = decodeFloat(value, 0);
    if (due < Infinity) timers.delete(encodeOrderedFloat(due) + key);
    await siftMap(parts, () => false, prefixRange(key));
  }
  return count;
}

export function groupsOf(place: StepPlace, columns: readonly NamedColumn[], opaque: readonly number[]): Holding {
  const sift: Holding['sift'] = (stays) =>
    siftGroups(place, columns, (key, state) => (stays(cellsOf(columns, key)) ? state : undefined));
  return { columns, opaque, sift };
}
