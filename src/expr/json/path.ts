import { fail } from '../fault.js';
import { arrayOf, type JsonValue } from './document.js';

export interface JsonPath {
  /** Finding nothing is an empty result, not an error. */
  readonly lax: boolean;
  /** What the path leads to. If it can lead to several things, an array of them. */
  select(root: JsonValue): JsonValue | undefined;
}

type Selector = (node: JsonValue) => JsonValue | undefined;
/** One member or element, or else any number of them. */
type Step = { readonly one: Selector } | { readonly many: (node: JsonValue) => JsonValue[] };

const STEP = /(\.\.|\.)?(?:\[((?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^\]'"])*)\]|([^.[\]()\s]+))/gy;
const SUBSCRIPT = /\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(-?\d+))\s*(?:,|$)/gy;

function invalid(): never {
  return fail("the path is not valid; write it like $.a.b, $.list[0], $['a b'], $.list[*].id or $..id");
}

/** The matches of a sticky pattern, which must cover the text. */
function piecesOf(text: string, pattern: RegExp): RegExpExecArray[] {
  const matches = [...text.matchAll(pattern)];
  return matches.map(([all]) => all).join('') === text ? matches : invalid();
}

export function compileJsonPath(path: string): JsonPath {
  const [, mode = '', rest] = /^(?:(lax|strict)\s+)?\$(.*)$/is.exec(path.trim()) ?? invalid();
  const steps = piecesOf(rest, STEP).flatMap(([, dots, subscripts, name]): Step[] => {
    if (name !== undefined && dots === undefined) invalid();
    const step =
      (name ?? subscripts.trim()) === '*'
        ? { many: childrenOf }
        : name === undefined
          ? subscriptStep(subscripts)
          : { one: member(name) };
    return dots === '..' ? [{ many: withDescendants }, step] : [step];
  });
  const lax = mode.toLowerCase() === 'lax';
  if (steps.every((step) => 'one' in step)) {
    return {
      lax,
      select: (root) =>
        steps.reduce<JsonValue | undefined>((node, step) => (node === undefined ? node : step.one(node)), root),
    };
  }
  const follow = (nodes: JsonValue[], step: Step): JsonValue[] =>
    nodes.flatMap((node) => ('many' in step ? step.many(node) : present([step.one(node)])));
  return { lax, select: (root) => arrayOf(steps.reduce(follow, [root])) };
}

function subscriptStep(text: string): Step {
  const range = /^\s*(-?\d+)?\s*:\s*(-?\d+)?\s*$/.exec(text);
  if (range !== null) {
    const [from, to] = [Number(range[1] ?? 0), Number(range[2] ?? Number.POSITIVE_INFINITY)];
    return { many: (node) => (node.kind === 'array' ? node.items.slice(from, to) : []) };
  }
  const selectors = piecesOf(text, SUBSCRIPT).map(([, single, double, index]): Selector => {
    if (index === undefined) return member((single ?? double).replace(/\\(.)/g, '$1'));
    return (node) => (node.kind === 'array' ? node.items.at(Number(index)) : undefined);
  });
  if (selectors.length === 0) invalid();
  return selectors.length === 1
    ? { one: selectors[0] }
    : { many: (node) => present(selectors.map((select) => select(node))) };
}

function member(name: string): Selector {
  return (node) => (node.kind === 'object' ? node.members.get(name) : undefined);
}

function present(nodes: (JsonValue | undefined)[]): JsonValue[] {
  return nodes.filter((node) => node !== undefined);
}

function childrenOf(node: JsonValue): JsonValue[] {
  if (node.kind === 'array') return [...node.items];
  return node.kind === 'object' ? [...node.members.values()] : [];
}

function withDescendants(node: JsonValue): JsonValue[] {
  return [node, ...childrenOf(node).flatMap(withDescendants)];
}
