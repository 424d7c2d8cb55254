import { inspect, isDeepStrictEqual } from 'node:util';
import { CHANGE_KINDS } from '../../types/batch.js';
import { AsofError, type ErrorCode } from '../../types/errors.js';
import { HIDDEN, maybeSecretName, passwordsIn, withoutPasswords } from '../../types/secrets.js';
import type { Json, MaybePromise } from '../../types/value.js';
import type { TableDeclaration } from '../connector.js';
import type {
  Chunk,
  RowWriter,
  Sink,
  SinkRequest,
  Source,
  SourceRequest,
  SplitReader,
  TwoPhaseSink,
  TwoPhaseWriter,
} from './types.js';

/** Hiding a shorter text would only garble a message. */
const SECRET_LENGTH_MIN = 4;

/** Calls a user's connector and checks what it gives, so that each fault names its place and its cure, and no secret. */
export class Guard {
  readonly #subject: string;
  readonly #code: ErrorCode;
  /** The longest first, as one may hold another. */
  readonly #secrets: readonly string[];

  constructor(connector: string, { name, options }: Pick<TableDeclaration, 'name' | 'options'>, code: ErrorCode) {
    this.#subject = `the connector '${connector}' of table ${name}`;
    this.#code = code;
    this.#secrets = options
      .namedValues()
      .flatMap(([key, value]) => (maybeSecretName(key) ? value : passwordsIn(value)))
      .filter((secret) => secret.length >= SECRET_LENGTH_MIN)
      .sort((a, b) => b.length - a.length);
  }

  /** `problem` goes on from "the connector". */
  fault(problem: string, cause?: unknown): AsofError {
    const told = this.#secrets.reduce((text, secret) => text.replaceAll(secret, HIDDEN), withoutPasswords(problem));
    return new AsofError(this.#code, `${this.#subject} ${told}`, cause === undefined ? undefined : { cause });
  }

  /** What to report for something that `method` threw. */
  failure(method: string, error: unknown): AsofError {
    return error instanceof AsofError ? error : this.fault(`failed in ${method}: ${reasonOf(error)}`, error);
  }

  async call<T>(method: string, act: () => MaybePromise<T>): Promise<T> {
    try {
      return await act();
    } catch (error) {
      throw this.failure(method, error);
    }
  }

  /** For a method whose result does not matter. */
  async run(method: string, act: () => unknown): Promise<void> {
    await this.call(method, act);
  }

  async openReader(source: Source, request: SourceRequest): Promise<SplitReader> {
    return this.#opened(source, await this.call('open', () => source.open(request)), ['read'], 'splits');
  }

  async openWriter(sink: Sink, request: SinkRequest): Promise<RowWriter> {
    const writer = this.#opened(sink, await this.call('open', () => sink.open(request)), ['write'], 'flush');
    if (sink.twoPhase === undefined && hasMethod(writer, 'prepare') && hasMethod(writer, 'commit'))
      throw this.fault('has prepare and commit, which would never be called; declare its sink with twoPhase: true');
    return writer;
  }

  async openTwoPhaseWriter(sink: TwoPhaseSink, request: SinkRequest): Promise<TwoPhaseWriter> {
    const writer = await this.call('open', () => sink.open(request));
    return this.#opened(sink, writer, ['write', 'prepare', 'commit', 'rollback']);
  }

  /** Checks what `opener.open` gave. An `optional` method that was put on `opener` would lose rows in silence. */
  #opened<T>(opener: object, opened: T, methods: readonly string[], optional?: string): T {
    const missing = methods.find((method) => !hasMethod(opened, method));
    if (missing !== undefined)
      throw this.fault(`gave ${outline(opened)} from open; return an object with the method ${missing}`);
    if (optional !== undefined && hasMethod(opener, optional) && !hasMethod(opened, optional))
      throw this.fault(`has ${optional} beside open, where it is never called; put it in what open returns`);
    return opened;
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
      for await (const given of this.#yielded(chunks as AsyncIterable<Partial<Chunk> | undefined>)) {
        const chunk = this.#checked(given, changes);
        if (chunk.rows.length > 0 && isDeepStrictEqual(chunk.position, last))
          throw this.fault(`gave rows and stayed at the position ${shown(last)}; give the position after the rows`);
        if (chunk.rows.length > 0 && isDeepStrictEqual(chunk.position, from))
          throw this.fault(`gave the rows up to the position ${shown(from)} again; start read after its position`);
        last = chunk.position;
        yield chunk;
      }
    } catch (error) {
      throw this.failure(split === '' ? 'read' : `read of the split '${split}'`, error);
    }
  }

  /** A loop would drop a chunk that the generator returns. */
  async *#yielded<T>(chunks: AsyncIterable<T>): AsyncGenerator<T> {
    const returned: unknown = yield* chunks;
    if ('rows' in Object(returned)) throw this.fault('returned rows from read; yield them');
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
    // Other splits are read before these rows are handed out, and may fill the same arrays again.
    return { rows: [...rows], kinds: kinds && [...kinds], position: this.json('position', position) };
  }
}

/** `Array.isArray` would forget the type of a readonly array's items. */
function isArray<T>(value: readonly T[] | undefined): value is readonly T[] {
  return Array.isArray(value);
}

function hasMethod(holder: unknown, name: string): boolean {
  return typeof Reflect.get(Object(holder), name) === 'function';
}

/** Clients often put the reason in a `cause`, as `fetch` does, or in a list, as Node does for a host's addresses. */
function reasonOf(error: unknown, depth = 3): string {
  if (typeof error !== 'object' || error === null) return String(error);
  const { message, cause, errors } = error as Partial<AggregateError>;
  const inner: unknown = cause ?? errors?.[0];
  const own = typeof message === 'string' ? message : '';
  const reason = inner === undefined || depth === 0 ? '' : reasonOf(inner, depth - 1);
  if (own === '') return reason || (error instanceof Error ? error.name : shown(error));
  return own.includes(reason) ? own : `${own}: ${reason}`;
}

/** Shows no member's value, as a client may hold its credentials. */
export function outline(value: unknown): string {
  if (typeof value !== 'object' || value === null) return shown(value);
  const names = Object.keys(value);
  return names.length === 0 ? 'an empty object' : `an object with ${names.slice(0, 5).join(', ')}`;
}

export function shown(value: unknown): string {
  return inspect(value, { breakLength: Infinity, depth: 2, maxArrayLength: 5, maxStringLength: 80 });
}
