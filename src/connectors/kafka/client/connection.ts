import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type SecureContextOptions } from 'node:tls';
import { type ApiKey, Decoder, decodeResponseHeader, Encoder, encodeRequestHeader } from '@kafkats/client';
import { type Address, type ClientConfig, formatAddress } from './config.js';

/** A connection failed, closed or timed out. */
export class TransportError extends Error {}

export interface WireRequest {
  readonly apiKey: ApiKey;
  readonly version: number;
  encode(encoder: Encoder): void;
  /** Roughly its size, so that megabytes are not copied as the encoder grows. */
  readonly sizeBytes?: number;
  /** How long the broker may hold it back, on top of the time that any request has. */
  readonly waitMs?: number;
}

interface Pending {
  readonly request: WireRequest;
  readonly correlationId: number;
  resolve(response: Decoder): void;
  reject(error: unknown): void;
}

const CONNECT_TIMEOUT_MS = 5000;
const KEEP_ALIVE_MS = 60_000;
const LENGTH_BYTES = 4;
const HEADER_BYTES = 256;
const RESPONSE_BYTES_MAX = 1 << 30;

/** One socket to a broker, which answers requests in the order that they were sent. Its first failure is final. */
export class Connection {
  readonly #socket: Socket;
  readonly #config: Pick<ClientConfig, 'clientId' | 'requestTimeoutMs'>;
  readonly #pending: Pending[] = [];
  #correlationId = 0;
  #chunks: Buffer[] = [];
  #receivedBytes = 0;
  #neededBytes = LENGTH_BYTES;
  #timer: NodeJS.Timeout | undefined;
  #isConnecting = true;
  #failure: TransportError | undefined;

  /** Starts to connect. Requests may be sent at once: with TLS, none leaves before the certificate has been checked. */
  constructor(
    address: Address,
    config: Pick<ClientConfig, 'clientId' | 'requestTimeoutMs'>,
    tls?: SecureContextOptions,
  ) {
    const { host, port } = address;
    const fail = (cause: string): void => this.#fail(`${formatAddress(address)}: ${cause}`);
    this.#config = config;
    this.#timer = setTimeout(fail, CONNECT_TIMEOUT_MS, 'connecting timed out');
    const secure = { ...tls, rejectUnauthorized: true };
    // An address may not be sent as a server name. The certificate is still checked against it.
    this.#socket = tls
      ? connectTls({ host, port, servername: isIP(host) ? '' : host, ...secure })
      : connect(port, host);
    this.#socket.cork();
    this.#socket
      .once(tls ? 'secureConnect' : 'connect', () => {
        this.#isConnecting = false;
        this.#socket.setNoDelay().setKeepAlive(true, KEEP_ALIVE_MS).uncork();
        this.#timeFirstPending();
      })
      .on('data', (chunk: Buffer) => this.#receive(chunk))
      .on('error', ({ message, code }: NodeJS.ErrnoException) => fail(message || String(code)))
      .on('close', () => fail('the connection was closed'));
  }

  /** Gives the response after its header. */
  send(request: WireRequest): Promise<Decoder> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      const correlationId = (this.#correlationId = (this.#correlationId + 1) & 0x7fffffff);
      const { apiKey, version: apiVersion, sizeBytes = 0 } = request;
      const encoder = new Encoder(HEADER_BYTES + sizeBytes).writeInt32(0);
      encodeRequestHeader(encoder, { apiKey, apiVersion, correlationId, clientId: this.#config.clientId });
      request.encode(encoder);
      const frame = encoder.toBuffer();
      frame.writeInt32BE(frame.length - LENGTH_BYTES);
      this.#socket.write(frame);
      this.#pending.push({ request, correlationId, resolve, reject });
      if (this.#pending.length === 1 && !this.#isConnecting) this.#timeFirstPending();
    });
  }

  /** Fails the requests under way. */
  close(): void {
    this.#fail('the connection was closed');
  }

  #receive(chunk: Buffer): void {
    this.#chunks.push(chunk);
    this.#receivedBytes += chunk.length;
    if (this.#receivedBytes < this.#neededBytes) return;
    let bytes = this.#chunks.length === 1 ? chunk : Buffer.concat(this.#chunks);
    for (this.#neededBytes = LENGTH_BYTES; bytes.length >= LENGTH_BYTES; this.#neededBytes = LENGTH_BYTES) {
      const end = (this.#neededBytes = LENGTH_BYTES + bytes.readUInt32BE());
      if (end > RESPONSE_BYTES_MAX) return this.#fail('the answer is not in the Kafka protocol');
      if (end > bytes.length) break;
      this.#answer(bytes.subarray(LENGTH_BYTES, end));
      bytes = bytes.subarray(end);
    }
    this.#chunks = bytes.length > 0 ? [bytes] : [];
    this.#receivedBytes = bytes.length;
  }

  #answer(response: Buffer): void {
    const first = this.#pending.at(0);
    if (response.length < 4 || response.readInt32BE() !== first?.correlationId)
      return this.#fail('an answer came to a request that was not made');
    this.#pending.shift();
    this.#timeFirstPending();
    try {
      const decoder = new Decoder(response);
      decodeResponseHeader(decoder, first.request.apiKey, first.request.version);
      first.resolve(decoder);
    } catch (error) {
      first.reject(error);
    }
  }

  /** A request's time starts when those before it have been answered. */
  #timeFirstPending(): void {
    clearTimeout(this.#timer);
    if (this.#pending.length === 0) return;
    const timeoutMs = this.#config.requestTimeoutMs + (this.#pending[0].request.waitMs ?? 0);
    this.#timer = setTimeout(() => this.#fail(`a request timed out after ${timeoutMs} ms`), timeoutMs);
  }

  #fail(cause: string): void {
    this.#failure ??= new TransportError(cause);
    clearTimeout(this.#timer);
    this.#socket.destroy();
    for (const pending of this.#pending.splice(0)) pending.reject(this.#failure);
  }
}
