import { createRequire } from 'node:module';
import type picomatch from 'picomatch';
import { resolve, segmentsOf } from './file-system/paths.js';
import type { Location } from './location.js';

/** A path with `*`, `?`, `[...]`, `{a,b}` or `**` in it. */
export interface Glob {
  /** The folder before the first wildcard. */
  readonly root: string;
  /** What the names below it must match, one after another. */
  readonly steps: readonly (RegExp | typeof ANY_DEPTH)[];
}

export const ANY_DEPTH = '**';

const WILDCARD = /\*+|\?|\[[!^]?[^\]]+\]|\{[^{}]*,[^{}]*\}/;

export function globOf({ written, baseDir }: Location): Glob | undefined {
  const names = segmentsOf(written);
  const first = names.findIndex((name) => WILDCARD.test(name));
  if (first < 0) return undefined;
  const root = resolve(baseDir, [...names.slice(0, first), '.'].join('/'));
  const steps = names.slice(first).filter((name) => name !== '' && name !== '.');
  return { root, steps: steps.map((name) => (name === ANY_DEPTH ? name : namePattern(name))) };
}

/** Picomatch knows more syntax than a path has: groups, repeats, ranges such as `{1..3}`, quotes and escapes. */
const PUNCTUATION = /[()|+.\\"@{}[\]]/g;
const WILDCARD_OR_TEXT = new RegExp(`(${WILDCARD.source})|.`, 'gs');
const OPTIONS = { dot: true, posix: true, nonegate: true, literalBrackets: false, fastpaths: false, windows: false };

function namePattern(name: string): RegExp {
  // Loaded on first use, as most paths have no wildcard.
  const { makeRe } = createRequire(import.meta.url)('picomatch') as typeof picomatch;
  const unlessHidden = /^[._~]/.test(name) ? '' : '(?![._]|~\\$)';
  // With the `u` flag, `?` stands for a whole character.
  return new RegExp(`^${unlessHidden}${makeRe(escaped(name), OPTIONS).source}`, 'su');
}

/** Leaves only our own wildcards with a meaning. */
function escaped(name: string): string {
  const literal = (text: string): string =>
    text.replace(PUNCTUATION, (mark) => `\\x${mark.charCodeAt(0).toString(16)}`);
  return name.replace(WILDCARD_OR_TEXT, (token, wildcard?: string) => {
    if (wildcard === undefined) return literal(token);
    if (token[0] === '{') return `{${escaped(token.slice(1, -1))}}`;
    return token[0] === '[' ? `[${literal(token.slice(1, -1))}]` : token[0];
  });
}
