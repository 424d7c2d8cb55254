import { HttpClient, jsonBodyOf } from '../formats/http.js';
import { QueryError } from '../runtime/queries/errors.js';
import { authorizationOf, tokenOf } from '../inspect/queries/token.js';
import { type Answer, parseAnswer, type Question } from '../inspect/why/answer.js';
import { AsofError, messageOf, scriptError } from '../types/errors.js';

const TIMEOUT_MS = 60_000;

/** Asks the pipeline that listens at `address`. */
export async function askPipeline(address: string, { event = new Map(), ...rest }: Question): Promise<Answer> {
  const url = urlOf(address);
  const place = url.origin;
  for (const [name, value] of Object.entries(rest)) if (value !== undefined) url.searchParams.set(name, String(value));
  for (const [column, value] of event) url.searchParams.append('event', `${column}=${value}`);
  const headers = { authorization: authorizationOf(tokenOf()) };
  const { status, text } = await new HttpClient({ timeoutMs: TIMEOUT_MS })
    .send(url, { headers })
    .catch((cause: unknown) => {
      throw new AsofError(
        'connection',
        `cannot reach ${place} (${messageOf(cause)}); give the address of the run's --listen`,
      );
    });
  const answer = status === 200 ? parseAnswer(text) : undefined;
  if (answer !== undefined) return answer;
  if (status === 401) throw new AsofError('connection', `${place} wants its token; set ASOF_TOKEN as it is set there`);
  const { error, reason } = jsonBodyOf<{ error: unknown; reason: unknown }>(text);
  if (typeof error !== 'string')
    throw new AsofError('connection', `${place} does not answer as asof does (status ${status})`);
  if (reason === 'bad-query' || reason === 'unknown-store' || reason === 'not-ready')
    throw new QueryError(reason, error);
  throw new AsofError('connection', `${place} says: ${error}`);
}

function urlOf(address: string): URL {
  const text = /^\d+$/.test(address)
    ? `http://127.0.0.1:${address}`
    : address.includes('://')
      ? address
      : `http://${address}`;
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol) || url.username !== '' || url.password !== '')
    throw scriptError('--url takes an address such as http://127.0.0.1:8080; a token goes in ASOF_TOKEN');
  return new URL(`${url.origin}${url.pathname.replace(/\/$/, '')}/why`);
}
