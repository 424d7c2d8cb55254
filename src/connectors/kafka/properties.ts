import { resolve } from 'node:path';
import type { Options } from '../../types/options.js';
import {
  type Address,
  type BatchConfig,
  type ClientConfig,
  DEFAULT_BATCHING,
  type Pem,
  type TlsConfig,
} from './client/config.js';
import { COMPRESSIONS } from './records/compression.js';
import { readSasl } from './sign-in/options.js';
import type { KafkaTokenFunction } from '../kafka-token.js';

/** The options under `properties.`, which have the names of Kafka's Java client. */
export interface Properties {
  readonly client: ClientConfig;
  readonly batching: BatchConfig;
  readonly groupId: string | undefined;
  /** Makes an instance a static member of its group. */
  readonly groupInstanceId: string | undefined;
  readonly offsetReset: 'earliest' | 'latest' | 'none' | undefined;
  readonly sessionTimeoutMs: number;
  readonly transactionTimeoutMs: number | undefined;
  /** Those that are set and have no meaning here, such as `linger.ms`. */
  readonly ignored: readonly string[];
}

/** They tune what asof does in its own way, and change no result. */
const TUNING =
  /^(acks|retries|linger\.ms|buffer\.memory|check\.crcs|client\.(rack|dns\.lookup)|allow\.auto\.create\.topics|enable\.(idempotence|auto\.commit)|partition\.assignment\.strategy|ssl\.(protocol|enabled\.protocols|endpoint\.identification\.algorithm|(key|trust)store\.password)|(key|value)\.(de)?serializer|(max|fetch|metadata|retry|reconnect|socket|send|receive|delivery|heartbeat|connections|auto\.commit|sasl\.login\.(refresh|retry|connect)|commit|metrics)\..+)$/;

export function readProperties(options: Options, baseDir: string, kafkaToken?: KafkaTokenFunction): Properties {
  const protocol =
    options.choice('security.protocol', ['PLAINTEXT', 'SSL', 'SASL_PLAINTEXT', 'SASL_SSL']) ?? 'PLAINTEXT';
  const tls = readTls(options, baseDir);
  const servers = readServers(options);
  const sasl = readSasl(options, { isUsed: protocol.startsWith('SASL'), servers, baseDir, kafkaToken });
  if (!protocol.endsWith('SSL') && (tls.authorities ?? tls.key)) {
    throw options.invalid('security.protocol', 'must be SSL or SASL_SSL for the certificates to be used');
  }
  if (options.choice('isolation.level', ['read_committed', 'read_uncommitted']) === 'read_uncommitted') {
    throw options.invalid(
      'isolation.level',
      'cannot be read_uncommitted, as asof never reads aborted records; remove it',
    );
  }
  const ignored = options.names().filter((name) => TUNING.test(name));
  for (const name of ignored) options.text(name);
  return {
    client: {
      servers,
      clientId: options.text('client.id') ?? 'asof',
      requestTimeoutMs: options.integer('request.timeout.ms', 1) ?? 30_000,
      connectTimeoutMs: options.integer('default.api.timeout.ms', 1) ?? 10_000,
      tls: protocol.endsWith('SSL') ? tls : undefined,
      sasl,
    },
    batching: {
      compression: options.choice('compression.type', COMPRESSIONS) ?? DEFAULT_BATCHING.compression,
      batchBytes: options.integer('batch.size', 1) ?? DEFAULT_BATCHING.batchBytes,
    },
    groupId: options.text('group.id'),
    groupInstanceId: readInstanceId(options),
    offsetReset: options.choice('auto.offset.reset', ['earliest', 'latest', 'none']),
    sessionTimeoutMs: options.integer('session.timeout.ms', 1) ?? 8000,
    transactionTimeoutMs: options.integer('transaction.timeout.ms', 1),
    ignored,
  };
}

function readInstanceId(options: Options): string | undefined {
  const name = 'group.instance.id';
  const id = options.text(name);
  if (id === undefined || /^[\w.-]{1,249}$/.test(id)) return id;
  throw options.invalid(name, "must be up to 249 letters, digits, '.', '_' and '-', and differ between instances");
}

function readServers(options: Options): Address[] {
  const name = 'bootstrap.servers';
  const entries = options
    .required(name, 'localhost:9092')
    .split(/[,;]/)
    .map((entry) => entry.trim());
  return entries
    .filter((entry, index) => entry !== '' || index === 0)
    .map((entry) => {
      const parts = /^(?:\w+:\/\/)?(?:\[([^\]]+)\]|([^\s:/@]+)):(\d{1,5})$/.exec(entry);
      const port = Number(parts?.[3]);
      if (parts === null || port < 1 || port > 65_535)
        throw options.invalid(name, "must be hosts with ports, such as 'kafka-1:9092,kafka-2:9092'");
      return { host: parts[1] ?? parts[2], port };
    });
}

function readTls(options: Options, baseDir: string): TlsConfig {
  const pem = (textOption: string, fileOption: string): Pem | undefined => {
    const [text, path] = [options.text(textOption), options.text(fileOption)];
    if (text !== undefined) return { text };
    return path === undefined ? undefined : { path: resolve(baseDir, path), option: `properties.${fileOption}` };
  };
  for (const name of ['ssl.truststore.type', 'ssl.keystore.type']) {
    if ((options.text(name) ?? 'PEM').toUpperCase() === 'PEM') continue;
    throw options.invalid(name, 'must be PEM; convert the store with `keytool -list -rfc` or `openssl pkcs12 -nodes`');
  }
  return {
    authorities: pem('ssl.truststore.certificates', 'ssl.truststore.location'),
    certificate: pem('ssl.keystore.certificate.chain', 'ssl.keystore.location'),
    key: pem('ssl.keystore.key', 'ssl.keystore.location'),
    passphrase: options.text('ssl.key.password'),
  };
}
