import type { SecureContextOptions } from 'node:tls';
import type { Agent } from 'undici';

export interface HttpOptions {
  /** How long the server may be silent. */
  readonly timeoutMs: number;
  readonly tls?: SecureContextOptions;
  /** A longer answer fails the request. */
  readonly answerBytesMax?: number;
  /** Keeps up to this many connections open to each server, until `close`. Without it each request has its own. */
  readonly connections?: number;
}

export interface HttpRequest {
  /** Those that are undefined are left out. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  /** Makes it a POST; without it the request is a GET. */
  readonly body?: string;
  /** A deadline for the whole request. */
  readonly signal?: AbortSignal;
}

export interface HttpAnswer {
  readonly status: number;
  readonly text: string;
}

/**
 * Requests through undici, as Node's `fetch` takes no certificates and refuses some ports. No redirect is followed, so
 * credentials go nowhere else.
 */
export class HttpClient {
  readonly #options: HttpOptions;
  #agent: Agent | undefined;

  constructor(options: HttpOptions) {
    this.#options = options;
  }

  /** The message of a failure gives its cause. */
  async send(url: URL, { headers, body, signal }: HttpRequest): Promise<HttpAnswer> {
    const { Agent, errors, request } = await import('undici');
    const { timeoutMs, tls, answerBytesMax = -1, connections } = this.#options;
    const dispatcher = (this.#agent ??= new Agent({
      connect: { ...tls, timeout: timeoutMs },
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
      maxResponseSize: answerBytesMax,
      connections,
    }));
    const method = body === undefined ? 'GET' : 'POST';
    try {
      const answer = await request(url, { dispatcher, method, headers, body, signal, reset: !connections });
      return { status: answer.statusCode, text: await answer.body.text() };
    } catch (cause) {
      if (signal?.aborted || (cause instanceof Error && cause.name.endsWith('TimeoutError')))
        throw new Error(`no answer came within ${timeoutMs / 1000} s`, { cause });
      if (cause instanceof errors.ResponseExceededMaxSizeError)
        throw new Error(`its answer is over ${answerBytesMax / 2 ** 20} MB`, { cause });
      // For a host with several addresses Node gives one error for each, and no message.
      throw cause instanceof AggregateError ? cause.errors[0] : cause;
    }
  }

  /** Fails the requests under way. */
  close(): void {
    void this.#agent?.destroy();
    this.#agent = undefined;
  }
}

/** Whether the server is busy or failing, so that a later try may pass. */
export function isTransient(status: number): boolean {
  return status >= 500 || status === 408 || status === 429;
}

/** Empty unless it is JSON. No member may be taken on trust. */
export function jsonBodyOf<Body extends object>(text: string): Partial<Body> {
  try {
    return (JSON.parse(text) as Body | null) ?? {};
  } catch {
    return {};
  }
}
