import { counted, formatCount } from '../runtime/words.js';

const PARTITIONS_NAMED_MAX = 5;

/** The earlier output that a run has replaced, for its summary. */
export class Replaced {
  readonly #tables = new Map<string, { files: number; partitions: string[] }>();

  add(table: string, files: number, partitions: readonly string[]): void {
    const earlier = this.#tables.get(table) ?? { files: 0, partitions: [] };
    this.#tables.set(table, { files: earlier.files + files, partitions: earlier.partitions.concat(partitions) });
  }

  lines(): string[] {
    return Array.from(this.#tables, ([table, { files, partitions }]) => {
      const named = partitions.slice(0, PARTITIONS_NAMED_MAX);
      const rest = partitions.length > named.length ? ` and ${formatCount(partitions.length - named.length)} more` : '';
      return `replaced ${counted(files, 'file')} of ${table}${named.length > 0 ? `, in ${named.join(', ')}${rest}` : ''}`;
    });
  }
}
