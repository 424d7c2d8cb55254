import { sinkCapabilities } from '../connectors/capabilities.js';
import type { Connector, SinkWriter, WriteRequest } from '../connectors/connector.js';
import { streamSink } from '../connectors/registry.js';
import type { Field } from '../types/data-type.js';
import { Options } from '../types/options.js';
import type { OutputStream } from './terminal.js';

export const OUTPUT_FORMATS = ['table', 'json', 'csv'] as const;

export type OutputFormat = (typeof OUTPUT_FORMATS)[number];

/** Where the printed result goes. `beforeRows` is called ahead of each write, to clear the screen of other things. */
export function printer(
  stdout: OutputStream,
  format: OutputFormat,
  beforeRows: () => void,
  numbersAsStrings = false,
): (name: string, fields: readonly Field[]) => Connector {
  async function open(fields: readonly Field[], request: WriteRequest): Promise<SinkWriter> {
    if (format === 'table') return new (await import('./table-writer.js')).TableWriter(stdout, fields);
    return streamSink(stdout, format, fields, {
      timeZone: request.timeZone,
      options: Options.from(numbersAsStrings && format === 'json' ? { 'encode.numbers-as-strings': 'true' } : {}),
      count: (name, amount) => request.count(name, amount),
    });
  }
  return (_, fields) => ({
    capabilities: sinkCapabilities(`standard output (${format})`, false),
    write: async (request) => {
      const writer = await open(fields, request);
      return stdout.isTTY ? announced(writer, beforeRows) : writer;
    },
  });
}

function announced(writer: SinkWriter, beforeRows: () => void): SinkWriter {
  return {
    write: (batch) => {
      beforeRows();
      return writer.write(batch);
    },
    flush: () => writer.flush(),
    prepare: () => writer.prepare(),
    finish: () => {
      beforeRows();
      return writer.finish();
    },
    abort: () => writer.abort(),
  };
}
