import { type TSchema, Type } from 'typebox';
import { PEER_PATH } from '../inspect/queries/peer-client.js';
import type { PeerRequest } from '../runtime/queries/peer.js';
import type { AddRoutes } from './context.js';
import { HttpError } from './errors.js';

const Page = Type.Object({
  from: Type.String(),
  below: Type.Optional(Type.String()),
  reverse: Type.Boolean(),
  limit: Type.Integer({ minimum: 1, maximum: 4096 }),
});

const read = (kind: string, fields: Parameters<typeof Type.Object>[0]): TSchema =>
  Type.Object({ kind: Type.Literal(kind), ...fields });
const [map, store, key] = [Type.String(), Type.String(), Type.String()];

const Request = Type.Object({
  application: Type.String(),
  task: Type.Integer(),
  read: Type.Union([
    read('get', { map, key }),
    read('page', { map, page: Page }),
    read('count', { map }),
    read('slice', { store, key, position: Type.Array(Type.String(), { minItems: 3, maxItems: 3 }) }),
    read('keys', { store, page: Page }),
    read('whole', { store }),
    read('stores', {}),
  ]),
});

/** Where the other instances of a Kafka application read this one's tasks. */
export const addPeerRoute: AddRoutes = (app, context) => {
  app.post<{ Body: PeerRequest }>(PEER_PATH, { schema: { hide: true, body: Request } }, async ({ body }) => {
    const { source } = context.served().queries;
    if (source.answerPeer === undefined) throw new HttpError(404, 'this process is no instance of a Kafka application');
    return { answer: (await source.answerPeer(body)) ?? null };
  });
};
