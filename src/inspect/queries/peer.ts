/**
 * What instances with local state ask each other: reads of committed data, each complete in itself, so that a scan
 * holds nothing on the other side and outlives a change of owner. Instances of different releases talk to each other,
 * so kinds and fields are only ever added.
 */
import type { Agent } from 'node:http';
import type { PageRequest } from '../../state/backends/backend.js';
import type { ByteString } from '../../state/byte-string.js';
import { messageOf } from '../../types/errors.js';
import { notReady, QueryError } from './errors.js';
import { callServer } from './http-client.js';

export const PEER_PATH = '/peer/v1';

export interface Address {
  readonly url: string;
  /** All instances of an application have the same. */
  readonly token: string | undefined;
}

export type MapRead =
  | { readonly kind: 'get'; readonly map: string; readonly key: ByteString }
  | { readonly kind: 'page'; readonly map: string; readonly page: PageRequest }
  | { readonly kind: 'count'; readonly map: string };

/** Of a table that each task keeps in memory. Positions are text, as JSON has no infinities. */
export type TableRead =
  | { readonly kind: 'slice'; readonly store: string; readonly key: ByteString; readonly position: readonly string[] }
  | { readonly kind: 'keys'; readonly store: string; readonly page: PageRequest }
  | { readonly kind: 'whole'; readonly store: string };

export type PeerRead = MapRead | TableRead | { readonly kind: 'stores' };

export interface PeerRequest {
  readonly application: string;
  readonly task: number;
  readonly read: PeerRead;
}

/** A paused process accepts a connection and then says nothing. */
const TIMEOUT_MS = 5000;
const SOCKETS_PER_PEER = 32;

export class PeerClient {
  readonly #token: string | undefined;
  #agent: Agent | undefined;

  constructor(token: string | undefined) {
    this.#token = token;
  }

  /** Null stands for undefined. */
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
