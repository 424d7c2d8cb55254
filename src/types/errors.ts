import { maskScript } from './secrets.js';

/** The text of a script and the name that messages give it. */
export interface SourceText {
  readonly name: string;
  readonly text: string;
  /** Set if a command wrote it, so that the user has never seen it: messages then do not point into it. */
  readonly isGenerated?: boolean;
}

/** A stretch of a script, by offsets into its text; `end` is exclusive. */
export interface Span {
  readonly source: SourceText;
  readonly start: number;
  readonly end: number;
}

/**
 * - `script`: a mistake in the SQL, an option or a call; nothing has run.
 * - `input`: a row or file that cannot be read.
 * - `evaluation`: an expression has no value for a row, as on overflow.
 * - `output`: a result cannot be written.
 * - `state`: stored state cannot be opened, read or written.
 * - `connection`: a server cannot be reached, or refuses.
 */
export type ErrorCode = 'script' | 'input' | 'evaluation' | 'output' | 'state' | 'connection';

/** A fault that the user can mend. Its message names the place, the cause and the cure. Any other error is a bug. */
export class AsofError extends Error {
  override readonly name: string = 'AsofError';
  readonly code: ErrorCode;

  constructor(code: ErrorCode, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** A mistake in a script or a call. With a span, the message shows the line with a caret under the place. */
export function scriptError(problem: string, span?: Span): AsofError {
  return new AsofError('script', atSpan(problem, span));
}

const EXCERPT_MARGIN = 80;

export function atSpan(problem: string, span: Span | undefined): string {
  if (span === undefined || span.source.isGenerated) return problem;
  const text = maskScript(span.source.text);
  const linesBefore = text.slice(0, span.start).split(/\r\n|\r|\n/);
  const before = Array.from(linesBefore[linesBefore.length - 1]);
  const lead = before.slice(-EXCERPT_MARGIN).join('');
  const [rest] = text.slice(span.start, span.start + EXCERPT_MARGIN).split(/[\r\n]/);
  const carets = '^'.repeat(Math.max(1, Array.from(rest.slice(0, span.end - span.start)).length));
  const place = `${span.source.name}:${linesBefore.length}:${before.length + 1}`;
  return `${place}: ${problem}\n  ${lead}${rest}\n  ${lead.replace(/[^\t]/gu, ' ')}${carets}`;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function assert(condition: unknown, invariant: string): asserts condition {
  if (!condition) throw new Error(`bug in asof: ${invariant}`);
}

export function unreachable(value: never): never {
  throw new Error(`bug in asof: unexpected ${JSON.stringify(value)}`);
}
