/** A stretch of input that rows come from: a partition of a topic, or a block of a file. */
export interface RowSource {
  readonly table: string;
  /** The file, or `topic:partition`. */
  readonly origin: string;
  /** What the numbers of its rows count. */
  readonly unit: 'offset' | 'line';
  /** Set if the log had lost earlier records before it was first read, as compaction does. */
  readonly followsLoss?: boolean;
  /** Turns a position into a number, or NaN. Without it, a position is its own number. */
  numberAt?(position: number): number;
  /** The record as it was written, while that is at hand. */
  textAt?(position: number): string | undefined;
  /** Its rows are kept past the step that read them, and will still be asked for their numbers. */
  keep?(): void;
  /** As `keep`, for the least memory: it works the numbers out at once, and lets go of the text. */
  keepNumbers?(): void;
}

/** Where each row of a batch was read, so that one which fails can be named. */
export interface Provenance {
  readonly sources: readonly (RowSource | undefined)[];
  /** For each row, an index into `sources`. Null if all are of the first. */
  readonly sourceOfRow: Uint32Array | null;
  /** NaN for a row that was not read. Null if each row's position is its index. */
  readonly positions: Float64Array | null;
}

export interface RowPlace {
  readonly source: RowSource;
  readonly position: number;
}

export function provenanceOf(source: RowSource, positions: Float64Array | null = null): Provenance {
  return { sources: [source], sourceOfRow: null, positions };
}

export function placeAt(provenance: Provenance | null, row: number): RowPlace | undefined {
  const source = provenance?.sources[provenance.sourceOfRow?.[row] ?? 0];
  const position = provenance?.positions?.[row] ?? row;
  return source === undefined || Number.isNaN(position) ? undefined : { source, position };
}

export function numberOf(source: RowSource, position: number): number {
  return source.numberAt === undefined || Number.isNaN(position) ? position : source.numberAt(position);
}

/** That of the rows at `rows`, where a negative index is a row that was not read. */
export function gatherProvenance({ sources, sourceOfRow, positions }: Provenance, rows: Int32Array): Provenance {
  const gathered = new Float64Array(rows.length);
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at];
    gathered[at] = row < 0 ? Number.NaN : positions === null ? row : positions[row];
  }
  if (sourceOfRow === null) return { sources, sourceOfRow, positions: gathered };
  const indexes = new Uint32Array(rows.length);
  for (let at = 0; at < rows.length; at++) if (rows[at] >= 0) indexes[at] = sourceOfRow[rows[at]];
  return { sources, sourceOfRow: indexes, positions: gathered };
}
