import { scriptError } from '../../types/errors.js';

/** The token that was given, or else the environment's. Undefined if there is none. */
export function tokenOf(given?: string): string | undefined {
  const token = (given ?? process.env.ASOF_TOKEN)?.trim() || undefined;
  if (token === undefined || !/[^ -~]/.test(token)) return token;
  throw scriptError('ASOF_TOKEN holds characters that a header cannot carry; use printable ASCII');
}

export function authorizationOf(token: string | undefined): string | undefined {
  return token && `Bearer ${token}`;
}
