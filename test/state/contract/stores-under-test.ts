import fc from 'fast-check';
import { readDefinitions } from '../../../src/state/stores/definition.js';
import { manageStores } from '../../../src/state/stores/manage-stores.js';
import { readStore } from '../../../src/state/stores/read-store.js';
import { openAt, type Place } from './subject.js';

/** In code point order, which is not the order of `<`. */
export const KEYS = [
  '',
  '\0',
  '\0\0',
  '\x01',
  'a',
  'a\0',
  'a\0b',
  'aa',
  'b'.repeat(2100),
  'ÿ',
  '\ud800',
  '\uffff',
  '😀',
];
export const key = fc.constantFrom(...KEYS);

export function between(value, from, to, rank = (item) => item) {
  return (from === undefined || rank(value) >= rank(from)) && (to === undefined || rank(value) <= rank(to));
}

export const rankOf = (item: string) => KEYS.indexOf(item);

export const limits = fc.record({
  cacheBytes: fc.constantFrom(0, 3000, 1e8),
  autoCommitBytes: fc.constantFrom(500, Infinity),
});

/** Runs a script on one store. It handles `commit` and `reopen`, and gives reads a second, committed view after them. */
export async function runScript(place: Place, { cacheBytes, autoCommitBytes }, open, script, actions) {
  const start = async () => {
    const storage = await openAt(place, { cacheBytes });
    const stores = await manageStores(storage, autoCommitBytes);
    return { storage, stores, store: open(stores) };
  };
  let current = await start();
  let readers = [current.store];
  try {
    for (const step of script) {
      if (step.op === 'reopen' && current.storage.hasBackend) {
        await current.stores.close();
        current = await start();
      }
      if (step.op === 'commit' || step.op === 'reopen') {
        await current.stores.commit();
        const [definition] = await readDefinitions(current.storage.committed);
        readers = [current.store, readStore(current.storage.committed, definition).store];
      } else if (step.op in actions.writes) {
        await actions.writes[step.op](current.store, step);
        readers = [current.store];
      } else {
        for (const reader of readers) await actions.reads[step.op](reader, step);
      }
    }
  } finally {
    await current.stores.close();
  }
}
