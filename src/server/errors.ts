import type { FastifyError, FastifyReply } from 'fastify';
import { QueryError } from '../runtime/queries/errors.js';
import { AsofError } from '../types/errors.js';

/** A refusal with a status of its own. */
export class HttpError extends Error {
  readonly status: number;
  readonly reason: string | undefined;

  constructor(status: number, message: string, reason?: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

export interface Refusal {
  readonly status: number;
  readonly error: string;
  readonly reason?: string;
}

const QUERY_STATUS = { 'bad-query': 400, 'unknown-store': 404, 'not-ready': 503, closed: 503 } as const;

/** Undefined for a bug. */
export function refusalOf(error: unknown): Refusal | undefined {
  if (error instanceof HttpError) return { status: error.status, error: error.message, reason: error.reason };
  if (error instanceof QueryError)
    return { status: QUERY_STATUS[error.problem], error: error.message, reason: error.problem };
  if (error instanceof AsofError) {
    // Asking again cures a lost connection or a state that is being handed over, and never a fault of the question.
    const isMistake = error.code === 'script' || error.code === 'evaluation';
    return { status: isMistake ? 400 : 503, error: error.message, reason: isMistake ? 'bad-query' : 'not-ready' };
  }
  const { statusCode = 500, message = '' } = error as Partial<FastifyError>;
  return statusCode < 500
    ? { status: statusCode, error: message, reason: statusCode === 400 ? 'bad-query' : undefined }
    : undefined;
}

export const FAULT: Refusal = { status: 500, error: 'asof met a fault of its own; its log has the details' };

export function refuse(reply: FastifyReply, { status, ...body }: Refusal): FastifyReply {
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  if (body.reason === 'not-ready') reply.header('retry-after', '1');
  return sendJson(reply.code(status), JSON.stringify(body));
}

/** The text goes out as it is, so that no number passes through a float. */
export function sendJson(reply: FastifyReply, text: string): FastifyReply {
  return reply.type('application/json; charset=utf-8').send(text);
}
