import { resolve } from 'node:path';
import { scriptError } from '../../types/errors.js';
import { Options } from '../../types/options.js';
import { show } from '../../state/codecs/codec.js';

const CONSISTENCIES = ['local_quorum', 'quorum', 'all', 'local_one', 'one'] as const;
export type Consistency = (typeof CONSISTENCIES)[number];

/** How to reach Cassandra. Each has a `SET` key too: `contactPoints` is `asof.cassandra.contact-points`. */
export interface CassandraOptions {
  /** `host` or `host:port`, as a list or with commas between. */
  readonly contactPoints: string | readonly string[];
  /** By default `datacenter1`. */
  readonly localDatacenter?: string;
  /** By default `asof`. */
  readonly keyspace?: string;
  /** Begins the name of each table. By default `asof`. */
  readonly tablePrefix?: string;
  /** Whether a missing keyspace or table is created. By default it is. */
  readonly createSchema?: boolean;
  /** Of a keyspace that is created. By default 3, or the number of nodes if there are fewer. */
  readonly replicationFactor?: number;
  /** Of a pipeline's own reads and writes. By default `local_quorum`. */
  readonly consistency?: Consistency;
  /** Of queries. By default the same. */
  readonly queryConsistency?: Consistency;
  readonly username?: string;
  readonly password?: string;
  /** Any other `tls` option turns it on too. */
  readonly tls?: boolean;
  /** The authorities to trust, in PEM, in place of the system's. */
  readonly tlsCaFile?: string;
  readonly tlsCertificateFile?: string;
  readonly tlsKeyFile?: string;
  /** The name that the nodes' certificates must have, in place of their addresses. */
  readonly tlsServerName?: string;
  /** Whether a query may count a whole store, which reads all of it. By default it may. */
  readonly allowCount?: boolean;
  /** How many requests a process has under way at most. By default 32. */
  readonly maxRequests?: number;
  /** About the most that one Cassandra partition holds, in bytes or as `'32 MB'`, which is the default. */
  readonly bucketSize?: number | string;
}

export interface TlsSettings {
  readonly caFile: string | undefined;
  readonly certificateFile: string | undefined;
  readonly keyFile: string | undefined;
  readonly serverName: string | undefined;
}

export interface CassandraSettings {
  /** Empty until they are set. */
  readonly contactPoints: readonly string[];
  readonly localDatacenter: string;
  readonly keyspace: string;
  readonly tablePrefix: string;
  readonly createsSchema: boolean;
  readonly replicationFactor: number | undefined;
  readonly consistency: Consistency;
  readonly queryConsistency: Consistency;
  readonly username: string | undefined;
  readonly password: string | undefined;
  readonly tls: TlsSettings | undefined;
  readonly allowsCount: boolean;
  readonly requestsMax: number;
  readonly bucketBytes: number;
}

const KEYSPACE_CHARS_MAX = 48;
/** Leaves room for the longest table's own name. */
const PREFIX_CHARS_MAX = 32;
const BUCKET_BYTES = { least: 1024, usual: 32 * 2 ** 20 };

/** Reads the keys under `asof.cassandra.`; files are relative to `baseDir`. */
export function readCassandraSettings(options: Options, baseDir = '.'): CassandraSettings {
  return read(options, (name) => name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`), baseDir);
}

export function cassandraSettingsOf(given: CassandraOptions): CassandraSettings {
  if (typeof given !== 'object' || given?.contactPoints === undefined) {
    throw scriptError("`cassandra` needs `contactPoints`, as in { contactPoints: '127.0.0.1:19042' }");
  }
  const entries = Object.entries(given).filter(([, value]) => value !== undefined);
  const options = new Options(entries.map(([name, value]) => ({ name, value: String(value) })));
  const settings = read(options, (name) => name, '.');
  options.refuseUnknown();
  return settings;
}

function read(options: Options, nameOf: (name: keyof CassandraOptions) => string, baseDir: string): CassandraSettings {
  const file = (name: keyof CassandraOptions): string | undefined => {
    const path = options.text(nameOf(name));
    return path === undefined ? undefined : resolve(baseDir, path);
  };
  const tls = {
    caFile: file('tlsCaFile'),
    certificateFile: file('tlsCertificateFile'),
    keyFile: file('tlsKeyFile'),
    serverName: options.text(nameOf('tlsServerName')),
  };
  const consistency = options.choice(nameOf('consistency'), CONSISTENCIES) ?? 'local_quorum';
  const bucketBytes = options.sizeBytes(nameOf('bucketSize')) ?? BUCKET_BYTES.usual;
  if (bucketBytes < BUCKET_BYTES.least) throw options.invalid(nameOf('bucketSize'), "must be at least '1 KB'");
  return {
    contactPoints: readContactPoints(options, nameOf('contactPoints')),
    localDatacenter: readDatacenter(options, nameOf('localDatacenter')),
    keyspace: readIdentifier(options, nameOf('keyspace'), KEYSPACE_CHARS_MAX),
    tablePrefix: readIdentifier(options, nameOf('tablePrefix'), PREFIX_CHARS_MAX),
    createsSchema: options.flag(nameOf('createSchema')) ?? true,
    replicationFactor: options.integer(nameOf('replicationFactor'), 1),
    consistency,
    queryConsistency: options.choice(nameOf('queryConsistency'), CONSISTENCIES) ?? consistency,
    username: options.text(nameOf('username')),
    password: options.text(nameOf('password')),
    tls: (options.flag(nameOf('tls')) ?? Object.values(tls).some((value) => value !== undefined)) ? tls : undefined,
    allowsCount: options.flag(nameOf('allowCount')) ?? true,
    requestsMax: options.integer(nameOf('maxRequests'), 1) ?? 32,
    bucketBytes,
  };
}

function readContactPoints(options: Options, name: string): string[] {
  const points =
    options
      .text(name)
      ?.trim()
      .split(/\s*,\s*/) ?? [];
  for (const point of points) {
    const parts = /^(?:[\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?$/i.exec(point);
    if (parts === null || Number(parts[1] ?? 1) < 1 || Number(parts[1]) > 0xffff) {
      throw options.invalid(name, "must be hosts with or without a port, such as '10.0.0.1:9042,10.0.0.2:9042'");
    }
  }
  return points;
}

function readDatacenter(options: Options, name: string): string {
  const text = options.text(name) ?? 'datacenter1';
  if (/^[\w.:-][\w .:-]*$/.test(text)) return text;
  throw options.invalid(name, `must be a name as \`nodetool status\` shows it, not ${show(text)}`);
}

/** Names are the one thing that a statement cannot bind. As in CQL, their case does not count. */
function readIdentifier(options: Options, name: string, charsMax: number): string {
  const text = options.text(name) ?? 'asof';
  if (/^[a-z]\w*$/i.test(text) && text.length <= charsMax) return text.toLowerCase();
  throw options.invalid(
    name,
    `must be at most ${charsMax} letters, digits and '_', with a letter first, not ${show(text)}`,
  );
}
