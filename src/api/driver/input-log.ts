import {
  type Connector,
  POSITION,
  type ReadRequest,
  type SourceEvent,
  type SourceReader,
  SPLIT_RANK,
} from '../../connectors/connector.js';
import type { PlainRow } from '../../formats/objects.js';
import type { Catalog } from '../../plan/catalog.js';
import { type Batch, batchFromRows, batchOf, type ChangeKind, RowKind } from '../../types/batch.js';
import { DOUBLE, type Field } from '../../types/data-type.js';
import type { Value } from '../../types/value.js';
import { valuesOfRows } from '../plain-rows.js';

export type DeclaredTable = ReturnType<Catalog['table']>;

/** Rows that were piped in one call. They stay objects, so that an edited pipeline can read them with other columns. */
export interface Entry {
  readonly rows: readonly PlainRow[];
  readonly kind: ChangeKind;
  readonly partition: number;
}

/** All that a test has put into a table. It outlasts restarts, as a topic or a file does. */
export class InputLog {
  readonly entries: Entry[] = [];
  readonly partitions: string[];
  hasEnded = false;

  constructor(partitionCount: number) {
    this.partitions = Array.from({ length: partitionCount }, (_, partition) => String(partition));
  }

  /** Stands in for the table's connector, and looks like it to the plan. */
  connectorFor(table: DeclaredTable): Connector {
    const read = async (request: ReadRequest): Promise<SourceReader> => {
      const events = this.#events(table, request);
      return { read: async () => events.next().value, extent: () => ({ done: 0 }), close: async () => {} };
    };
    const { description, bounded, replayable, updating, metadata } = table.connector.capabilities;
    return { capabilities: { description, bounded, replayable, updating, metadata }, read };
  }

  *#events(table: DeclaredTable, request: ReadRequest): Generator<SourceEvent, never> {
    const { bookmarks } = request;
    const next = (): number => (bookmarks.get('entries') as number | undefined) ?? 0;
    let position = this.entries.slice(0, next()).reduce((sum, { rows }) => sum + rows.length, 0);
    for (let undrained = this.partitions; ; undrained = []) {
      const unread = this.entries.slice(next());
      const names = [...new Set([...undrained, ...unread.map(({ partition }) => String(partition))])];
      if (names.length > 0) yield { kind: 'partitions', names };
      for (const entry of unread) {
        const batch = batchOfEntry(table, entry, position, request);
        position += batch.length;
        bookmarks.set('entries', next() + 1);
        yield { kind: 'rows', partition: String(entry.partition), batch };
      }
      for (const partition of names) yield { kind: 'drained', partition, forGood: false };
      if (next() < this.entries.length) continue;
      while (this.hasEnded) yield { kind: 'end' };
      yield { kind: 'caught-up', at: request.now() };
      yield { kind: 'quiet' };
    }
  }
}

/** The physical columns, and then the `METADATA` ones as their connector gives them. */
function givenFieldsOf({ fields, columns, connector }: DeclaredTable): (Field & { readonly key?: string })[] {
  const metadata = columns.filter((column) => column.kind === 'metadata');
  return [
    ...fields,
    ...metadata.map(({ name, key, type }) => ({ name, key, type: connector.capabilities.metadata.get(key) ?? type })),
  ];
}

/** Throws if a row does not fit. A delete needs only its key. */
export function valuesOfEntry(table: DeclaredTable, { rows, kind }: Entry, timeZone: string): Value[][] {
  const fields = givenFieldsOf(table).map((field) =>
    kind === 'delete' ? { ...field, notNull: table.primaryKey.includes(field.name) } : field,
  );
  return [...valuesOfRows(table.name, fields, rows, timeZone)];
}

function batchOfEntry(table: DeclaredTable, entry: Entry, position: number, request: ReadRequest): Batch {
  const { wanted, metadata, timeZone } = request;
  const fields = givenFieldsOf(table);
  const metadataAt = metadata.map((key) => fields.findIndex((field) => field.key === key));
  const types = [...wanted, ...metadataAt].map((index) => fields[index]?.type ?? DOUBLE);
  const rows = valuesOfEntry(table, entry, timeZone).map((values, row) => [
    ...wanted.map((index) => values[index]),
    ...metadata.map((key, at) =>
      key === POSITION ? position + row : key === SPLIT_RANK ? entry.partition : (values[metadataAt[at]] ?? null),
    ),
  ]);
  const { length, columns } = batchFromRows(types, rows);
  return batchOf(length, columns, entry.kind === 'insert' ? null : new Uint8Array(length).fill(RowKind[entry.kind]));
}
