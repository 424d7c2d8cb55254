import type { Eraser } from '../../backends/provider.js';
import type { EraseRequest } from './erase-key.js';
import type { Tally } from './tally.js';

export interface EraseOptions extends EraseRequest {
  readonly state?: string;
  warn(message: string): void;
}

/** What was erased, and where. */
export interface Erased {
  readonly tally: Tally;
  /** The folders that were written anew. */
  readonly folders: readonly string[];
  readonly changelog?: string;
}

export interface Erasure extends Erased {
  readonly backend: Pick<Eraser, 'reached' | 'unreached'> & { readonly isShared: boolean };
}
