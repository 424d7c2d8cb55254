import { sinkCapabilities } from '../../src/connectors/capabilities.js';
/** The logs, the sink and the disk around a simulated task. They outlast its crashes. */
import {
  type Connector,
  POSITION,
  type ReadRequest,
  type SinkWriter,
  type SourceEvent,
  type SourceReader,
  SPLIT_RANK,
  type WriteRequest,
} from '../../src/connectors/connector.js';
import type { Backend } from '../../src/state/backends/backend.js';
import { MemoryBackend } from '../../src/state/backends/memory.js';
import { batchFromRows, batchOf, RowKind, rowAt } from '../../src/types/batch.js';
import { DOUBLE, type Field } from '../../src/types/data-type.js';
import { provenanceOf } from '../../src/types/provenance.js';
import type { Value } from '../../src/types/value.js';
import type { Random } from './random.js';

/**
 * Columns by name, as the engine holds them: times in epoch milliseconds, decimals unscaled. `$kind` is a row kind, and
 * `$at` the time of the clock from which the row is in its log. `$followsLoss` says that its log had lost earlier records.
 */
export type Row = Record<string, Value> & { $kind?: keyof typeof RowKind; $at?: number; $followsLoss?: boolean };

export class Crash extends Error {}

const KIND_NAMES = Object.keys(RowKind) as (keyof typeof RowKind)[];

export class World {
  now = 0;
  crashesLeft = 0;
  crashChance = 0;
  readonly random: Random;
  /** What has reached the sink, committed or not. */
  readonly written: Row[] = [];
  readonly #disk = new MemoryBackend();

  constructor(random: Random) {
    this.random = random;
  }

  mayCrash() {
    if (this.crashesLeft === 0 || !this.random.chance(this.crashChance)) return;
    this.crashesLeft--;
    throw new Crash();
  }

  /** It can fail just before a commit or just after. A remote one answers every read with a promise. */
  backend(isRemote: boolean): Backend {
    const disk = this.#disk;
    const answer = <T>(value: T) => (isRemote ? Promise.resolve(value) : value);
    return {
      get: (map, key) => answer(disk.get(map, key)),
      page: (map, request) => answer(disk.page(map, request)),
      apply: (changes) => {
        this.mayCrash();
        disk.apply(changes);
        this.mayCrash();
      },
      close() {},
    };
  }

  source(
    base: Connector,
    fields: readonly Field[],
    partitions: readonly (readonly Row[])[],
    endless: boolean,
  ): Connector {
    const { updating, capturesChanges, metadata } = base.capabilities;
    return {
      capabilities: {
        description: 'a simulated log',
        bounded: !endless,
        replayable: true,
        updating: updating || partitions.some((rows) => rows.some((row) => row.$kind !== undefined)),
        capturesChanges,
        metadata,
      },
      read: async (request) => this.#reader(request, base, fields, partitions, endless),
    };
  }

  sink(fields: readonly Field[], updating: boolean) {
    const types = fields.map(({ type }) => type);
    const write = async ({ bookmarks }: WriteRequest): Promise<SinkWriter> => {
      this.written.length = (bookmarks.get('length') as number | undefined) ?? 0;
      return {
        write: async (batch) => {
          for (let index = 0; index < batch.length; index++) {
            const row: Row = Object.fromEntries(
              rowAt(batch, types, index).map((value, at) => [fields[at].name, value]),
            );
            if (batch.kinds?.[index]) row.$kind = KIND_NAMES[batch.kinds[index]];
            this.written.push(row);
          }
          this.mayCrash();
        },
        prepare: async () => {
          this.mayCrash();
          bookmarks.set('length', this.written.length);
        },
        flush: async () => {},
        finish: async () => this.mayCrash(),
        abort: async () => {},
      };
    };
    return { capabilities: sinkCapabilities('a simulated sink', updating), write };
  }

  /** Hands out any partition's next rows, in batches of any size, and stalls at random. */
  #reader(
    request: ReadRequest,
    base: Connector,
    fields: readonly Field[],
    partitions: readonly (readonly Row[])[],
    endless: boolean,
  ): SourceReader {
    const { random } = this;
    const { bookmarks, wanted, metadata } = request;
    const types = [
      ...wanted.map((index) => fields[index].type),
      ...metadata.map((key) => base.capabilities.metadata.get(key) ?? DOUBLE),
    ];
    const names = partitions.map((_, index) => String(index));
    const positionOf = (name: string) => (bookmarks.get(name) as number | undefined) ?? 0;
    const unread = (name: string) => {
      const rest = partitions[Number(name)].slice(positionOf(name));
      const firstAbsent = rest.findIndex((row) => (row.$at ?? -Infinity) > this.now);
      return firstAbsent < 0 ? rest : rest.slice(0, firstAbsent);
    };
    const sizeMax = random.pick([1, 3, 10, 1000]);
    const stallChance = random.pick([0, 0.3, 0.8]);
    const undrained = new Set(names);
    const queued: SourceEvent[] = [{ kind: 'partitions', names }];

    const next = (): SourceEvent => {
      if (random.chance(stallChance)) return { kind: 'quiet' };
      const isOver = (name: string) =>
        endless ? unread(name).length === 0 : positionOf(name) === partitions[Number(name)].length;
      const drained = [...undrained].find(isOver);
      if (drained !== undefined) {
        undrained.delete(drained);
        return { kind: 'drained', partition: drained, forGood: !endless };
      }
      const ready = names.filter((name) => unread(name).length > 0);
      if (ready.length === 0) {
        if (!endless) return undrained.size === 0 ? { kind: 'end' } : { kind: 'quiet' };
        queued.push({ kind: 'quiet' });
        return { kind: 'caught-up', at: request.now() };
      }
      const grown = ready.filter((name) => !undrained.has(name));
      for (const name of grown) undrained.add(name);
      if (grown.length > 0) return { kind: 'partitions', names: grown };
      const partition = random.pick(ready);
      const from = positionOf(partition);
      const rows = unread(partition).slice(0, 1 + random.below(sizeMax));
      bookmarks.set(partition, from + rows.length);
      const metadataOf = (key: string, row: Row, index: number) =>
        key === SPLIT_RANK ? Number(partition) : key === POSITION ? from + index : (row[key] ?? null);
      const { columns } = batchFromRows(
        types,
        rows.map((row, index) => [
          ...wanted.map((at) => row[fields[at].name] ?? null),
          ...metadata.map((key) => metadataOf(key, row, index)),
        ]),
      );
      const kinds = rows.some((row) => row.$kind)
        ? Uint8Array.from(rows, (row) => RowKind[row.$kind ?? 'insert'])
        : null;
      const lossy = { table: '', origin: partition, unit: 'offset', followsLoss: true } as const;
      const provenance = rows.some((row) => row.$followsLoss) ? provenanceOf(lossy) : null;
      return { kind: 'rows', partition, batch: batchOf(rows.length, columns, kinds, null, provenance) };
    };

    return {
      read: async () => {
        this.mayCrash();
        return queued.shift() ?? next();
      },
      extent: () => ({ done: 0 }),
      close: async () => {},
    };
  }
}
