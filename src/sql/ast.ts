/**
 * The syntax tree. Nodes are readonly data with a `kind`. The parser gives every node a `span`; the typed builder
 * makes the same nodes with none.
 */
export type * from './ast/queries.js';
export type * from './ast/statements.js';
