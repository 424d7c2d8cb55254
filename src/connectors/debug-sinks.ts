import type { Encoder } from '../formats/format.js';
import { rowAt } from '../types/batch.js';
import type { DataType } from '../types/data-type.js';
import type { Value } from '../types/value.js';
import { formatScalar } from '../types/value-text.js';
import { sinkCapabilities } from './capabilities.js';
import { type Connector, type TableDeclaration, unbufferedWriter } from './connector.js';
import { recipeOf } from './recipe.js';
import { StreamSink } from './stream-sink.js';

/** Flink's `blackhole`: takes rows and keeps none. */
export function blackholeConnector(declaration: TableDeclaration): Connector {
  return {
    capabilities: { ...sinkCapabilities('blackhole', true), output: 'revocable', identity: { place: 'blackhole' } },
    recipe: recipeOf(declaration),
    write: async () => unbufferedWriter(() => {}),
  };
}

/** By row kind. */
const KIND_MARKS = ['+I', '-U', '+U', '-D'];

/** Flink's `print`: a line such as `+I[1, ada]` for each row. */
export function printConnector(declaration: TableDeclaration): Connector {
  const { options, fields } = declaration;
  const identifier = options.text('print-identifier');
  const toStandardError = options.flag('standard-error');
  const prefix = identifier === undefined ? '' : `${identifier}> `;
  const types = fields.map(({ type }) => type);
  const encoder: Encoder = {
    head: Buffer.alloc(0),
    encode(batch) {
      const lines = Array.from({ length: batch.length }, (_, row) => {
        const values = printed(rowAt(batch, types, row), { kind: 'row', fields });
        return `${prefix}${KIND_MARKS[batch.kinds?.[row] ?? 0]}${values}\n`;
      });
      return Buffer.from(lines.join(''));
    },
  };
  return {
    capabilities: sinkCapabilities('print', true),
    recipe: recipeOf(declaration),
    write: async () => new StreamSink({ stream: toStandardError ? process.stderr : process.stdout, encoder }),
  };
}

function printed(value: Value, type: DataType): string {
  if (value === null) return 'null';
  const items = value as readonly Value[];
  if (type.kind === 'row') return `[${items.map((item, index) => printed(item, type.fields[index].type)).join(', ')}]`;
  if (type.kind === 'array') return `[${items.map((item) => printed(item, type.element)).join(', ')}]`;
  if (type.kind !== 'map') return formatScalar(value, type);
  const entries = value as readonly (readonly Value[])[];
  return `{${entries.map(([key, item]) => `${printed(key, type.key)}=${printed(item, type.value)}`).join(', ')}}`;
}
