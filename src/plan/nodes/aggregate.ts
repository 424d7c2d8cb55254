// Only until the last importer has moved.
export type { AggregateNode } from '../../operators/aggregate/node.js';
