import type { StoreInfo } from '../../inspect/queries/forms.js';
import type { Listener, ListenOptions, ServerOptions } from '../../inspect/queries/listener.js';
import { patiently, type Queries } from '../../inspect/queries/queries.js';
import { scriptError } from '../../types/errors.js';
import type { AnyRow } from '../schema.js';
import { StoreView } from './store-view.js';
import type { AnyStoreView, KeyValueView, SessionView, SqlTime, VersionedView, WindowView } from './views.js';

export type { ListenOptions };

/** @internal */
export const LISTEN_OPTIONS = ['listen', 'token', 'advertise'] as const;

/** The whole state of an application, to read. */
export class StateView {
  /** Where it serves REST, if it was asked to listen. */
  readonly url: string | undefined;
  readonly #queries: Queries;
  readonly #listener: Listener | undefined;

  /** @internal */
  constructor(queries: Queries, listener: Listener | undefined) {
    this.url = listener?.url;
    this.#queries = queries;
    this.#listener = listener;
  }

  /**
   * A view of one store over all partitions. With its kind it has that kind's types, and each query checks it. A
   * query that has no answer fails with a `QueryError`.
   */
  store<K = unknown, V = unknown>(name: string, kind: 'keyValue'): KeyValueView<K, V>;
  store<K = unknown, V = unknown>(name: string, kind: 'versioned'): VersionedView<K, V>;
  store<K = unknown, Row = AnyRow, T = SqlTime>(name: string, kind: 'table'): VersionedView<K, Row, T>;
  store<K = unknown, V = unknown, T = number | string>(name: string, kind: 'window'): WindowView<K, V, T>;
  store<K = unknown, V = unknown, T = number | string>(name: string, kind: 'session'): SessionView<K, V, T>;
  store<K = unknown, V = unknown>(name: string): AnyStoreView<K, V>;
  store(name: string, kind?: StoreInfo['kind']): unknown {
    return new StoreView(this.#queries, name, kind);
  }

  stores(): Promise<StoreInfo[]> {
    return this.#queries.list();
  }

  /** Resolves once every store can be read. */
  ready({ signal }: { readonly signal?: AbortSignal } = {}): Promise<void> {
    return patiently(() => this.#queries.checkReady(), Infinity, signal);
  }

  /** Stops listening, and lets go of the state. */
  async close(): Promise<void> {
    await this.#listener?.close();
    await this.#queries.source.close();
  }
}

/** @internal */
export async function listenIfAsked(options: ServerOptions): Promise<Listener | undefined> {
  if (options.listen === undefined) {
    if (options.advertise !== undefined) throw scriptError('`advertise` needs `listen`; add it, or leave both out');
    return undefined;
  }
  const { startServer } = await import('../../server/server.js');
  return startServer(options);
}
