import { AGGREGATES } from '../../operators/aggregate/functions/table.js';
import type { Call, CommonTable, Join, Query, Relation, TableRelation, WithQuery } from '../../sql/ast.js';
import { scriptError, type Span } from '../../types/errors.js';
import { definitionNamed, type Definitions, type View } from '../catalog/definitions.js';
import { bindScalarCall, type UserFunctions } from '../catalog/functions.js';
import { hintedOptions } from '../catalog/hints.js';
import { ColumnMaker } from '../columns.js';
import { PlanConnectors } from '../connectors.js';
import { matching, namesOf, refuseRepeats } from '../names.js';
import type { Settings } from '../settings.js';
import { publishedAs } from './aggregate.js';
import { bindAsofJoin } from './asof-join.js';
import { aliased, type Binder, type Bound, type From, renamed } from './binder.js';
import { bindDistinctOn } from './distinct-on.js';
import { refuseStrayGroupWindow } from './group-window.js';
import { bindRegularJoin } from './join.js';
import { bindOrdered } from './order-by.js';
import { misplacedOver } from './over.js';
import { needsOver } from './over-call.js';
import type { Planning } from './planning.js';
import { bindProcessor } from './process.js';
import { bindTable } from './scan.js';
import { bindSelect } from './select.js';
import { bindTemporalJoin } from './temporal-join.js';
import { bindSetOperation } from './union.js';
import { bindUnnest, bindUnnestJoin } from './unnest.js';
import { bindValues } from './values.js';
import { bindWindowFunction } from './window-function.js';

const DEPTH_MAX = 400;

/** A binder for one plan. */
export function createBinder(definitions: Definitions, settings: Settings, functions: UserFunctions): Binder {
  const planning: Planning = {
    settings,
    functions,
    columns: new ColumnMaker(),
    warnings: new Set(),
    conditions: new Set(),
    tables: new Map(),
    connectors: new PlanConnectors(),
    processors: [],
    call(call, bind) {
      const own = functions.get(call.name.text.toUpperCase());
      return own?.methods.evaluate ? bindScalarCall(call, own, bind) : refuseAggregate(call, own !== undefined);
    },
  };
  return new ScriptBinder({ planning, definitions, commonTables: [], views: [], nesting: { depth: 0 } });
}

interface Place {
  readonly planning: Planning;
  readonly definitions: Definitions;
  /** Innermost first, each with the place of its own query. */
  readonly commonTables: readonly { readonly name: string; readonly table: CommonTable; readonly binder: Binder }[];
  /** The views that are being written out. */
  readonly views: readonly View[];
  readonly nesting: { depth: number };
}

class ScriptBinder implements Binder {
  readonly settings: Binder['settings'];
  readonly columns: Binder['columns'];
  readonly warnings: Binder['warnings'];
  readonly conditions: Binder['conditions'];
  readonly tables: Binder['tables'];
  readonly processors: Binder['processors'];
  readonly connectors: Binder['connectors'];
  readonly call: Binder['call'];
  readonly functions: Binder['functions'];
  readonly definitions: Definitions;
  readonly #place: Place;

  constructor(place: Place) {
    ({ settings: this.settings, columns: this.columns, warnings: this.warnings, tables: this.tables } = place.planning);
    this.call = (call, bind) => place.planning.call(call, bind);
    this.connectors = place.planning.connectors;
    this.conditions = place.planning.conditions;
    this.functions = place.planning.functions;
    this.processors = place.planning.processors;
    this.definitions = place.definitions;
    this.#place = place;
  }

  query(query: Query): Bound {
    return this.#nested(query.span, () => {
      switch (query.kind) {
        case 'select':
          return bindSelect(query, this);
        case 'values':
          return bindValues(query, this);
        case 'set-operation':
          return bindSetOperation(query, this);
        case 'ordered':
          return bindOrdered(query, this);
        case 'with':
          return bindWith(query, this);
      }
    });
  }

  relation(relation: Relation): From {
    return this.#nested(relation.span, () => {
      switch (relation.kind) {
        case 'table':
          return this.#named(relation);
        case 'query':
          return aliased(this.query(relation.query), undefined, relation.alias);
        case 'unnest':
          return bindUnnest(relation, this);
        case 'join':
          return bindJoin(relation, this);
        case 'function':
          return bindWindowFunction(relation, this);
      }
    });
  }

  with(table: CommonTable): Binder {
    const commonTables = [{ name: table.name.text, table, binder: this }, ...this.#place.commonTables];
    return new ScriptBinder({ ...this.#place, commonTables });
  }

  at(definitions: Definitions): Binder {
    return new ScriptBinder({ ...this.#place, definitions, commonTables: [], views: [] });
  }

  #named({ name, alias, hints }: TableRelation): From {
    const { commonTables } = this.#place;
    const options = hintedOptions(hints);
    const [common] = matching(name, [...commonTables, ...this.definitions]);
    const found =
      common && 'binder' in common ? common : definitionNamed(name, this.definitions, namesOf(commonTables));
    if (options.length > 0) {
      const table = 'withOptions' in found ? found.withOptions?.(options) : undefined;
      if (table !== undefined) return aliased(bindTable(table, this), table.name, alias);
      throw scriptError(`${found.name} has no connector to take OPTIONS; remove the hint`, hints?.[0].span);
    }
    if ('binder' in found) return aliased(bindCommonTable(found.table, found.binder), found.name, alias);
    return aliased(found.kind === 'table' ? bindTable(found, this) : this.#view(found, name.span), found.name, alias);
  }

  #view(view: View, span: Span | undefined): Bound {
    if (this.#place.views.includes(view)) {
      throw scriptError(`the view ${view.name} reads itself; give the new view another name`, span);
    }
    const definitions = this.definitions.map((definition) => (definition === view && view.earlier) || definition);
    const binder = new ScriptBinder({
      ...this.#place,
      definitions,
      commonTables: [],
      views: [...this.#place.views, view],
    });
    if (view.body.kind === 'processor') return bindProcessor(view.body, binder);
    const bound = view.body.kind === 'distinct' ? bindDistinctOn(view.body, binder) : binder.query(view.body);
    const columns = renamed(bound.columns, view.columns);
    return { ...bound, node: publishedAs(view.name, bound.node, columns, this), columns };
  }

  #nested<T>(span: Span | undefined, bind: () => T): T {
    const { nesting } = this.#place;
    if (++nesting.depth > DEPTH_MAX) {
      throw scriptError(
        'views, subqueries and joins nest too deeply here; write a step to a table, and read that',
        span,
      );
    }
    const bound = bind();
    nesting.depth--;
    return bound;
  }
}

function bindCommonTable(table: CommonTable, binder: Binder): Bound {
  const bound = binder.query(table.query);
  return { ...bound, columns: renamed(bound.columns, table.columns) };
}

function bindWith({ tables, body }: WithQuery, outer: Binder): Bound {
  refuseRepeats(tables.map((table) => table.name));
  let binder = outer;
  for (const table of tables) {
    // Bound here only so that a mistake shows even if nothing reads it.
    bindCommonTable(table, binder);
    binder = binder.with(table);
  }
  return binder.query(body);
}

function bindJoin(join: Join, binder: Binder): From {
  if (join.asof) return bindAsofJoin(join, binder);
  if (join.systemTime) return bindTemporalJoin(join, join.systemTime, binder);
  if (join.right.kind === 'unnest') return bindUnnestJoin(join, join.right, binder);
  return bindRegularJoin(join, binder);
}

function refuseAggregate(call: Call, isUsers: boolean): undefined {
  const name = call.name.text.toUpperCase();
  if (call.over || (!isUsers && needsOver(name))) throw misplacedOver(call);
  if (!isUsers) refuseStrayGroupWindow(call);
  if (!isUsers && !AGGREGATES.has(name)) return undefined;
  throw scriptError(
    `${name} is an aggregate, and cannot stand here; use it in SELECT or HAVING, and not inside another`,
    call.span,
  );
}
