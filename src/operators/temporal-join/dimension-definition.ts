import type { StepDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import { greatest, least } from '../passes/dealer.js';
import { idsReadBy } from '../passes/derivation.js';
import { cellsOf, columnsOfKeys, type Holding } from '../passes/erase.js';
import { spelled } from '../passes/signature.js';
import { Dimension } from './dimension.js';
import { describeDimension } from './explain.js';
import { keyFieldsOf, keyValuesOf } from './keys.js';
import type { DimensionNode } from './node.js';

export const DIMENSION: StepDefinition<DimensionNode> = {
  expressions: ({ keys, time, end, splitRank }) => [...keys, time, end, splitRank],
  runsUserCode: () => false,
  explain: describeDimension,
  state: {
    noun: 'versioned table',
    combinesRows: false,
    growth: () => undefined,
    signature: ({ keys, time, end, stored, rules }, spelling) => ({
      columns: spelling.spellColumns(stored),
      key: spelled(spelling, ...keys),
      time: spelled(spelling, time, end),
      history: [
        rules.currentOnly ? 'the current version' : rules.keepsTies ? 'every row' : 'one version for each time',
      ],
    }),
    whyImmovable: () => undefined,
    async rescale(node, rescaling) {
      const { dealer, name } = rescaling;
      const [fields, place] = [keyFieldsOf(node.keys), rescaling.versionPlacerOf(node)];
      for (const map of [node.store, `${name}/rows`])
        await dealer.deal(map, (key, count) => place(keyValuesOf(fields, key), count));
      await dealer.merge(`${name}/progress`, least, greatest);
    },
    holdings(node, { siftVersions }) {
      const columns = [...columnsOfKeys(node.keys), ...node.stored];
      const sift: Holding['sift'] = (stays) => siftVersions(node, (row) => stays(cellsOf(columns, row)));
      return [{ label: `the store ${node.store}`, columns, opaque: idsReadBy(node.keys), sift }];
    },
  },
  handlesFailedRows: false,
  create: (node, { output, context, name }) =>
    new Dimension(output, context, { ...node, name }, layoutOf(node.input.output)),
};
