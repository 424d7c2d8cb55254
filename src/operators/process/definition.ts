import { assert } from '../../types/errors.js';
import type { OperatorDefinition } from '../definition.js';
import { layoutOf } from '../layout.js';
import type { ProcessNode } from './node.js';
import { Process } from './process.js';

export const PROCESS: OperatorDefinition<ProcessNode> = {
  expressions: ({ keys }) => keys.flat(),
  runsUserCode: () => true,
  distribution: ({ keys }) => ({ keys }),
  handlesFailedRows: false,
  create(node, { output, context, name, joinedStores }) {
    const program = context.env.processors?.[node.program.index];
    assert(program !== undefined, 'a processor is created away from the thread that has its code');
    const inputs = node.inputs.map((input) => layoutOf(input.output));
    return new Process(output, context, name, { ...node, program, joinedStores }, inputs);
  },
};
