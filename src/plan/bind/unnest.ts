import type { Expr } from '../../expr/expression.js';
import type { UnnestNode } from '../../operators/unnest/node.js';
import type { Join, UnnestRelation } from '../../sql/ast.js';
import { type Field, formatType, INT } from '../../types/data-type.js';
import { scriptError } from '../../types/errors.js';
import { type Binder, type From, renamed, unsupported } from './binder.js';
import { filter } from './conditions.js';
import { Scope } from './scope.js';
import { oneRow } from './values.js';

/** `FROM UNNEST(...)`. */
export function bindUnnest(relation: UnnestRelation, binder: Binder): From {
  return unnest(oneRow(), relation, false, binder);
}

export function bindUnnestJoin(join: Join, relation: UnnestRelation, binder: Binder): From {
  if (join.type === 'right' || join.type === 'full' || join.using || join.natural) {
    throw unsupported('this join with UNNEST', 'write CROSS JOIN UNNEST(...), or LEFT JOIN ... ON TRUE', relation.span);
  }
  const from = unnest(binder.relation(join.left), relation, join.type === 'left', binder);
  const condition = join.on && from.scope.bindCondition(join.on, 'ON', binder);
  if (condition === undefined || (condition.kind === 'literal' && condition.value === true)) return from;
  if (join.type !== 'left') return { ...from, node: filter(from.node, condition) };
  throw unsupported('a condition on LEFT JOIN UNNEST', 'write ON TRUE, and filter with WHERE', join.on?.span);
}

function unnest(left: From, relation: UnnestRelation, keepsEmpty: boolean, binder: Binder): From {
  const input = left.node;
  const collection = left.scope.bind(relation.collection, binder);
  const { fields, spreads } = elementsOf(collection, relation);
  const all = relation.ordinality ? [...fields, { name: 'ORDINALITY', type: INT }] : fields;
  const added = renamed(
    all.map(({ name, type }) => binder.columns.make(name, type)),
    relation.alias?.columns,
  );
  const node: UnnestNode = {
    kind: 'unnest',
    input,
    collection,
    elements: added.slice(0, fields.length),
    spreads,
    ordinality: added[fields.length],
    keepsEmpty,
    output: [...input.output, ...added],
  };
  const scope = left.scope.beside(Scope.of(added, undefined, relation.alias?.name));
  return { node, columns: scope.columns, scope };
}

function elementsOf({ type }: Expr, relation: UnnestRelation): { fields: readonly Field[]; spreads: boolean } {
  if (type.kind === 'map') {
    const fields = [
      { name: 'KEY', type: type.key },
      { name: 'VALUE', type: type.value },
    ];
    return { fields, spreads: true };
  }
  if (type.kind !== 'array') {
    throw scriptError(
      `UNNEST takes an ARRAY or a MAP, not ${formatType(type)}; make one first, as with SPLIT(text, ',')`,
      relation.collection.span,
    );
  }
  const { element } = type;
  const namesOne = relation.alias?.columns?.length === (relation.ordinality ? 2 : 1);
  if (element.kind === 'row' && (!namesOne || element.fields.length === 1)) {
    return { fields: element.fields, spreads: true };
  }
  return { fields: [{ name: relation.alias?.name.text ?? 'EXPR$0', type: element }], spreads: false };
}
