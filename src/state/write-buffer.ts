import { BTree } from './b-tree.js';
import type { MapChanges } from './backends/backend.js';
import type { ByteString } from './byte-string.js';

/** Two string headers and two slots of a tree node that is partly full. */
const ENTRY_OVERHEAD_BYTES = 72;

/** The writes to one map since a commit. */
export class WriteBuffer {
  /** Null marks a delete. */
  readonly entries = new BTree<ByteString | null>();
  /** Whether it hides everything beneath it. */
  readonly cleared: boolean;
  bytes = 0;

  constructor(cleared: boolean) {
    this.cleared = cleared;
  }

  get isEmpty(): boolean {
    return !this.cleared && this.entries.size === 0;
  }

  write(key: ByteString, value: ByteString | null): void {
    if (value === null && this.cleared) {
      const removed = this.entries.delete(key);
      if (removed !== undefined) this.bytes -= key.length + ENTRY_OVERHEAD_BYTES + (removed?.length ?? 0);
      return;
    }
    const replaced = this.entries.set(key, value);
    this.bytes += value?.length ?? 0;
    this.bytes += replaced === undefined ? key.length + ENTRY_OVERHEAD_BYTES : -(replaced?.length ?? 0);
  }

  toChanges(map: string): MapChanges {
    return { map, cleared: this.cleared, ...this.entries.toArrays() };
  }
}
