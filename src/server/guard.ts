import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { tokenOf } from '../inspect/queries/token.js';
import { scriptError } from '../types/errors.js';
import { isLoopback, splitHost } from './address.js';
import { HttpError } from './errors.js';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The route needs no token, as a page that holds no data and asks for the token itself. */
    readonly isPublic?: boolean;
  }
}

export const URL_LENGTH_MAX = 16 * 1024;

export function tokenFor(host: string, given: string | undefined): string | undefined {
  // A token that is read from a file often ends with a line break, which no header can carry.
  const token = tokenOf(given);
  if (token === undefined && !isLoopback(host)) {
    const cure = 'set ASOF_TOKEN to a secret that clients send as a bearer token, or listen on 127.0.0.1';
    throw scriptError(`listening on ${host} opens the state to other machines; ${cure}`);
  }
  return token;
}

/** Gives the reason to refuse a request, if there is one. */
export function guardOf(
  host: string,
  advertisedHost: string,
  token: string | undefined,
): (request: FastifyRequest) => HttpError | undefined {
  // Digests have one length, so the comparison tells nothing of the token's.
  const expected = token === undefined ? undefined : digestOf(token);
  const checksHost = isLoopback(host);
  let lastAccepted: string | undefined;
  return ({ headers, url, routeOptions }) => {
    // A web page can point a name of its own at 127.0.0.1, but it cannot choose the Host header.
    if (checksHost && (headers.host === undefined || headers.host !== lastAccepted)) {
      const named = splitHost(headers.host ?? '')?.host;
      if (named === undefined || !(isLoopback(named) || named === advertisedHost)) {
        return new HttpError(403, 'the Host header does not name this machine; use localhost or 127.0.0.1');
      }
      lastAccepted = headers.host;
    }
    if (expected !== undefined && !routeOptions.config?.isPublic) {
      const given = /^Bearer +(.+)$/i.exec(headers.authorization ?? '')?.[1];
      if (given === undefined || !timingSafeEqual(digestOf(given), expected)) {
        const problem = given === undefined ? 'a token is needed' : 'the token is wrong';
        return new HttpError(401, `${problem}; send the header "Authorization: Bearer" with the value of ASOF_TOKEN`);
      }
    }
    return url.length > URL_LENGTH_MAX
      ? new HttpError(414, `the URL is over the limit of ${URL_LENGTH_MAX} characters`)
      : undefined;
  };
}

function digestOf(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
