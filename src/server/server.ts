import { createRequire } from 'node:module';
import type { AddressInfo } from 'node:net';
import swagger from '@fastify/swagger';
import fastify, { type FastifyInstance, type FastifySchemaValidationError } from 'fastify';
import { badQuery, notReady } from '../runtime/queries/errors.js';
import type { Listener, Served, ServerOptions } from '../inspect/queries/listener.js';
import { admit, noteArrival } from '../runtime/queries/pace.js';
import { AsofError, messageOf } from '../types/errors.js';
import { type Endpoint, parseAdvertised, parseListen, urlOf } from './address.js';
import { addConsoleRoutes } from './console-routes.js';
import type { AddRoutes, ServerContext } from './context.js';
import { FAULT, HttpError, refusalOf, refuse } from './errors.js';
import { guardOf, tokenFor, URL_LENGTH_MAX } from './guard.js';
import { addMetrics } from './metrics.js';
import { addPeerRoute } from './peer-route.js';
import { addStatusRoutes } from './status-routes.js';
import { addStoreRoutes } from './store-routes.js';
import { addWhyRoute } from './why-route.js';

const ROUTES: readonly AddRoutes[] = [
  addMetrics,
  addStatusRoutes,
  addStoreRoutes,
  addWhyRoute,
  addPeerRoute,
  addConsoleRoutes,
];

const HEADERS = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
const REQUEST_TIMEOUT_MS = 30_000;

export async function startServer(options: ServerOptions): Promise<Listener> {
  const endpoint = parseListen(options.listen);
  const advertise = parseAdvertised(options.advertise);
  const token = tokenFor(endpoint.host, options.token);
  let served: Served | undefined;
  const context: ServerContext = {
    served() {
      if (served === undefined) throw notReady('the run is starting');
      return served;
    },
    openScans: 0,
    report: (error) =>
      options.onWarning?.(`a request met a fault in asof: ${(error as Error).stack ?? messageOf(error)}`),
  };
  const app = await createApp(context, guardOf(endpoint.host, advertise(endpoint).host, token), token !== undefined);
  await listen(app, endpoint);
  const own = { host: endpoint.host, port: (app.server.address() as AddressInfo).port };
  return {
    url: urlOf(own),
    advertised: { url: urlOf(advertise(own)), token },
    serve: (subject) => void (served = subject),
    close: () => app.close(),
  };
}

async function createApp(
  context: ServerContext,
  guard: ReturnType<typeof guardOf>,
  hasToken: boolean,
): Promise<FastifyInstance> {
  const app = fastify({
    // A stream may have no end in sight, and must not keep the process from ending.
    forceCloseConnections: true,
    requestTimeout: REQUEST_TIMEOUT_MS,
    http: { maxHeaderSize: 4 * URL_LENGTH_MAX },
    routerOptions: { maxParamLength: URL_LENGTH_MAX },
    ajv: { customOptions: { removeAdditional: false, useDefaults: false } },
    schemaErrorFormatter: ([error]) => badQuery(explainInvalid(error)),
    frameworkErrors: (_, request, reply) => {
      const problem = badQuery('bad key or path: a % in a URL must start an escape of UTF-8; write a % itself as %25');
      void refuse(reply, refusalOf(guard(request) ?? problem) ?? FAULT);
    },
  });
  app.addHook('onRequest', (request, reply, done) => {
    reply.headers(HEADERS);
    // An empty parameter is one that was not given, as in `?from=&to=`.
    const query = request.query as Record<string, unknown>;
    for (const name in query) if (query[name] === '') delete query[name];
    const refusal = guard(request);
    if (refusal === undefined) admit(done);
    else done(refusal);
  });
  app.server.on('connection', noteArrival);
  app.setErrorHandler((error, _, reply) => {
    const refusal = refusalOf(error);
    if (refusal === undefined) context.report(error);
    return refuse(reply, refusal ?? FAULT);
  });
  app.setNotFoundHandler(({ method }, reply) => {
    if (method === 'GET' || method === 'HEAD') {
      throw new HttpError(404, 'there is no such route; /openapi.json lists them, and a / in a key is written %2F');
    }
    reply.header('allow', 'GET, HEAD');
    throw new HttpError(405, 'the state can only be read; use GET');
  });
  const { version } = createRequire(import.meta.url)('asof/package.json') as { version: string };
  await app.register(swagger, {
    openapi: {
      openapi: '3.1.0',
      info: { title: 'asof', description: "Queries on a pipeline's state, and its health", version },
      components: { securitySchemes: { token: { type: 'http', scheme: 'bearer' } } },
      security: hasToken ? [{ token: [] }] : [],
    },
  });
  app.get('/openapi.json', { schema: { hide: true } }, () => app.swagger());
  for (const add of ROUTES) add(app, context);
  return app;
}

function explainInvalid({ instancePath, params, message }: FastifySchemaValidationError): string {
  const { additionalProperty, missingProperty, allowedValues } = params as {
    additionalProperty?: string;
    missingProperty?: string;
    allowedValues?: string[];
  };
  if (missingProperty !== undefined) return `the parameter \`${missingProperty}\` is missing`;
  if (additionalProperty !== undefined) return `unknown parameter \`${additionalProperty}\`; /openapi.json lists them`;
  const rule = allowedValues
    ? `must be ${allowedValues.join(' or ')}`
    : message === 'must be string'
      ? 'must be given once'
      : message;
  return `bad \`${instancePath.slice(1)}\`: it ${rule}`;
}

const LISTEN_FAULTS = new Map([
  ['EADDRINUSE', 'the port is in use; choose another, or 0 for a free one'],
  ['EACCES', 'permission is denied; choose a port above 1023'],
  ['EADDRNOTAVAIL', 'this machine has no such address'],
  ['ENOTFOUND', 'there is no such host'],
]);

async function listen(app: FastifyInstance, endpoint: Endpoint): Promise<void> {
  await app.ready();
  try {
    await app.listen({ ...endpoint });
  } catch (cause) {
    await app.close();
    const problem = LISTEN_FAULTS.get((cause as NodeJS.ErrnoException).code ?? '') ?? messageOf(cause);
    throw new AsofError('connection', `cannot listen on ${urlOf(endpoint)}: ${problem}`, { cause });
  }
}
