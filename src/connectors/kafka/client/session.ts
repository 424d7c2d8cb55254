import type { Decoder } from '@kafkats/client';
import type { SaslConfig } from './config.js';
import type { Connection, WireRequest } from './connection.js';
import { signIn } from './sasl.js';

/** How long before its session ends a connection signs in again. */
const RENEWAL_MS = 2000;
/** A broker refuses to let a connection sign in again more often. */
const RENEWAL_INTERVAL_MS_MIN = 1100;

/** Keeps a connection signed in: a request that finds the session near its end first renews it. */
export class SaslSession {
  readonly #connection: Connection;
  readonly #sasl: SaslConfig;
  #renewsAtMs = 0;
  /** Stays after a failure, so that all later requests fail alike. */
  #signingIn: Promise<void> | undefined;
  #abandon: (() => void) | undefined;

  constructor(connection: Connection, sasl: SaslConfig) {
    this.#connection = connection;
    this.#sasl = sasl;
  }

  async send(request: WireRequest): Promise<Decoder> {
    if (performance.now() >= this.#renewsAtMs) await (this.#signingIn ??= this.#signIn());
    return this.#connection.send(request);
  }

  /** Fails the requests under way, and those that wait for a token. */
  close(): void {
    this.#connection.close();
    this.#abandon?.();
  }

  async #signIn(): Promise<void> {
    const abandoned = new Promise<number>((resolve) => (this.#abandon = () => resolve(Infinity)));
    const sessionMs = await Promise.race([signIn(this.#connection, this.#sasl), abandoned]);
    this.#renewsAtMs = performance.now() + Math.max(sessionMs - RENEWAL_MS, RENEWAL_INTERVAL_MS_MIN);
    this.#signingIn = undefined;
  }
}
