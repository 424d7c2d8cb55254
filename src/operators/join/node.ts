import type { Expr } from '../../expr/expression.js';
import type { PlanColumn, PlanNode } from '../node.js';
import type { Both, JoinRules } from './join-rules.js';

/** An ordinary, interval or window join. */
export interface JoinNode extends JoinRules {
  readonly kind: 'join';
  readonly inputs: Both<PlanNode>;
  /** All of `ON`, from which the rules are worked out. */
  readonly terms: readonly Expr[];
  /** Any of the columns of both inputs. */
  readonly output: readonly PlanColumn[];
}

declare module '../node.js' {
  interface NodeKinds {
    join: JoinNode;
  }
}

/** What the join evaluates on the rows of its inputs. */
export function joinReadsOf({ keys, condition, band, dues }: JoinNode): (Expr | undefined)[] {
  return [...keys.flat(), condition, ...(band?.times ?? []), ...(dues ?? []).map(({ time }) => time)];
}
