import { AsofError } from '../../types/errors.js';

/**
 * - `bad-query`: a key, time or option does not fit the store.
 * - `unknown-store`: the application has no such store.
 * - `not-ready`: the store is restoring, is still being read, or its owner is out of reach. Ask again.
 * - `closed`: the run has failed, or its state has been closed.
 */
export type QueryProblem = 'bad-query' | 'unknown-store' | 'not-ready' | 'closed';

/** Why a query has no answer. A key that is absent is an answer. */
export class QueryError extends AsofError {
  override readonly name: string = 'QueryError';
  readonly problem: QueryProblem;

  constructor(problem: QueryProblem, message: string, options?: ErrorOptions) {
    super(problem === 'bad-query' || problem === 'unknown-store' ? 'script' : 'state', message, options);
    this.problem = problem;
  }
}

export function badQuery(message: string): QueryError {
  return new QueryError('bad-query', message);
}

export function notReady(message: string): QueryError {
  return new QueryError('not-ready', `${message}; ask again shortly`);
}

export function isNotReady(error: unknown): error is QueryError {
  return error instanceof QueryError && error.problem === 'not-ready';
}
