import type { Bookmarks, SourceEvent, SourceReader } from '../connectors/connector.js';
import type { SourceChange } from '../connectors/past.js';
import { evaluateConstant } from '../expr/compile.js';
import type { Environment } from '../expr/expression.js';
import { formatExpression } from '../expr/print.js';
import { checksum } from '../formats/binary/checksum.js';
import type { ValuesNode } from '../operators/values/node.js';
import { batchFromRows } from '../types/batch.js';

const HANDED_OUT = 'rows';
/** For each column by its name, a checksum of those rows as the script spells them. */
const SPELLING = 'spelling';

/** The rows of a `VALUES` list, once. */
export function valuesReader({ rows, output }: ValuesNode, env: Environment, bookmarks: Bookmarks): SourceReader {
  const handedOut = (): number => (bookmarks.get(HANDED_OUT) as number | undefined) ?? 0;
  const spellingOf = (column: number, count: number): number =>
    checksum(Buffer.from(JSON.stringify(rows.slice(0, count).map((row) => formatExpression(row[column])))));

  function changes(): SourceChange[] {
    const earlier = new Map(bookmarks.get(SPELLING) as [string, number][] | undefined);
    const isEdited = output.some(
      ({ name }, column) => earlier.has(name) && earlier.get(name) !== spellingOf(column, handedOut()),
    );
    if (!isEdited) return [];
    return [
      {
        kind: 'rewritten',
        description: 'a VALUES list was edited',
        spares: (then) => then.get(HANDED_OUT) === undefined,
      },
    ];
  }

  function next(): SourceEvent {
    const from = handedOut();
    if (from >= rows.length) return { kind: 'end' };
    const values = rows.slice(from).map((row) => row.map((expr) => evaluateConstant(expr, env)));
    bookmarks.set(HANDED_OUT, rows.length);
    if (bookmarks.durable)
      bookmarks.set(
        SPELLING,
        output.map(({ name }, column) => [name, spellingOf(column, rows.length)]),
      );
    const types = output.map(({ type }) => type);
    return { kind: 'rows', partition: '', batch: batchFromRows(types, values) };
  }
  return {
    past: { changes: changes(), missingSince: () => [] },
    read: async () => next(),
    extent: () => ({ done: 0, total: 0 }),
    close: () => Promise.resolve(),
  };
}
