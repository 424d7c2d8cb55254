import { readFileSync } from 'node:fs';
import type { ConnectionOptions } from 'node:tls';
import type { Client } from 'cassandra-driver';
import { messageOf, scriptError } from '../../types/errors.js';
import type { CassandraSettings, Consistency, TlsSettings } from './settings.js';

/** As the native protocol numbers them. */
export const CONSISTENCY_CODES: Readonly<Record<Consistency | 'serial' | 'local_serial', number>> = {
  one: 0x1,
  quorum: 0x4,
  all: 0x5,
  local_quorum: 0x6,
  serial: 0x8,
  local_serial: 0x9,
  local_one: 0xa,
};

const RECONNECT_MS = 500;
const KEEP_ALIVE_MS = 30_000;

/** Loads the driver. The client connects with its first request. */
export async function createClient(settings: CassandraSettings): Promise<Client> {
  const { contactPoints, localDatacenter, username, password = '', tls } = settings;
  const { default: driver } = await import('cassandra-driver');
  return new driver.Client({
    contactPoints: [...contactPoints],
    localDataCenter: localDatacenter,
    applicationName: 'asof',
    ...(username !== undefined && { credentials: { username, password } }),
    ...(tls !== undefined && { sslOptions: tlsOptionsOf(tls) }),
    policies: { reconnection: new driver.policies.reconnection.ConstantReconnectionPolicy(RECONNECT_MS) },
    // The driver's heartbeat outlives a connection that fails to open, and would keep the process from ending.
    pooling: { heartBeatInterval: 0 },
    socketOptions: { keepAliveDelay: KEEP_ALIVE_MS },
    // Every value is turned into a string at once.
    encoding: { copyBuffer: false },
    // Each statement has the same effect when it is sent twice.
    queryOptions: { isIdempotent: true },
    monitorReporting: { enabled: false },
  });
}

function tlsOptionsOf({ caFile, certificateFile, keyFile, serverName }: TlsSettings): ConnectionOptions {
  const [ca, cert, key] = [caFile, certificateFile, keyFile].map((path) => {
    try {
      return path === undefined ? undefined : readFileSync(path);
    } catch (error) {
      throw scriptError(`cannot read a TLS file for Cassandra: ${messageOf(error)}`);
    }
  });
  // The driver checks no certificate unless it is told to.
  return { rejectUnauthorized: true, ca, cert, key, servername: serverName };
}
