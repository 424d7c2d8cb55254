import type { Wiring } from '../definition.js';
import { layoutOf, type NamedColumn } from '../layout.js';
import type { Operator } from '../operator.js';
import { GroupAggregate } from './group-aggregate.js';
import { SessionAggregate } from './session-aggregate.js';
import type { Aggregation } from './spec.js';
import { WindowAggregate } from './window-aggregate.js';

export function createAggregate(
  { output, context, name }: Pick<Wiring, 'output' | 'context' | 'name'>,
  spec: Aggregation,
  input: readonly NamedColumn[],
): Operator {
  const { window } = spec;
  if (window === undefined) return new GroupAggregate(output, context, name, spec, layoutOf(input));
  const { sessions, mark } = window;
  if (sessions === undefined || mark.shape.kind !== 'session') {
    return new WindowAggregate(output, context, name, spec, window, input);
  }
  return new SessionAggregate(output, context, name, spec, { ...window, sessions, gapMs: mark.shape.gapMs }, input);
}
