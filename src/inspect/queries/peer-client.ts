import type { Agent } from 'node:http';
import { notReady, QueryError } from '../../runtime/queries/errors.js';
import type { PeerClient, PeerRequest } from '../../runtime/queries/peer.js';
import { messageOf } from '../../types/errors.js';
import { callServer } from './http-client.js';

export const PEER_PATH = '/peer/v1';

/** A paused process accepts a connection and then says nothing. */
const TIMEOUT_MS = 5000;
const SOCKETS_PER_PEER = 32;

export class HttpPeerClient implements PeerClient {
  readonly #token: string | undefined;
  #agent: Agent | undefined;

  constructor(token: string | undefined) {
    this.#token = token;
  }

  async ask(url: string, request: PeerRequest): Promise<unknown> {
    const owner = `the instance at ${url}, which runs task ${request.task},`;
    let status: number | undefined;
    let body: { answer?: unknown; error?: string };
    try {
      let text: string;
      ({ status, text } = await this.#post(url, JSON.stringify(request)));
      body = JSON.parse(text) as typeof body;
    } catch (error) {
      throw notReady(`${owner} does not answer (${messageOf(error)})`);
    }
    if (status === 200) return body.answer;
    if (status === 401) throw notReady(`${owner} refuses this one's token; give all instances the same ASOF_TOKEN`);
    throw new QueryError('not-ready', `${owner} says: ${body.error ?? `status ${status}`}`);
  }

  close(): void {
    this.#agent?.destroy();
  }

  async #post(url: string, body: string): ReturnType<typeof callServer> {
    const { Agent } = await import('node:http');
    const agent = (this.#agent ??= new Agent({ keepAlive: true, maxSockets: SOCKETS_PER_PEER }));
    return callServer(new URL(url + PEER_PATH), { token: this.#token, timeoutMs: TIMEOUT_MS, agent, body });
  }
}
