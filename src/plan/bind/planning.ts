import type { Expr } from '../../expr/expression.js';
import type { Program } from '../../operators/process/program.js';
import type { Call, Expression } from '../../sql/ast.js';
import type { Table } from '../catalog/definitions.js';
import type { UserFunctions } from '../catalog/functions.js';
import type { ColumnMaker } from '../columns.js';
import type { ConnectorRef, PlanConnectors } from '../connectors.js';
import type { Settings } from '../settings.js';

/** What all the queries of one plan share. */
export interface Planning {
  readonly settings: Settings;
  readonly functions: UserFunctions;
  readonly columns: ColumnMaker;
  readonly warnings: Set<string>;
  /** Each `WHERE` and `ON` that has been bound. */
  readonly conditions: Set<Expression>;
  /** The table behind each scan. */
  readonly tables: Map<ConnectorRef, Table>;
  readonly connectors: PlanConnectors;
  /** The code of each processor that has been bound. */
  readonly processors: Program[];
  /** Binds or refuses a call that is not of a built-in scalar function; leaves the others. */
  call(call: Call, bind: (argument: Expression) => Expr): Expr | undefined;
}
