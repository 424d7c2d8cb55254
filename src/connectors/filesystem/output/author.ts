import { type Field, formatType } from '../../../types/data-type.js';
import type { Identity, OutputRequest, WriteOrigin } from '../../output-request.js';
import { relative } from '../file-system/paths.js';
import { realPathOf } from '../location.js';
import type { FileTable } from '../table.js';
import { hashOf, type Target } from './target.js';

export type WriteMode = 'replace' | 'overwrite' | 'append';

/** What the files of a folder must agree on. */
export interface Layout {
  readonly format: string;
  readonly fields: readonly Field[];
}

/**
 * Who wrote a file, as its record tells. Whatever may hold the value of a variable is a hash. Paths start at the output,
 * so that a project can be moved as a whole.
 */
export interface Author {
  readonly job: string;
  readonly script?: string;
  /** Absent if no later run can be told to be the same call. */
  readonly call?: string;
  readonly mode: WriteMode;
  readonly state?: AuthorState;
  /** Absent for a file from before there were records, if its columns cannot be told. */
  readonly layout?: Layout;
}

export interface AuthorState {
  readonly id: string;
  readonly sink: string;
  readonly dir?: string;
  /** Stands for the name under which the state keeps this output's ledger. */
  readonly ledger: string;
}

export function writeModeOf({ appends }: FileTable, { overwrites }: OutputRequest): WriteMode {
  return overwrites ? 'overwrite' : appends ? 'append' : 'replace';
}

export function authorOf(
  target: Target,
  { job, call, script }: WriteOrigin,
  { state }: OutputRequest,
  { mode, layout, ledger }: Pick<Author, 'mode' | 'layout'> & { readonly ledger: string | undefined },
): Author {
  const fromOutput = (path: string): string => relative(target.path, realPathOf(path));
  const hashed = ({ text, paths }: Identity): string => hashOf(text, paths.map(fromOutput));
  return {
    job: hashed(job),
    script: script && fromOutput(script),
    call: call && hashed(call),
    mode,
    state:
      state && ledger !== undefined
        ? { id: state.id, sink: state.sink, dir: state.dir ? fromOutput(state.dir) : undefined, ledger }
        : undefined,
    layout,
  };
}

export function sameLayout(a: Layout, b: Layout): boolean {
  const textOf = ({ format, fields }: Layout): string =>
    JSON.stringify([format, fields.map(({ name, type }) => [name, formatType(type)])]);
  return a === b || textOf(a) === textOf(b);
}

/** Whether both are the same sink of the same state. */
export function sharesState(a: Pick<AuthorState, 'id' | 'sink'> | undefined, b: typeof a): boolean {
  return a !== undefined && a.id === b?.id && a.sink === b.sink;
}
