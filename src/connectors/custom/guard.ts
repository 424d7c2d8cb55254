import { inspect, isDeepStrictEqual } from 'node:util';
import { CHANGE_KINDS } from '../../types/batch.js';
import { AsofError, type ErrorCode, messageOf } from '../../types/errors.js';
import type { Json, MaybePromise } from '../../types/value.js';
import type { Chunk, SplitReader } from './types.js';

/** Calls a user's connector and checks what it gives, so that every fault names the connector, the table and the cure. */
export class Guard {
  readonly #subject: string;
  readonly #code: ErrorCode;

  constructor(connector: string, table: string, code: ErrorCode) {
    this.#subject = `the connector '${connector}' of table ${table}`;
    this.#code = code;
  }

  /** `problem` goes on from "the connector". */
  fault(problem: string, cause?: unknown): AsofError {
    return new AsofError(this.#code, `${this.#subject} ${problem}`, cause === undefined ? undefined : { cause });
  }

  /** What to report for something that `method` threw. */
  failure(method: string, error: unknown): AsofError {
    return error instanceof AsofError ? error : this.fault(`failed in ${method}: ${messageOf(error)}`, error);
  }

  async call<T>(method: string, act: () => MaybePromise<T>): Promise<T> {
    try {
      return await act();
    } catch (error) {
      throw this.failure(method, error);
    }
  }

  /** Calls `open`, whose result must have these methods. */
  async open<T extends object>(open: () => MaybePromise<T>, methods: readonly (keyof T & string)[]): Promise<T> {
    const opened = await this.call('open', open);
    const missing = methods.find((method) => typeof (opened as T | undefined)?.[method] !== 'function');
    if (missing === undefined) return opened;
    throw this.fault(`gave ${shown(opened)} from open; return an object with the method ${missing}`);
  }

  /** A copy of a value that is to be stored. One that would come back as another is refused. */
  json(what: string, value: unknown): Json {
    try {
      const copy = JSON.parse(JSON.stringify(value)) as Json;
      if (isDeepStrictEqual(copy, structuredClone(value))) return copy;
    } catch {
      // It is refused below.
    }
    throw this.fault(
      `gave the ${what} ${shown(value)}, which is not JSON; make it of strings, finite numbers, arrays and plain objects`,
    );
  }

  async splitsOf(reader: SplitReader): Promise<readonly string[]> {
    const splits: unknown = await this.call('splits', () => (reader.splits ? reader.splits() : ['']));
    const isNames = Array.isArray(splits) && splits.every((name) => typeof name === 'string');
    if (isNames && new Set(splits).size === splits.length) return [...splits];
    throw this.fault(`gave the splits ${shown(splits)}; give an array of strings that all differ`);
  }

  async *chunksOf(
    reader: SplitReader,
    split: string,
    from: Json | undefined,
    changes: boolean,
  ): AsyncGenerator<Chunk<Json>> {
    let last = from;
    try {
      const chunks: unknown = reader.read(split, structuredClone(from));
      if (!(Symbol.asyncIterator in Object(chunks) || Symbol.iterator in Object(chunks))) {
        // An async function may yet reject, which must not end the process.
        Promise.resolve(chunks).catch(() => {});
        throw this.fault('gave no iterable from read; make it a generator that yields { rows, position }');
      }
      for await (const given of chunks as AsyncIterable<Partial<Chunk> | undefined>) {
        const chunk = this.#checked(given, changes);
        if (chunk.rows.length > 0 && isDeepStrictEqual(chunk.position, last)) {
          throw this.fault(`gave rows and stayed at the position ${shown(last)}; give the position after the rows`);
        }
        last = chunk.position;
        yield chunk;
      }
    } catch (error) {
      throw this.failure(split === '' ? 'read' : `read of the split '${split}'`, error);
    }
  }

  #checked(chunk: Partial<Chunk> | undefined, changes: boolean): Chunk<Json> {
    const { rows, kinds, position } = chunk ?? {};
    if (!isArray(rows) || position === undefined)
      throw this.fault(`gave ${shown(chunk)} from read; yield { rows, position }, where rows is an array`);
    if (kinds !== undefined) {
      if (!isArray(kinds) || kinds.length !== rows.length || !kinds.every((kind) => CHANGE_KINDS.includes(kind)))
        throw this.fault(`gave the kinds ${shown(kinds)}; give one of ${CHANGE_KINDS.join(', ')} for each row`);
      if (!changes && kinds.some((kind) => kind !== 'insert'))
        throw this.fault('gave rows that are not inserts; declare it with changes: true');
    }
    return { rows, kinds, position: this.json('position', position) };
  }
}

/** `Array.isArray` would forget the type of a readonly array's items. */
function isArray<T>(value: readonly T[] | undefined): value is readonly T[] {
  return Array.isArray(value);
}

export function shown(value: unknown): string {
  return inspect(value, { breakLength: Infinity, depth: 2, maxArrayLength: 5, maxStringLength: 80 });
}
