// Where the end of bounded input is final, as beside an endless source, a later run may find that input grown. A final
// table then changes, and the steps after it still hold its earlier rows. These rules decide what each step is given,
// so that none counts a row twice. After a pause they hold no rows, and get all.
import type { ChangesNode } from '../changes/node.js';
import type { LaterRows } from '../changes/spec.js';
import type { PlanNode, Restartable, UnaryNode } from '../node.js';

/** When a node's rows come. Each promises all that those before it do. */
export const Timing = {
  anyTime: 0,
  /** None comes before the end of the input. */
  atEnd: 1,
  /** All come from one final table, in the step that ends the input, so that no checkpoint parts them. */
  atOnce: 2,
  /** They are a final table's rows, so a later run can give just what has changed. */
  finalTable: 3,
} as const;

export type Timing = (typeof Timing)[keyof typeof Timing];

export interface LaterRuns {
  /** `takes` is what the step after `node` can take in a later run. */
  rewrite(node: PlanNode, takes: LaterRows): PlanNode;
  timingOf(node: PlanNode): Timing;
  tableOf(node: PlanNode): string;
  finalTableOf(node: PlanNode): ChangesNode;
}

/** For a step that gives its rows when it gets them, but could not pass on the changes of a final table. */
export function timingAfter({ input }: UnaryNode, timingOf: (input: PlanNode) => Timing): Timing {
  return Math.min(timingOf(input), Timing.atOnce) as Timing;
}

/** For a step that keeps no rows, and so takes whatever the next one does. */
export function takesAsNext<N extends UnaryNode>(node: N, takes: LaterRows, pass: LaterRuns): N {
  return { ...node, input: pass.rewrite(node.input, takes) };
}

/** For a step that still holds the rows of earlier runs. */
export function takesAdded<N extends UnaryNode>(node: N, _: LaterRows, pass: LaterRuns): N {
  return takesAsNext(node, 'added', pass);
}

/** For a step that needs no stored state if it gets a whole final table again. */
export function restartsIfWhole<N extends UnaryNode & Restartable>(node: N, takes: LaterRows, pass: LaterRuns): N {
  return takes === 'whole' && pass.timingOf(node.input) >= Timing.atOnce
    ? { ...takesAsNext(node, 'whole', pass), startsAfresh: true }
    : takesAdded(node, takes, pass);
}
