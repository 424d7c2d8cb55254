import { pathToFileURL } from 'node:url';
import { AsofError, messageOf } from '../../../types/errors.js';
import type { KafkaToken, KafkaTokenFunction } from '../../kafka-token.js';
import { NO_TOKEN, type Token, type TokenSupply } from '../client/config.js';

/** Connections open in bunches, which so share one token. */
const KEPT_MS_LEAST = 500;
/** More than a connection allows itself to sign in again, or it would be given the token that is ending. */
const RENEWAL_MS = 3000;
const PATIENCE_MS = 30_000;

/** Asks `fetch` only when the last token nears its end. That one serves while it lasts, if no other is to be had. */
export function cached(fetch: TokenSupply): TokenSupply {
  let last: Token | undefined;
  let renewsAt = 0;
  let pending: Promise<Token> | undefined;
  const renew = async (): Promise<Token> => {
    try {
      last = await fetch();
      const lifeMs = (last.expiresAt ?? 0) - Date.now();
      renewsAt = Date.now() + Math.max(KEPT_MS_LEAST, Math.min(0.8 * lifeMs, lifeMs - RENEWAL_MS));
      return last;
    } catch (error) {
      if (last !== undefined && Date.now() < (last.expiresAt ?? 0) - RENEWAL_MS) return last;
      throw error;
    }
  };
  return async () => {
    if (last !== undefined && Date.now() < renewsAt) return last;
    return (pending ??= renew().finally(() => (pending = undefined)));
  };
}

/** Never quotes the token. */
function checkedToken(given: unknown, source: string): Token {
  const { token, expiresAt, extensions } = (typeof given === 'string' ? { token: given } : Object(given)) as Exclude<
    KafkaToken,
    string
  >;
  if (typeof token !== 'string' || !/^[!-~]+$/.test(token.trim()))
    throw new AsofError('connection', `${source} gave no token; it must be printable ASCII without spaces`);
  if (expiresAt !== undefined && !(Number(expiresAt) > 1e12))
    throw new AsofError('connection', `${source} gave an \`expiresAt\` that is not in epoch milliseconds`);
  return { value: token.trim(), expiresAt: expiresAt && Number(expiresAt), extensions };
}

export function fromFunction(get: () => unknown, source: string): TokenSupply {
  return async () => {
    let given: unknown;
    let timer: NodeJS.Timeout | undefined;
    try {
      const late = new Promise(
        (_, reject) => (timer = setTimeout(reject, PATIENCE_MS, new Error('it does not answer'))),
      );
      given = await Promise.race([get(), late]);
    } catch (error) {
      throw error instanceof AsofError
        ? error
        : new Error(`${NO_TOKEN} from ${source}: ${messageOf(error)}`, { cause: error });
    } finally {
      clearTimeout(timer);
    }
    return checkedToken(given, source);
  };
}

/** The module's default export is a {@link KafkaTokenFunction}. */
export function fromModule(path: string, servers: string): TokenSupply {
  return fromFunction(async () => {
    const exports = (await import(pathToFileURL(path).href).catch((error: unknown) => {
      throw new AsofError('connection', `cannot load the token module ${path}: ${messageOf(error).split('\n')[0]}`);
    })) as { default?: unknown };
    if (typeof exports.default === 'function') return (exports.default as KafkaTokenFunction)({ servers });
    throw new AsofError('connection', `the token module ${path} must have a function as its default export`);
  }, path);
}
