/**
 * The requests that asof makes of one broker. The client library encodes them. It offers no way to send a request that
 * it lacks, or to drop a connection at once, so the connections are ours.
 */
import { readFile } from 'node:fs/promises';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import {
  ApiKey,
  Decoder,
  Encoder,
  ErrorCode,
  getErrorName,
  isRetriableError,
  type requests,
  responses,
  UnsupportedVersionError,
} from '@kafkats/client';
import { AsofError, messageOf } from '../../../types/errors.js';
import * as codecs from './codecs.js';
import { type Address, type ClientConfig, formatAddress, type Pem, type TlsConfig } from './config.js';
import { Connection, TransportError, type WireRequest } from './connection.js';
import { SaslError } from './sasl.js';
import { SaslSession } from './session.js';

export { Decoder, Encoder, ErrorCode, getErrorName as errorName, isRetriableError as isRetriable };

type Channel = Pick<Connection, 'send' | 'close'>;
type Hints = Pick<WireRequest, 'sizeBytes' | 'waitMs'>;

export class Broker {
  readonly #control: Channel;
  /** A fetch may wait for records, which would hold up the requests behind it. */
  readonly #fetches: Channel;
  readonly #served = new Map<number, { readonly min: number; readonly max: number }>();

  readonly metadata = this.#method(codecs.METADATA);
  readonly findCoordinator = this.#method(codecs.FIND_COORDINATOR);
  readonly fetch = this.#method(codecs.FETCH, ({ maxWaitMs }) => ({
    waitMs: maxWaitMs,
  }));
  readonly initProducerId = this.#method(codecs.INIT_PRODUCER_ID);
  readonly addPartitionsToTxn = this.#method(codecs.ADD_PARTITIONS_TO_TXN);
  readonly addOffsetsToTxn = this.#method(codecs.ADD_OFFSETS_TO_TXN);
  readonly txnOffsetCommit = this.#method(codecs.TXN_OFFSET_COMMIT);
  readonly endTxn = this.#method(codecs.END_TXN);
  readonly joinGroup = this.#method(codecs.JOIN_GROUP, ({ rebalanceTimeoutMs }) => ({ waitMs: rebalanceTimeoutMs }));
  readonly heartbeat = this.#method(codecs.HEARTBEAT);
  readonly leaveGroup = this.#method(codecs.LEAVE_GROUP);
  readonly offsetFetch = this.#method(codecs.OFFSET_FETCH);
  readonly deleteGroups = this.#method(codecs.DELETE_GROUPS);
  readonly listOffsets = this.#method(codecs.LIST_OFFSETS);
  readonly createTopics = this.#method(codecs.CREATE_TOPICS);
  readonly deleteTopics = this.#method(codecs.DELETE_TOPICS);
  readonly describeGroups = this.#method(codecs.DESCRIBE_GROUPS);
  readonly produce = this.#method(codecs.PRODUCE, ({ topics }) => ({
    sizeBytes: topics.flatMap(({ partitions }) => partitions).reduce((sum, { records }) => sum + records.length, 0),
  }));

  private constructor(connect: () => Channel) {
    this.#control = connect();
    this.#fetches = connect();
  }

  static async open(address: Address, config: ClientConfig): Promise<Broker> {
    const tls = config.tls && (await readTls(config.tls));
    const broker = new Broker(() => {
      const connection = new Connection(address, config, tls);
      return config.sasl ? new SaslSession(connection, config.sasl) : connection;
    });
    try {
      // On both, as a broker soon drops a connection that has not signed in.
      await Promise.all([broker.#control, broker.#fetches].map((channel) => broker.#learnVersions(channel)));
      return broker;
    } catch (error) {
      broker.close();
      throw error;
    }
  }

  syncGroup(request: requests.SyncGroupRequest, rebalanceTimeoutMs: number): Promise<responses.SyncGroupResponse> {
    return this.#call(codecs.SYNC_GROUP, request, { waitMs: rebalanceTimeoutMs });
  }

  /** A request that the library lacks, in a version without tagged fields. */
  request(apiKey: number, version: number, encode: (encoder: Encoder) => void): Promise<Decoder> {
    return this.#control.send({ apiKey, version, encode });
  }

  /** Fails the requests under way. */
  close(): void {
    this.#control.close();
    this.#fetches.close();
  }

  async #learnVersions(channel: Channel): Promise<void> {
    const answer = await channel.send({ apiKey: ApiKey.ApiVersions, version: 0, encode: () => {} });
    const { errorCode, apiVersions } = responses.decodeApiVersionsResponse(answer, 0);
    if (errorCode !== ErrorCode.None) throw new TransportError(`it lists no versions (${getErrorName(errorCode)})`);
    for (const { apiKey, minVersion: min, maxVersion: max } of apiVersions) this.#served.set(apiKey, { min, max });
  }

  #method<Request, Response>(
    codec: codecs.Codec<Request, Response>,
    hintsOf?: (request: Request) => Hints,
  ): (request: Request) => Promise<Response> {
    return (request) => this.#call(codec, request, hintsOf?.(request));
  }

  /** In the latest version that both sides know. */
  async #call<Request, Response>(
    codec: codecs.Codec<Request, Response>,
    request: Request,
    hints?: Hints,
  ): Promise<Response> {
    const { apiKey, versions } = codec;
    const served = this.#served.get(apiKey);
    const version = Math.min(versions.max, served?.max ?? -1);
    if (version < Math.max(versions.min, served?.min ?? 0))
      throw new UnsupportedVersionError(apiKey, versions.max, served);
    const channel = apiKey === ApiKey.Fetch ? this.#fetches : this.#control;
    const encode = (encoder: Encoder): void => codec.encode(encoder, version, request);
    return codec.decode(await channel.send({ apiKey, version, encode, ...hints }), version);
  }
}

async function readTls({ authorities, certificate, key, passphrase }: TlsConfig): Promise<SecureContextOptions> {
  const [ca, cert, keyText] = await Promise.all([authorities, certificate, key].map(readPem));
  const options = { ca, cert, key: keyText, passphrase };
  try {
    createSecureContext(options);
  } catch (error) {
    const cure = "check that they belong together, and 'properties.ssl.key.password'";
    throw new AsofError('connection', `cannot use the TLS key and certificate (${messageOf(error)}); ${cure}`);
  }
  return options;
}

async function readPem(pem: Pem | undefined): Promise<string | undefined> {
  if (pem === undefined || 'text' in pem) return pem?.text;
  const text = await readFile(pem.path, 'latin1').catch((error: unknown) => {
    throw new AsofError('connection', `cannot read the file of '${pem.option}': ${messageOf(error)}`);
  });
  if (text.includes('-----BEGIN ')) return text;
  const cure = 'convert a Java store with `keytool -list -rfc -keystore FILE` or `openssl pkcs12 -nodes -in FILE`';
  throw new AsofError('connection', `${pem.path}, the file of '${pem.option}', is not PEM; ${cure}`);
}

/** The message for a failure that no second try can mend, or undefined if it may pass. */
export function refusal(error: unknown, address: Address, { sasl }: ClientConfig): AsofError | undefined {
  if (error instanceof AsofError) return error;
  const refuse = (problem: string): AsofError =>
    new AsofError('connection', `Kafka at ${formatAddress(address)} ${problem}`, { cause: error });
  const code = error instanceof SaslError ? error.code : undefined;
  if (isLoginRefusal(error)) {
    if (sasl?.mechanism === 'OAUTHBEARER')
      return refuse(`refused the token (${messageOf(error)}); check its issuer, audience and scope, or the IAM policy`);
    const cure = "check the user name, the password and 'properties.sasl.mechanism'";
    return refuse(
      `refused the credentials of user '${sasl?.username}' (${sasl?.mechanism} authentication failed); ${cure}`,
    );
  }
  if (code === ErrorCode.UnsupportedSaslMechanism) {
    return refuse(`refused the login (${messageOf(error)}); set 'properties.sasl.mechanism' to one that it offers`);
  }
  if (code === ErrorCode.IllegalSaslState) {
    return refuse(
      "expects no SASL login; set 'properties.security.protocol' to PLAINTEXT or SSL, or use its SASL port",
    );
  }
  if (error instanceof UnsupportedVersionError)
    return refuse(`is too old (${error.message}); asof needs Kafka 2.8 or later`);
  if (
    isTransportError(error) &&
    /self.signed|unable to (verify|get)|altnames|certificate has expired/i.test(messageOf(error))
  ) {
    const cure = "give its authority as 'properties.ssl.truststore.location', and use a host name that it lists";
    return refuse(`has a TLS certificate that is not trusted (${messageOf(error)}); ${cure}`);
  }
  return undefined;
}

export function isLoginRefusal(error: unknown): boolean {
  return error instanceof SaslError && error.code === ErrorCode.SaslAuthenticationFailed;
}

export function isTransportError(error: unknown): boolean {
  return error instanceof TransportError;
}
