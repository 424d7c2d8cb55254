import { HttpClient, isTransient, jsonBodyOf } from '../../../formats/http.js';
import { AsofError } from '../../../types/errors.js';
import type { TokenSupply } from '../client/config.js';
import type { KafkaToken } from '../../kafka-token.js';
import { fromFunction } from './tokens.js';

export interface ClientCredentials {
  readonly url: URL;
  readonly clientId: string;
  readonly clientSecret: string;
  readonly scope: string | undefined;
  /** RFC 6749 asks for that, but many servers do not undo it, so Java's client has it off. */
  readonly encodesHeader: boolean;
  /** In PEM; by default Node's. */
  readonly authorities: Buffer | undefined;
  readonly timeoutMs: number;
}

interface Grant {
  readonly access_token?: string;
  readonly expires_in?: number | string;
  readonly error?: unknown;
}

const GRANT_BYTES_MAX = 16 << 20;

export function fromClientCredentials(credentials: ClientCredentials): TokenSupply {
  const { origin, pathname } = credentials.url;
  const source = `the token endpoint ${origin}${pathname}`;
  return fromFunction(() => requestToken(credentials, source), source);
}

async function requestToken(credentials: ClientCredentials, source: string): Promise<KafkaToken> {
  const { url, clientId, clientSecret, scope, encodesHeader, authorities, timeoutMs } = credentials;
  const login = [clientId, clientSecret].map((part) => (encodesHeader ? encodeURIComponent(part) : part)).join(':');
  const headers = {
    accept: 'application/json',
    authorization: `Basic ${Buffer.from(login).toString('base64')}`,
    'content-type': 'application/x-www-form-urlencoded',
  };
  const form = new URLSearchParams({ grant_type: 'client_credentials', ...(scope !== undefined && { scope }) });
  const askedAt = Date.now();
  const http = new HttpClient({ timeoutMs, tls: { ca: authorities }, answerBytesMax: GRANT_BYTES_MAX });
  const { status, text } = await http.send(url, {
    headers,
    body: form.toString(),
    signal: AbortSignal.timeout(timeoutMs),
  });
  if (isTransient(status)) throw new Error(`it answers with status ${status}`);
  const { access_token: token = '', expires_in: seconds, error } = jsonBodyOf<Grant>(text);
  if (status === 200) return { token, expiresAt: Number(seconds) > 0 ? askedAt + 1000 * Number(seconds) : undefined };
  // Only the standard's code is shown, as a server's own words may repeat the secret.
  const code =
    typeof error === 'string' && /^(invalid|unauthorized|unsupported|access)_[a-z_]+$/.test(error) ? `, ${error}` : '';
  const cure = 'check its address, the client id, the secret and the scope';
  throw new AsofError('connection', `${source} refused the client '${clientId}' (status ${status}${code}); ${cure}`);
}
