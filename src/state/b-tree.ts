import type { ByteString } from './byte-string.js';

const NODE_KEYS_MAX = 64;

interface Leaf<V> {
  readonly keys: ByteString[];
  readonly values: V[];
  readonly children: null;
  previous: Leaf<V> | null;
  next: Leaf<V> | null;
}

/** `keys[i]` is greater than every key under `children[i]`, and at most any under `children[i + 1]`. */
interface Branch<V> {
  readonly keys: ByteString[];
  readonly children: Node<V>[];
}

type Node<V> = Leaf<V> | Branch<V>;

export interface TreeEntry<V> {
  readonly key: ByteString;
  readonly value: V;
}

/** A B+ tree. Nodes are freed when they empty and never merged, which suits keys that expire in runs. */
export class BTree<V> {
  #root: Node<V> = emptyLeaf();
  #size = 0;

  get size(): number {
    return this.#size;
  }

  get(key: ByteString): V | undefined {
    const { keys, values } = this.#leafOf(key);
    const index = countUpTo(keys, key) - 1;
    return index >= 0 && keys[index] === key ? values[index] : undefined;
  }

  /** Returns the value that it replaced. */
  set(key: ByteString, value: V): V | undefined {
    const leaf = this.#leafOf(key);
    const index = countUpTo(leaf.keys, key);
    if (index > 0 && leaf.keys[index - 1] === key) {
      const replaced = leaf.values[index - 1];
      leaf.values[index - 1] = value;
      return replaced;
    }
    insertAt(leaf.keys, index, key);
    insertAt(leaf.values, index, value);
    this.#size++;
    if (leaf.keys.length > NODE_KEYS_MAX) {
      const split = splitToward(this.#root, key);
      if (split !== undefined) this.#root = { keys: [split.key], children: [this.#root, split.value] };
    }
    return undefined;
  }

  /** Returns the value that it removed. */
  delete(key: ByteString): V | undefined {
    const leaf = this.#leafOf(key);
    const index = countUpTo(leaf.keys, key) - 1;
    if (index < 0 || leaf.keys[index] !== key) return undefined;
    leaf.keys.splice(index, 1);
    const [removed] = leaf.values.splice(index, 1);
    this.#size--;
    if (leaf.keys.length > 0) return removed;
    if (leaf.previous !== null) leaf.previous.next = leaf.next;
    if (leaf.next !== null) leaf.next.previous = leaf.previous;
    if (removeEmpty(this.#root, key)) this.#root = emptyLeaf();
    while (this.#root.children?.length === 1) this.#root = this.#root.children[0];
    return removed;
  }

  /** The first entry after `key`, or at it if `inclusive`. */
  after(key: ByteString, inclusive: boolean): TreeEntry<V> | undefined {
    const leaf = this.#leafOf(key);
    let index = countUpTo(leaf.keys, key);
    if (inclusive && index > 0 && leaf.keys[index - 1] === key) index--;
    if (index < leaf.keys.length) return entryAt(leaf, index);
    return leaf.next === null ? undefined : entryAt(leaf.next, 0);
  }

  /** The last entry before `key`, or the last of all. */
  before(key: ByteString | undefined): TreeEntry<V> | undefined {
    const leaf = this.#leafOf(key);
    let count = key === undefined ? leaf.keys.length : countUpTo(leaf.keys, key);
    if (count > 0 && leaf.keys[count - 1] === key) count--;
    if (count > 0) return entryAt(leaf, count - 1);
    return leaf.previous === null ? undefined : entryAt(leaf.previous, leaf.previous.keys.length - 1);
  }

  toArrays(): { keys: ByteString[]; values: V[] } {
    const keys: ByteString[] = [];
    const values: V[] = [];
    for (let leaf: Leaf<V> | null = this.#leafOf(''); leaf !== null; leaf = leaf.next) {
      keys.push(...leaf.keys);
      values.push(...leaf.values);
    }
    return { keys, values };
  }

  #leafOf(key: ByteString | undefined): Leaf<V> {
    let node = this.#root;
    while (node.children !== null)
      node = node.children[key === undefined ? node.keys.length : countUpTo(node.keys, key)];
    return node;
  }
}

function emptyLeaf<V>(): Leaf<V> {
  return { keys: [], values: [], children: null, previous: null, next: null };
}

function entryAt<V>(leaf: Leaf<V>, index: number): TreeEntry<V> {
  return { key: leaf.keys[index], value: leaf.values[index] };
}

/** How many of the sorted `keys` are at most `key`. */
function countUpTo(keys: readonly ByteString[], key: ByteString): number {
  let low = 0;
  let high = keys.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (keys[middle] <= key) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Faster than `splice`, which allocates its result. */
function insertAt<T>(items: T[], index: number, item: T): void {
  items.push(item);
  for (let i = items.length - 1; i > index; i--) items[i] = items[i - 1];
  items[index] = item;
}

/** Splits the full nodes on the way to `key`. Returns the new right neighbour of `node`, with its least key. */
function splitToward<V>(node: Node<V>, key: ByteString): TreeEntry<Node<V>> | undefined {
  const half = NODE_KEYS_MAX / 2;
  if (node.children === null) {
    const [keys, values] = [node.keys.splice(half), node.values.splice(half)];
    const right: Leaf<V> = { keys, values, children: null, previous: node, next: node.next };
    if (node.next !== null) node.next.previous = right;
    node.next = right;
    return { key: keys[0], value: right };
  }
  const index = countUpTo(node.keys, key);
  const split = splitToward(node.children[index], key);
  if (split === undefined) return undefined;
  insertAt(node.keys, index, split.key);
  insertAt(node.children, index + 1, split.value);
  if (node.keys.length <= NODE_KEYS_MAX) return undefined;
  const [least, ...keys] = node.keys.splice(half);
  return { key: least, value: { keys, children: node.children.splice(half + 1) } };
}

/** Removes the empty nodes on the way to `key`. Returns whether `node` itself is empty. */
function removeEmpty<V>(node: Node<V>, key: ByteString): boolean {
  if (node.children === null) return true;
  const index = countUpTo(node.keys, key);
  if (!removeEmpty(node.children[index], key)) return false;
  node.children.splice(index, 1);
  node.keys.splice(Math.max(0, index - 1), 1);
  return node.children.length === 0;
}
