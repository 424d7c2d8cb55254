/** Files of JSON Lines that are read in blocks of a few lines, and one that is written. They outlast crashes. */
import { sinkCapabilities } from '../../src/connectors/capabilities.js';
import {
  type BlockDecoder,
  type BlockEvent,
  type Connector,
  POSITION,
  type SourceEvent,
  SPLIT_RANK,
} from '../../src/connectors/connector.js';
import type { DecodeRequest } from '../../src/formats/format.js';
import { textFormatNamed } from '../../src/formats/registry.js';
import { withColumns } from '../../src/types/batch.js';
import { bufferLike, bufferOf } from '../../src/types/bytes.js';
import { columnOf } from '../../src/types/column.js';
import { DOUBLE, type Field } from '../../src/types/data-type.js';
import { Options } from '../../src/types/options.js';
import type { Json } from '../../src/types/value.js';

const JSON_FORMAT = textFormatNamed('json')!;
const format = { name: 'json', settings: JSON_FORMAT.configure(Options.from({})) };
const POISON = '~'.charCodeAt(0);

type Place = { first: number; metadata: string[] };

const decoders = new Map<string, ReturnType<typeof JSON_FORMAT.decoder>>();

export const decodeBlock: BlockDecoder = ({ bytes, request, layout, place }, room) => {
  const key = JSON.stringify(request);
  if (!decoders.has(key)) decoders.set(key, JSON_FORMAT.decoder(request, layout));
  const { batch, ...outcome } = decoders.get(key)!(bufferOf(bytes), room);
  const { first, metadata } = place as Place;
  const valuesOf = (name: string) =>
    Array.from({ length: batch.length }, (_, row) => (name === POSITION ? first + row : 0));
  const added = metadata.map((name) => columnOf(DOUBLE, valuesOf(name)));
  return { ...outcome, batch: withColumns(batch, [...batch.columns, ...added]) };
};

/** `blocks` holds the lines of each block. */
export function simulatedFile(
  table: string,
  fields: readonly Field[],
  blocks: string[][],
  mayCrash: () => void,
): Connector {
  const texts = blocks.map((lines) => Buffer.from(`${lines.join('\n')}\n`));
  return {
    capabilities: { description: table, bounded: true, replayable: true, updating: false, metadata: new Map() },
    async read(reading) {
      const { wanted, metadata, timeZone, bookmarks } = reading;
      const request: DecodeRequest = { format, fields, wanted, timeZone };
      const { layout } = JSON_FORMAT.readHead(Buffer.from('{}\n'), true, request)!;
      if (metadata.some((key) => key !== POSITION && key !== SPLIT_RANK)) throw new Error('unknown metadata');
      let next = (bookmarks.get('blocks') as number | undefined) ?? 0;
      let settled = next;
      const events: SourceEvent[] = [{ kind: 'partitions', names: [table] }];

      function blockAt(index: number, spare: ArrayBufferLike): BlockEvent {
        const { length } = texts[index];
        // Whatever still looks at this memory finds nothing that it could take for rows.
        new Uint8Array(spare).fill(POISON);
        const bytes = new Uint8Array(spare.byteLength >= length ? spare : bufferLike(spare, 2 * length), 0, length);
        bytes.set(texts[index]);
        const first = blocks.slice(0, index).flat().length;
        return {
          kind: 'block',
          partition: table,
          block: { bytes, request, layout: layout as Json, place: { first, metadata: [...metadata] } },
          settle({ badRecords }) {
            if (index !== settled++) throw new Error(`block ${index} of ${table} is settled out of turn`);
            for (const bad of badRecords)
              reading.reject({ ...bad, line: first + bad.line + 1, origin: table, skippable: false });
            bookmarks.set('blocks', settled);
            const lines = [...blocks[index].keys()].filter((line) => !badRecords.some((bad) => bad.line === line));
            let isReleased = false;
            return {
              table,
              origin: table,
              unit: 'line',
              numberAt: (row) => first + lines[row] + 1,
              textAt: (row) => (isReleased ? undefined : blocks[index][lines[row]]),
              release: () => void (isReleased = true),
            };
          },
        };
      }

      return {
        read: () => Promise.reject(new Error('it is read in blocks')),
        async readUndecoded(spare = new ArrayBuffer(0)) {
          mayCrash();
          const event = events.shift() ?? (next < blocks.length ? blockAt(next++, spare) : undefined);
          if (event !== undefined) return event;
          events.push({ kind: 'end' });
          return { kind: 'drained', partition: table, forGood: true };
        },
        extent: () => ({ done: 0, total: texts.reduce((sum, text) => sum + text.length, 0) }),
        close: async () => {},
      };
    },
  };
}

export class SimulatedOutput {
  text = '';

  sink(fields: readonly Field[], mayCrash: () => void): Connector {
    return {
      capabilities: { ...sinkCapabilities('output', false), output: 'revocable' },
      write: async ({ bookmarks, timeZone }) => {
        const request = { format, fields, timeZone };
        const encoder = JSON_FORMAT.encoder(request);
        const write = async (bytes: Uint8Array) => {
          this.text += bufferOf(bytes).toString();
          mayCrash();
        };
        this.text = this.text.slice(0, (bookmarks.get('length') as number | undefined) ?? 0);
        return {
          encoded: { request, write },
          write: (batch) => write(encoder.encode(batch)),
          prepare: async () => {
            mayCrash();
            bookmarks.set('length', this.text.length);
          },
          flush: async () => {},
          finish: async () => {},
          abort: async () => {},
        };
      },
    };
  }
}
