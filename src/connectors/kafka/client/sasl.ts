import { createHash, createHmac, pbkdf2, randomBytes } from 'node:crypto';
import { promisify } from 'node:util';
import { ApiKey, ErrorCode, getErrorName, requests, responses } from '@kafkats/client';
import type { SaslConfig, Token } from './config.js';
import { type Connection, TransportError } from './connection.js';

/** The login failed, as the broker's error code says. */
export class SaslError extends Error {
  readonly code: ErrorCode;

  constructor(message: string, code = ErrorCode.SaslAuthenticationFailed) {
    super(message);
    this.code = code;
  }
}

/** Sends one message of a mechanism, and gives the broker's reply. */
export type SaslExchange = (message: string) => Promise<string>;

type Login = Extract<SaslConfig, { readonly password: string }>;

/** The first in which the broker says when the session ends. */
const VERSION = 1;
/** Kafka allows no fewer. A server that asks for fewer would get a proof from which the password is easier to guess. */
const SCRAM_ITERATIONS_MIN = 4096;
const REFUSALS = new Set([
  ErrorCode.SaslAuthenticationFailed,
  ErrorCode.UnsupportedSaslMechanism,
  ErrorCode.IllegalSaslState,
]);

/** Signs in, or in again. Gives the length of the session in milliseconds, which is Infinity if it has no end. */
export async function signIn(connection: Connection, sasl: SaslConfig): Promise<number> {
  const { mechanism } = sasl;
  const handshake = await connection.send({
    apiKey: ApiKey.SaslHandshake,
    version: VERSION,
    encode: (encoder) => requests.encodeSaslHandshakeRequest(encoder, VERSION, { mechanism }),
  });
  const { errorCode, enabledMechanisms } = responses.decodeSaslHandshakeResponse(handshake, VERSION);
  check(errorCode, `it offers ${enabledMechanisms.join(', ')}, and not ${mechanism}`);
  let sessionMs = Infinity;
  const exchange: SaslExchange = async (message) => {
    const answer = await connection.send({
      apiKey: ApiKey.SaslAuthenticate,
      version: VERSION,
      encode: (encoder) =>
        requests.encodeSaslAuthenticateRequest(encoder, VERSION, { authBytes: Buffer.from(message) }),
    });
    const reply = responses.decodeSaslAuthenticateResponse(answer, VERSION);
    check(reply.errorCode, reply.errorMessage);
    sessionMs = Number(reply.sessionLifetimeMs) || Infinity;
    return reply.authBytes.toString();
  };
  if (sasl.mechanism === 'OAUTHBEARER') await oauthBearer(exchange, await sasl.token());
  else if (sasl.mechanism === 'PLAIN') await exchange(`\0${sasl.username}\0${sasl.password}`);
  else await scram(exchange, sasl);
  return sessionMs;
}

function check(code: ErrorCode, detail: string | null): void {
  if (code === ErrorCode.None) return;
  if (REFUSALS.has(code)) throw new SaslError(detail ?? getErrorName(code), code);
  throw new TransportError(`the login was answered with ${getErrorName(code)}`);
}

/** RFC 7628. */
async function oauthBearer(exchange: SaslExchange, { value, extensions = {} }: Token): Promise<void> {
  const pairs = [['auth', `Bearer ${value}`], ...Object.entries(extensions)];
  if (pairs.some(([key, text]) => key.includes('=') || `${key}${text}`.includes('\x01')))
    throw new SaslError("an extension of the token holds the byte 1, or '=' in its name");
  const challenge = await exchange(`n,,\x01${pairs.map((pair) => `${pair.join('=')}\x01`).join('')}\x01`);
  if (challenge === '') return;
  // A challenge is a refusal, which the client must acknowledge.
  await exchange('\x01');
  throw new SaslError(challenge);
}

/** RFC 5802, without channel binding. As in Kafka's own client, names and passwords are not normalised. */
export async function scram(
  exchange: SaslExchange,
  { mechanism, username, password }: Login,
  nonce = randomBytes(24).toString('base64'),
): Promise<void> {
  const [digest, digestBytes] = mechanism === 'SCRAM-SHA-256' ? ['sha256', 32] : ['sha512', 64];
  const hmac = (key: Buffer, text: string): Buffer => createHmac(digest, key).update(text).digest();
  const clientFirst = `n=${username.replaceAll('=', '=3D').replaceAll(',', '=2C')},r=${nonce}`;
  const serverFirst = await exchange(`n,,${clientFirst}`);
  const [, fullNonce, salt, iterations] = /^r=([^,]+),s=([^,]+),i=([1-9]\d{0,6})(?:,|$)/.exec(serverFirst) ?? [];
  if (!fullNonce?.startsWith(nonce) || Number(iterations) < SCRAM_ITERATIONS_MIN)
    throw new SaslError("the broker's challenge is not valid");
  const salted = await promisify(pbkdf2)(
    password,
    Buffer.from(salt, 'base64'),
    Number(iterations),
    digestBytes,
    digest,
  );
  const clientFinal = `c=${btoa('n,,')},r=${fullNonce}`;
  const transcript = `${clientFirst},${serverFirst},${clientFinal}`;
  const clientKey = hmac(salted, 'Client Key');
  const signature = hmac(createHash(digest).update(clientKey).digest(), transcript);
  const proof = Buffer.from(clientKey.map((byte, at) => byte ^ signature[at]));
  const [verifier] = (await exchange(`${clientFinal},p=${proof.toString('base64')}`)).split(',');
  if (verifier !== `v=${hmac(hmac(salted, 'Server Key'), transcript).toString('base64')}`)
    throw new SaslError('the broker did not prove that it knows the password');
}
