import { AsofError, type ErrorCode, messageOf } from '../types/errors.js';

/** An error on its way to another thread, where it would lose its class. No `code` means a bug. */
export interface PlainError {
  readonly code?: ErrorCode;
  readonly message: string;
  readonly stack?: string;
}

export function toPlainError(error: unknown): PlainError {
  if (error instanceof AsofError) return { code: error.code, message: error.message };
  return { message: messageOf(error), stack: error instanceof Error ? error.stack : undefined };
}

export function fromPlainError({ code, message, stack }: PlainError): Error {
  return code === undefined ? Object.assign(new Error(message), { stack }) : new AsofError(code, message);
}
