// What passes between a `RunnerThread` and its worker.
import { Closed } from '../../../connectors/kafka/client/errors.js';
import type { Reject } from '../../../runtime/job-options.js';
import { fromPlainError, type PlainError, toPlainError } from '../../../runtime/plain-error.js';
import { QueryError, type QueryProblem } from '../../../runtime/queries/errors.js';
import type { StepStatus } from '../../../runtime/status.js';
import type { ErrorCode } from '../../../types/errors.js';
import { UnknownColumns } from '../exchange-format.js';
import type { RunnerCommands, RunnerState } from '../runner.js';

export type ToWorker =
  | { readonly kind: 'call'; readonly id: number; readonly command: keyof RunnerCommands; readonly args: unknown[] }
  /** The run has been told to stop. */
  | { readonly kind: 'stopping' }
  /** The instance waits for Kafka no longer. */
  | { readonly kind: 'disconnect' };

export type FromWorker =
  | { readonly kind: 'result'; readonly id: number; readonly value: unknown }
  | { readonly kind: 'error'; readonly id: number; readonly error: SentError }
  | {
      readonly kind: 'state';
      readonly state: Omit<RunnerState, 'failure'>;
      readonly failure: { readonly error: SentError; readonly isClean: boolean } | undefined;
      readonly steps: readonly (readonly StepStatus[])[];
    }
  | { readonly kind: 'warning'; readonly message: string }
  | { readonly kind: 'reject'; readonly reject: Reject };

/** An error loses its class on the way to another thread. These are the ones that callers tell apart. */
export type SentError =
  | { readonly kind: 'closed' }
  | { readonly kind: 'query'; readonly problem: QueryProblem; readonly message: string }
  | { readonly kind: 'unknown-columns'; readonly code: ErrorCode; readonly message: string }
  | ({ readonly kind: 'other' } & PlainError);

export function sentError(error: unknown): SentError {
  if (error instanceof Closed) return { kind: 'closed' };
  if (error instanceof QueryError) return { kind: 'query', problem: error.problem, message: error.message };
  if (error instanceof UnknownColumns) return { kind: 'unknown-columns', code: error.code, message: error.message };
  return { kind: 'other', ...toPlainError(error) };
}

export function receivedError(sent: SentError): Error {
  switch (sent.kind) {
    case 'closed':
      return new Closed();
    case 'query':
      return new QueryError(sent.problem, sent.message);
    case 'unknown-columns':
      return new UnknownColumns(sent.code, sent.message);
    case 'other':
      return fromPlainError(sent);
  }
}
