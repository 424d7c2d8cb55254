import type { RowOrder } from '../../operators/process/inbox.js';
import type { Program } from '../../operators/process/program.js';
import type { Query } from '../../sql/ast.js';
import type { Field } from '../../types/data-type.js';
import type { TableTiming } from './table-timing.js';

/** The body of a view whose rows come from a user's processor. */
export interface ProcessorDefinition extends TableTiming {
  readonly kind: 'processor';
  readonly program: Program;
  readonly inputs: readonly { readonly name: string; readonly query: Query; readonly partitionBy: readonly string[] }[];
  /** What its inputs say of their tables beyond the declarations. */
  readonly amendments: ReadonlyMap<string, TableTiming>;
  readonly order: RowOrder;
  readonly fields: readonly Field[];
}
