import { once } from 'node:events';
import { createServer } from 'node:net';
import { setImmediate as tick } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { Connection, TransportError } from '../../src/connectors/kafka/client/connection.js';
import { scram } from '../../src/connectors/kafka/client/sasl.js';

const REQUEST = { apiKey: 18, version: 0, encode: () => {} };
const words = (...values) => Buffer.from(Int32Array.from(values).buffer).swap32();

/** To a server that calls `answer` once requests come. */
async function connectionTo(answer, requestTimeoutMs = 60_000) {
  const server = createServer({ noDelay: true }, (socket) =>
    socket.on('error', () => {}).once('data', () => answer(socket)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connection = new Connection(
    { host: '127.0.0.1', port: server.address().port },
    { clientId: 't', requestTimeoutMs },
  );
  onTestFinished(() => {
    connection.close();
    server.close();
  });
  return connection;
}

test.each([1, 5, 13, 36])('answers reach their requests when they come %i bytes at a time', async (step) => {
  const bytes = words(8, 1, 10, 8, 2, 20, 8, 3, 30);
  const connection = await connectionTo(async (socket) => {
    for (let at = 0; at < bytes.length; at += step, await tick()) socket.write(bytes.subarray(at, at + step));
  });
  const answers = await Promise.all([1, 2, 3].map(() => connection.send(REQUEST)));
  expect(answers.map((answer) => answer.readInt32())).toEqual([10, 20, 30]);
});

test.each([
  ['hangs up', (socket) => socket.end(words(8, 1)), /was closed/],
  ['answers another request', (socket) => socket.write(words(4, 7)), /not made/],
  ['speaks HTTP', (socket) => socket.write('HTTP/1.1 400 Bad Request\r\n'), /not in the Kafka protocol/],
  ['says nothing', () => {}, /timed out after 20 ms/, 20],
])('a server that %s fails the requests under way, and later ones', async (_, answer, message, timeoutMs) => {
  const connection = await connectionTo(answer, timeoutMs);
  const failures = await Promise.all([1, 2].map(() => connection.send(REQUEST).catch((error) => error)));
  expect(failures).toEqual([expect.any(TransportError), expect.any(TransportError)]);
  await expect(connection.send(REQUEST)).rejects.toThrow(message);
});

// The example of RFC 7677.
const NONCE = 'rOprNGfwEbeRWgbNEkqO';
const FULL_NONCE = `${NONCE}%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0`;
const CHALLENGE = `r=${FULL_NONCE},s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096`;

async function sentByScram(...replies) {
  const sent = [];
  const login = { mechanism: 'SCRAM-SHA-256', username: 'user', password: 'pencil' };
  await scram(async (message) => replies[sent.push(message) - 1], login, NONCE);
  return sent;
}

test('SCRAM gives the messages of its standard, and trusts only a broker that knows the password', async () => {
  expect(await sentByScram(CHALLENGE, 'v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=')).toEqual([
    `n,,n=user,r=${NONCE}`,
    `c=biws,r=${FULL_NONCE},p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=`,
  ]);
  await expect(sentByScram(CHALLENGE, 'v=AAAA')).rejects.toThrow('did not prove');
  await expect(sentByScram(CHALLENGE.replace('rOpr', 'else'))).rejects.toThrow('challenge is not valid');
  await expect(sentByScram(CHALLENGE.replace('i=4096', 'i=4095'))).rejects.toThrow('challenge is not valid');
});
