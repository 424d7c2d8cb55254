import type { Chunk, ConnectorFactory, CustomConnector, SplitReader, TwoPhaseWriter } from '../../../src/index.js';

export type Row = Record<string, unknown>;

/** An outside system in memory: logs to read, and a table with transactions. */
export class Store {
  readonly logs = new Map<string, Row[]>();
  readonly visible: Row[] = [];
  /** By transaction, whose name begins with its writer's id. */
  readonly staged = new Map<string, Row[]>();
  #transactions = 0;

  add(split: string, ...rows: Row[]): void {
    this.logs.set(split, [...(this.logs.get(split) ?? []), ...rows]);
  }

  /** Gives a chunk for each row. A row's `$kind` is its kind. */
  *read(split: string, done = 0): Generator<Chunk<number>> {
    for (const [index, { $kind, ...row }] of (this.logs.get(split) ?? []).slice(done).entries())
      yield { rows: [row], kinds: $kind === undefined ? undefined : [$kind as 'delete'], position: done + index + 1 };
  }

  reader(): SplitReader<number> {
    return { splits: () => [...this.logs.keys()], read: (split, done) => this.read(split, done) };
  }

  writer(id: string): TwoPhaseWriter<string> {
    const written: Row[] = [];
    return {
      write: (rows) => void written.push(...rows),
      prepare: () => {
        const transaction = `${id}/${++this.#transactions}`;
        this.staged.set(transaction, written.splice(0));
        return transaction;
      },
      commit: (transaction) => {
        this.visible.push(...(this.staged.get(transaction) ?? []));
        this.staged.delete(transaction);
      },
      rollback: () => {
        written.length = 0;
        for (const transaction of this.staged.keys()) if (transaction.startsWith(id)) this.staged.delete(transaction);
      },
    };
  }

  connector(overrides: Partial<CustomConnector> = {}): ConnectorFactory {
    return ({ name, options }) => ({
      location: options.text('at') ?? name,
      source: { bounded: true, open: () => this.reader() },
      sink: { twoPhase: true, open: ({ id }) => this.writer(id) },
      ...overrides,
    });
  }
}
