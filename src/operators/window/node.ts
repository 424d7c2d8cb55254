import type { PlanColumn, PlanNode } from '../node.js';
import type { WindowFunction } from './create-window.js';

/** `TUMBLE`, `HOP`, `CUMULATE` or `SESSION`. */
export interface WindowNode extends WindowFunction {
  readonly kind: 'window';
  readonly input: PlanNode;
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    window: WindowNode;
  }
}

export const WINDOW_COLUMNS = ['window_start', 'window_end', 'window_time'] as const;
