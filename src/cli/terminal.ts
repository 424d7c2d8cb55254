import type { Writable } from 'node:stream';

export type OutputStream = Writable & { readonly isTTY?: boolean; readonly columns?: number };

export interface Terminal {
  readonly stdout: OutputStream;
  readonly stderr: OutputStream;
}

export const ExitCode = { done: 0, failure: 1, mistake: 2, failOn: 3 } as const;

const CONTROL = /[\p{Cc}\u061C\u200E\u200F\u2028-\u202E\u2066-\u2069]/gu;
const SHORT_ESCAPES = new Map(Object.entries({ '\n': '\\n', '\r': '\\r', '\t': '\\t' }));

/** Spells out the characters that could move the cursor, recolour the screen or reorder the line. */
export function harmless(text: string, kept = ''): string {
  return text.replace(CONTROL, (character) =>
    kept.includes(character)
      ? character
      : (SHORT_ESCAPES.get(character) ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`),
  );
}

export function writeLine(stream: Writable, text: string): void {
  stream.write(`${harmless(text.trimEnd(), '\n\t')}\n`);
}
