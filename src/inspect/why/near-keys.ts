import { setImmediate } from 'node:timers/promises';
import { formatLiteral } from '../../expr/print.js';
import { type KeyField, keyValuesOf, storedKeyOf } from '../../operators/temporal-join/keys.js';
import { ALL_KEYS, type ByteString } from '../../state/byte-string.js';
import type { VersionView } from '../../state/versions/version-view.js';
import type { DataType } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { shortened } from '../../runtime/words.js';
import { READS_PER_TURN } from './history.js';

/** The keys of a table, across its partitions. */
export interface KeyFinder {
  /** Undefined if no partition has it. */
  viewWith(key: ByteString): Promise<VersionView | undefined>;
  views(): Promise<VersionView[]>;
}

export interface NearKey {
  readonly key: readonly Value[];
  /** What sets it apart, such as `spaces`. */
  readonly differences: readonly string[];
}

/** In the order in which they are applied. */
const FOLDS: readonly (readonly [difference: string, fold: (text: string) => string])[] = [
  ['spaces', (text) => text.replace(/[\s\p{Cc}\p{Cf}]/gu, '')],
  ['Unicode form', (text) => text.normalize('NFKC')],
  ['case', (text) => text.toUpperCase().toLowerCase()],
  ['leading zeros', (text) => text.replace(/^0+(?=.)/, '')],
];
const FOUND_MAX = 3;
const PADDING_MAX = 12;
const KEYS_PER_PREPARE = 128;
const KEY_CHARS_MAX = 200;

/**
 * Keys that a person would take for this one. Likely spellings are looked up, and if none exists up to `scannedMax`
 * keys are compared. `isWhole` says whether that was all of them.
 */
export async function findNearKeys(
  finder: KeyFinder,
  fields: readonly KeyField[],
  key: readonly Value[],
  scannedMax: number,
): Promise<{ found: NearKey[]; isWhole: boolean }> {
  const found: NearKey[] = [];
  if (fields.every(({ type }) => type.kind !== 'string')) return { found, isWhole: true };
  const foldedKey = (parts: readonly Value[], skipped?: string): string | undefined =>
    storedKeyOf(
      fields,
      parts.map((part) => (typeof part === 'string' ? folded(part, skipped) : part)),
    );
  const wanted = foldedKey(key);
  const seen = new Set<ByteString>();
  const consider = (stored: ByteString): void => {
    const other = keyValuesOf(fields, stored);
    if (found.length === FOUND_MAX || foldedKey(other) !== wanted || seen.has(stored)) return;
    seen.add(stored);
    const differences = FOLDS.map(([name]) => name).filter((name) => foldedKey(other, name) !== foldedKey(key, name));
    found.push({ key: other, differences });
  };
  for (const [at, part] of key.entries()) {
    for (const spelling of typeof part === 'string' ? spellingsOf(part) : []) {
      const other = storedKeyOf(fields, key.with(at, spelling));
      if (other !== undefined && (await finder.viewWith(other))) consider(other);
    }
  }
  if (found.length > 0) return { found, isWhole: true };
  let scanned = 0;
  for (const view of await finder.views()) {
    const cursor = view.keys(ALL_KEYS);
    for (let ordered = 0; cursor.prepare?.(); ordered += KEYS_PER_PREPARE) {
      if (ordered > scannedMax) return { found, isWhole: false };
      if (ordered % READS_PER_TURN === 0) await setImmediate();
    }
    while (found.length < FOUND_MAX && (await cursor.next())) {
      if (++scanned > scannedMax) return { found, isWhole: false };
      if (scanned % READS_PER_TURN === 0) await setImmediate();
      consider(cursor.key);
    }
  }
  return { found, isWhole: true };
}

function folded(text: string, skipped: string | undefined): string {
  return FOLDS.reduce((result, [name, fold]) => (name === skipped ? result : fold(result)), text);
}

function spellingsOf(text: string): string[] {
  const bare = text.trim();
  const spellings = new Set([
    bare,
    `${bare} `,
    ` ${bare}`,
    bare.toUpperCase(),
    bare.toLowerCase(),
    ...['NFC', 'NFD'].map((form) => bare.normalize(form)),
    ...Array.from({ length: PADDING_MAX }, (_, width) => bare.replace(/^0+(?=.)/, '').padStart(width + 1, '0')),
  ]);
  spellings.delete(text);
  return [...spellings];
}

/** As SQL writes it, with the characters spelled out that cannot be seen. */
export function spellKey(key: readonly Value[], types: readonly DataType[]): string {
  const parts = key.map((part, at) => shortened(formatLiteral(part, types[at]), KEY_CHARS_MAX));
  return (parts.length === 1 ? parts[0] : `(${parts.join(', ')})`).replace(
    /(?! )[\s\p{Cc}\p{Cf}\u0300-\u036F]/gu,
    (character) => `\\u${(character.codePointAt(0) ?? 0).toString(16).padStart(4, '0')}`,
  );
}
