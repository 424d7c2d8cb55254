import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { StoreInfo } from '../../../inspect/queries/forms.js';
import { type Data, Digits, memberOf, textOf } from '../data.js';
import { count } from '../words.js';

const SHOWN_MAX = 300;
/** What would look like another value without its quotes. */
const MISLEADING = /^$|^\s|\s$|^null$|[\p{Cc}\p{Cf}]/iu;

export function spell(data: Data): string {
  if (data === null) return 'NULL';
  if (typeof data !== 'string' || !MISLEADING.test(data)) return textOf(data);
  return JSON.stringify(data).replace(/[\p{Cc}\p{Cf}]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}

export function Value({ data }: { data: Data }): JSX.Element {
  const [isWhole, setWhole] = useState(false);
  const text = spell(data);
  const isCut = text.length > SHOWN_MAX && !isWhole;
  const kind = data === null ? 'null' : data instanceof Digits ? 'number' : text.length > 32 ? 'long' : '';
  return (
    <>
      <bdi class={`data ${kind}`}>{isCut ? text.slice(0, SHOWN_MAX) : text}</bdi>
      {isCut && (
        <button type="button" class="more" onClick={() => setWhole(true)}>
          … all {count(text.length)} characters
        </button>
      )}
    </>
  );
}

export interface ValueColumn {
  readonly name: string;
  readonly type?: string;
  readonly class?: string;
  readonly read: (value: Data) => Data;
}

const NUMERIC = /^(TINYINT|SMALLINT|INT|BIGINT|DECIMAL|FLOAT|DOUBLE|number|bigint)\b/;

/** The columns of a store's values, without those that repeat its key. */
export function valueColumnsOf({ columns, key, value }: StoreInfo): ValueColumn[] {
  const classOf = (type = ''): string | undefined => (NUMERIC.test(type) ? 'right' : undefined);
  if (columns === undefined) return [{ name: 'value', type: value, class: classOf(value), read: (data) => data }];
  return columns
    .filter(({ name }) => !key.some((part) => part.name === name))
    .map(({ name, type }) => ({ name, type, class: classOf(type), read: (row) => memberOf(row, name) }));
}

export function ValueHeads({ columns }: { columns: readonly ValueColumn[] }): JSX.Element {
  return (
    <>
      {columns.map((column) => (
        <th key={column.name} scope="col" class={column.class} title={column.type}>
          {column.name}
        </th>
      ))}
    </>
  );
}

export function ValueCells({ columns, value }: { columns: readonly ValueColumn[]; value: Data }): JSX.Element {
  return (
    <>
      {columns.map((column) => (
        <td key={column.name} class={column.class}>
          <Value data={column.read(value)} />
        </td>
      ))}
    </>
  );
}

export function keyHintOf({ key }: StoreInfo): string {
  const parts = key.map(({ name, type }) => name ?? type);
  return parts.length === 1 ? parts[0] : `[${parts.join(', ')}]`;
}
