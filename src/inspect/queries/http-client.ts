import type { RequestOptions } from 'node:http';
import { scriptError } from '../../types/errors.js';

/** The token that was given, or else the environment's. Undefined if there is none. */
export function tokenOf(given?: string): string | undefined {
  const token = (given ?? process.env.ASOF_TOKEN)?.trim() || undefined;
  if (token === undefined || !/[^ -~]/.test(token)) return token;
  throw scriptError('ASOF_TOKEN holds characters that a header cannot carry; use printable ASCII');
}

export interface Call {
  readonly token: string | undefined;
  readonly timeoutMs: number;
  readonly agent: RequestOptions['agent'];
  /** JSON to post. Without it the request is a GET. */
  readonly body?: string;
}

/** One request to a pipeline's server. It follows no redirect, so the token goes nowhere else. */
export async function callServer(
  url: URL,
  { token, timeoutMs, agent, body }: Call,
): Promise<{ status: number | undefined; text: string }> {
  const client = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const headers = {
    ...(body !== undefined && { 'content-type': 'application/json' }),
    ...(token && { authorization: `Bearer ${token}` }),
  };
  const options = { method: body === undefined ? 'GET' : 'POST', agent, headers, timeout: timeoutMs };
  return new Promise((resolve, reject) => {
    const request = client.request(url, options, (response) => {
      const chunks: Buffer[] = [];
      response.on('data', (chunk: Buffer) => chunks.push(chunk)).on('error', reject);
      response.on('end', () => resolve({ status: response.statusCode, text: Buffer.concat(chunks).toString() }));
    });
    request.on('timeout', () => request.destroy(new Error(`nothing came for ${timeoutMs / 1000} s`)));
    request.on('error', reject).end(body);
  });
}
