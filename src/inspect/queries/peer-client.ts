import { HttpClient, type HttpRequest } from '../../formats/http.js';
import { notReady, QueryError } from '../../runtime/queries/errors.js';
import type { PeerClient, PeerRequest } from '../../runtime/queries/peer.js';
import { messageOf } from '../../types/errors.js';
import { authorizationOf } from './token.js';

export const PEER_PATH = '/peer/v1';

/** A paused process accepts a connection and then says nothing. */
const TIMEOUT_MS = 5000;
const SOCKETS_PER_PEER = 32;

export class HttpPeerClient implements PeerClient {
  readonly #http = new HttpClient({ timeoutMs: TIMEOUT_MS, connections: SOCKETS_PER_PEER });
  readonly #headers: HttpRequest['headers'];

  constructor(token: string | undefined) {
    this.#headers = { 'content-type': 'application/json', authorization: authorizationOf(token) };
  }

  async ask(url: string, request: PeerRequest): Promise<unknown> {
    const owner = `the instance at ${url}, which runs task ${request.task},`;
    let status: number;
    let body: { answer?: unknown; error?: string };
    try {
      let text: string;
      ({ status, text } = await this.#http.send(new URL(url + PEER_PATH), {
        headers: this.#headers,
        body: JSON.stringify(request),
      }));
      body = JSON.parse(text) as typeof body;
    } catch (error) {
      throw notReady(`${owner} does not answer (${messageOf(error)})`);
    }
    if (status === 200) return body.answer;
    if (status === 401) throw notReady(`${owner} refuses this one's token; give all instances the same ASOF_TOKEN`);
    throw new QueryError('not-ready', `${owner} says: ${body.error ?? `status ${status}`}`);
  }

  close(): void {
    this.#http.close();
  }
}
