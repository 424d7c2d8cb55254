import { GROUP_MAPS, groupsOf } from '../aggregate/stored-groups.js';
import type { StateDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { least } from '../passes/dealer.js';
import { dealByKey } from '../passes/rescale.js';
import { listed, spellKept } from '../passes/signature.js';
import type { WindowNode } from './node.js';
import type { WindowMark } from './window-mark.js';

export const WINDOW_STATE: StateDefinition<WindowNode> = {
  noun: 'session window',
  combinesRows: true,
  growth: () => undefined,
  signature: (node, spelling) =>
    node.mark.shape.kind === 'session'
      ? {
          window: spellWindow(node.mark),
          time: [spelling.spell(node.time.expr), node.time.clock],
          key: spelling.spellColumns(node.partitionBy),
          columns: spellKept(node, node.input, spelling),
        }
      : undefined,
  whyImmovable: () => undefined,
  rescale: (_, rescaling) => dealByKey(rescaling, GROUP_MAPS, [least]),
  holdings: (node, place) =>
    node.mark.shape.kind === 'session' ? [groupsOf(place, node.partitionBy, layoutOf(node.output))] : [],
};

export function spellWindow({ shape, zoned }: Pick<WindowMark, 'shape' | 'zoned'>): string[] {
  if (shape.kind === 'session') return listed({ session: true, gapMs: shape.gapMs });
  const { kind, sizeMs, stepMs, offsetMs } = shape;
  return listed({ [kind]: true, sizeMs, stepMs, offsetMs, zoned });
}
