import type { FastifyInstance } from 'fastify';
import type { Served } from '../inspect/queries/listener.js';

/** How long a request waits for a store that is not ready. Most starts and handovers are over by then. */
export const PATIENCE_MS = 1000;

/** What the routes of one server share. */
export interface ServerContext {
  /** Throws `not-ready` until there is something to serve. */
  served(): Served;
  /** Streams and counts that are under way. */
  openScans: number;
  /** Logs a bug. */
  report(error: unknown): void;
}

/** Adds a group of routes. The guard and the error handler cover them: throw a `QueryError` or an `HttpError`. */
export type AddRoutes = (app: FastifyInstance, context: ServerContext) => void;
