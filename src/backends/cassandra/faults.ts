import { AsofError, messageOf } from '../../types/errors.js';
import type { CassandraSettings } from './settings.js';

/** Cassandra cannot answer now, and may later. */
export class CassandraDown extends AsofError {
  constructor(message: string, cause?: unknown) {
    super('connection', message, { cause });
  }
}

interface DriverFault {
  readonly name?: string;
  readonly code?: unknown;
  readonly innerErrors?: Record<string, unknown> | null;
}

/** Of the native protocol: a bad frame, syntax, permission, request or configuration. */
const REFUSALS = new Set<unknown>([0x000a, 0x2000, 0x2100, 0x2200, 0x2300]);
const BAD_CREDENTIALS = 0x0100;
const UNAUTHORIZED = 0x2100;
/** How Cassandra words a refusal that only means that too few replicas of `system_auth` answered. */
const ROLES_UNREADABLE = /Unable to perform auth|Error during authentication of user/;
const CERTIFICATE_FAULT = /CERT|SELF_SIGNED|UNABLE_TO_VERIFY|^ERR_(SSL|TLS|OSSL)_/;

export function placeOf({ contactPoints }: CassandraSettings): string {
  return `Cassandra at ${contactPoints.join(', ')}`;
}

/** An error of the driver, in words that say what to do. Only a {@link CassandraDown} is worth another try. */
export function explainFault(error: unknown, settings: CassandraSettings, hasSignedIn: boolean): Error {
  if (error instanceof AsofError || error instanceof TypeError) return error;
  const causes = [...Object.values((error as DriverFault).innerErrors ?? {}), error];
  for (const cause of causes) {
    if (ROLES_UNREADABLE.test(messageOf(cause))) continue;
    // The credentials were good, and not every authenticator says why it refuses them now.
    if (hasSignedIn && isLoginRefusal(cause)) continue;
    const cure = cureOf(cause);
    if (cure === undefined) continue;
    return new AsofError('connection', `${placeOf(settings)} cannot be used: ${messageOf(cause)}${cure}`, { cause });
  }
  return new CassandraDown(`${placeOf(settings)} does not answer (${messageOf(causes[0])})`, error);
}

function isLoginRefusal(cause: unknown): boolean {
  const { name, code } = (cause ?? {}) as DriverFault;
  return name === 'AuthenticationError' || code === BAD_CREDENTIALS;
}

function cureOf(cause: unknown): string | undefined {
  const { name, code } = (cause ?? {}) as DriverFault;
  if (isLoginRefusal(cause)) return "; check the options 'username' and 'password'";
  if (name === 'ArgumentError')
    return /localDataCenter/.test(messageOf(cause)) ? "; check the option 'local-datacenter'" : '';
  if (typeof code === 'string' && CERTIFICATE_FAULT.test(code))
    return "; check the options 'tls-ca-file' and 'tls-server-name'";
  if (code === UNAUTHORIZED)
    return '; the role needs SELECT and MODIFY, and CREATE unless an administrator runs what `asof cassandra-schema` prints';
  return name === 'ResponseError' && REFUSALS.has(code) ? '' : undefined;
}
