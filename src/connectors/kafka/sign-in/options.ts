import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { messageOf } from '../../../types/errors.js';
import type { Options } from '../../../types/options.js';
import type { KafkaTokenFunction } from '../../kafka-token.js';
import { type Address, formatAddress, type SaslConfig, type TokenSupply } from '../client/config.js';
import { fromClientCredentials } from './client-credentials.js';
import { fromMskIam } from './msk-iam.js';
import { cached, fromFunction, fromModule } from './tokens.js';

export interface SignInContext {
  /** Whether `security.protocol` asks for SASL. */
  readonly isUsed: boolean;
  readonly servers: readonly Address[];
  readonly baseDir: string;
  readonly kafkaToken: KafkaTokenFunction | undefined;
}

type Jaas = ReadonlyMap<string, string>;

const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512', 'OAUTHBEARER', 'AWS_MSK_IAM'] as const;
const HANDLERS = ['sasl.login.callback.handler.class', 'sasl.client.callback.handler.class'];
const ENDPOINT = 'sasl.oauthbearer.token.endpoint.url';
const MODULE = 'sasl.oauthbearer.token.module';
const EXTENSION = 'extension_';

/** `options` are those under `properties.`. */
export function readSasl(options: Options, context: SignInContext): SaslConfig | undefined {
  const mechanism = options.choice('sasl.mechanism', MECHANISMS) ?? 'PLAIN';
  const login = options.text('sasl.jaas.config');
  const jaas = jaasOf(login ?? '');
  const [username, password] = ['username', 'password'].map((name) => options.text(`sasl.${name}`) ?? jaas.get(name));
  const byToken = mechanism === 'OAUTHBEARER' || mechanism === 'AWS_MSK_IAM';
  if (!context.isUsed) {
    if ((login ?? username) === undefined && !byToken) return undefined;
    throw options.invalid('security.protocol', 'must be SASL_SSL or SASL_PLAINTEXT for the login to be used');
  }
  if (!byToken) {
    if (username !== undefined && password !== undefined) return { mechanism, username, password };
    const cure = "or set 'properties.sasl.username' and 'properties.sasl.password'";
    throw options.invalid('sasl.jaas.config', `must give username="..." and password="...", ${cure}`);
  }
  const isIam = namesIamHandler(options) || mechanism === 'AWS_MSK_IAM';
  const supply = isIam ? fromMskIam(options, jaas, context.servers) : readTokenSource(options, jaas, context);
  const extensions = [...jaas].flatMap(([name, value]) =>
    name.startsWith(EXTENSION) ? [[name.slice(EXTENSION.length), value] as const] : [],
  );
  return {
    mechanism: 'OAUTHBEARER',
    token: cached(async () => {
      const token = await supply();
      return { ...token, extensions: { ...Object.fromEntries(extensions), ...token.extensions } };
    }),
  };
}

function jaasOf(login: string): Jaas {
  const entries = login.matchAll(/([\w.]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|'((?:[^'\\]|\\.)*)'|([^\s;]+))/g);
  return new Map(
    Array.from(entries, ([, key, double, single, bare]) => [key, (double ?? single ?? bare).replace(/\\(.)/g, '$1')]),
  );
}

/** Kafka's and Amazon's own classes are understood, so that a Java client's properties can be copied. */
function namesIamHandler(options: Options): boolean {
  const classes = HANDLERS.map((name) => {
    const handler = options.text(name) ?? '';
    if (/^$|\.(OAuthBearerLogin|IAMOAuthBearerLogin|IAMClient)CallbackHandler$/.test(handler)) return handler;
    throw options.invalid(
      name,
      `names a Java class that asof cannot run; write it as a module, and set 'properties.${MODULE}'`,
    );
  });
  return classes.some((handler) => handler.includes('.IAM'));
}

function readTokenSource(options: Options, jaas: Jaas, context: SignInContext): TokenSupply {
  const { baseDir, kafkaToken } = context;
  const [endpoint, module] = [options.text(ENDPOINT), options.text(MODULE)];
  const servers = context.servers.map(formatAddress).join(',');
  if (endpoint !== undefined && module !== undefined)
    throw options.invalid(MODULE, `cannot stand beside 'properties.${ENDPOINT}'; remove one`);
  if (module !== undefined) return fromModule(resolve(baseDir, module), servers);
  if (endpoint === undefined) {
    if (kafkaToken !== undefined) return fromFunction(() => kafkaToken({ servers }), '`kafkaToken`');
    throw options.invalid(ENDPOINT, `is missing; set it or 'properties.${MODULE}', or give the session \`kafkaToken\``);
  }
  const url = URL.canParse(endpoint) ? new URL(endpoint) : undefined;
  if (url?.protocol === 'file:' && url.host === '')
    return fromFunction(() => readFile(url, 'utf8'), fileURLToPath(url));
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:')
    throw options.invalid(ENDPOINT, 'must start with https://, http:// or file:///');
  const required = (name: string, inJaas: string): string => {
    const value = options.text(`sasl.oauthbearer.client.credentials.${name}`) ?? jaas.get(inJaas);
    if (value !== undefined) return value;
    throw options.invalid(
      'sasl.jaas.config',
      `must give ${inJaas}="...", or set 'properties.sasl.oauthbearer.client.credentials.${name}'`,
    );
  };
  return fromClientCredentials({
    url,
    clientId: required('client.id', 'clientId'),
    clientSecret: required('client.secret', 'clientSecret'),
    scope: options.text('sasl.oauthbearer.scope') ?? jaas.get('scope'),
    encodesHeader: options.flag('sasl.oauthbearer.header.urlencode') ?? false,
    authorities: readAuthorities(options, jaas.get('ssl.truststore.location'), baseDir),
    timeoutMs: options.integer('sasl.login.read.timeout.ms', 1) ?? 5000,
  });
}

function readAuthorities(options: Options, path: string | undefined, baseDir: string): Buffer | undefined {
  try {
    return path === undefined ? undefined : readFileSync(resolve(baseDir, path));
  } catch (error) {
    throw options.invalid('sasl.jaas.config', `names a trust store that cannot be read: ${messageOf(error)}`);
  }
}
