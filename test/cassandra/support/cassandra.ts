import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { afterAll, describe, inject, onTestFinished } from 'vitest';
import { CASSANDRA_USER } from '../../../scripts/services/cassandra.mjs';
import { openState } from '../../../src/index.js';
import { CassandraSession } from '../../../src/backends/cassandra/session.js';
import { type CassandraOptions, cassandraSettingsOf } from '../../../src/backends/cassandra/settings.js';

/** The node that all files share, or null without Java. */
export const node = inject('cassandra');
export const describeCassandra = describe.skipIf(node === null);

export function unique(stem: string): string {
  return `${stem}_${randomBytes(4).toString('hex')}`;
}

export function options(more: Partial<CassandraOptions> = {}): CassandraOptions {
  return { contactPoints: node?.servers ?? 'none', ...CASSANDRA_USER, ...more };
}

/** The same, as the `SET` statements of a script. */
export function settings(more: Partial<CassandraOptions> = {}): string {
  const kebab = (name: string) => name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`);
  const keys = Object.entries(options(more)).map(
    ([name, value]) => `SET 'asof.cassandra.${kebab(name)}' = '${String(value)}';`,
  );
  return ["SET 'asof.state.backend' = 'cassandra';", ...keys].join('\n');
}

/** It is closed when the file's tests have run, and not by what it is given to. */
export function sharedSession(more: Partial<CassandraOptions> = {}): CassandraSession {
  const session = new CassandraSession(cassandraSettingsOf(options(more)), { role: 'work' });
  const close = session.close.bind(session);
  afterAll(close);
  return Object.assign(session, { close: async () => {} });
}

export async function stateOf(application: string, more: Partial<CassandraOptions> = {}) {
  const state = await openState({ application, cassandra: options(more) });
  onTestFinished(() => state.close());
  return state;
}

/** Whether a key or a value of any entry holds the text, deleted keys too. */
export async function holdsText(session: CassandraSession, text: string): Promise<boolean> {
  const rows = await session.read<Record<string, Buffer>>(`SELECT key, value FROM ${session.tables.entries}`, []);
  return rows.some(({ key, value }) => key?.includes(text) || value?.includes(text));
}

const PROTOCOL_VERSION = 4;

function errorFrame(request: Buffer, { code, message }: { code: number; message: string }): Buffer {
  const head = Buffer.from([0x80 | PROTOCOL_VERSION, 0, request[2], request[3], ...Buffer.alloc(11)]);
  head.writeInt32BE(6 + message.length, 5);
  head.writeInt32BE(code, 9);
  head.writeInt16BE(message.length, 13);
  return Buffer.concat([head, Buffer.from(message)]);
}

/** A way to the node that can be cut, as in an outage, while other tests go on using the node. */
export async function openLine() {
  const [host, port] = node.servers.split(':');
  const sockets = new Set<Socket>();
  let isUp = true;
  let cutsAt: string | undefined;
  let refusal: { opcodes: number[]; code: number; message: string } | undefined;
  let refusals = 0;
  const cut = () => {
    isUp = false;
    for (const socket of sockets) socket.destroy();
  };
  const server = createServer((near) => {
    if (!isUp) return void near.on('error', () => {}).once('data', () => near.destroy());
    const far = connect(Number(port), host);
    let recent = Buffer.alloc(0);
    near.on('data', (bytes: Buffer) => {
      recent = Buffer.concat([recent.subarray(-(cutsAt?.length ?? 1)), bytes]);
      if (cutsAt !== undefined && recent.includes(cutsAt)) cut();
      else if (bytes[0] === PROTOCOL_VERSION && refusal?.opcodes.includes(bytes[4])) {
        refusals++;
        near.write(errorFrame(bytes, refusal));
      } else far.write(bytes);
    });
    far.pipe(near);
    for (const socket of [near, far]) {
      sockets.add(socket.setNoDelay());
      socket.on('error', () => {}).on('close', () => [near, far].forEach((each) => sockets.delete(each.destroy())));
    }
  });
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => {
    cut();
    server.close();
  });
  return {
    contactPoints: `${host}:${(server.address() as AddressInfo).port}`,
    cut,
    isUp: () => isUp,
    /** Cuts it in place of the first request that holds the text. */
    cutAt: (text: string) => void (cutsAt = text),
    /** Answers each request with one of these opcodes by an error. */
    refuse: (next: typeof refusal) => void ([refusal, refusals] = [next, 0]),
    refusals: () => refusals,
    mend: () => void ([isUp, cutsAt] = [true, undefined]),
  };
}
