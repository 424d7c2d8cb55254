import type { PlanNode } from '../node.js';

/** What a definition may ask of the plan behind a node. */
export interface PlanFacts {
  /** The table that the node's rows are said to come from. */
  tableOf(node: PlanNode): string;
  isBounded(node: PlanNode): boolean;
  isUpdating(node: PlanNode): boolean;
}

export const SET_TTL = "SET 'table.exec.state.ttl' = '7 d'";
export const EXPIRE_KEYS = `${SET_TTL} to forget the keys that have been quiet for that long`;
