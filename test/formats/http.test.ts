import { once } from 'node:events';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { HttpClient } from '../../src/formats/http.js';

async function serving(handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return new URL(`http://127.0.0.1:${server.address().port}/`);
}

const timeoutMs = 60_000;

test('a redirect is not followed', async () => {
  const seen = [];
  const url = await serving((request, response) => {
    seen.push([request.method, request.url, request.headers.authorization, 'accept' in request.headers]);
    response.writeHead(307, { location: '/elsewhere' }).end('moved');
  });
  const request = { headers: { authorization: 'Bearer t', accept: undefined }, body: '{}' };
  expect(await new HttpClient({ timeoutMs }).send(url, request)).toEqual({ status: 307, text: 'moved' });
  expect(seen).toEqual([['POST', '/', 'Bearer t', false]]);
});

test('an answer over the limit fails', async () => {
  const url = await serving((_, response) => response.end(Buffer.alloc(2 << 20)));
  const sent = new HttpClient({ timeoutMs, answerBytesMax: 1 << 20 }).send(url, { headers: {} });
  await expect(sent).rejects.toThrow('its answer is over 1 MB');
});

test('a silent server fails the request', async () => {
  const sent = new HttpClient({ timeoutMs: 50 }).send(await serving(() => {}), { headers: {} });
  await expect(sent).rejects.toThrow('no answer came within 0.05 s');
});

test('closing fails the requests under way', async () => {
  const client = new HttpClient({ timeoutMs, connections: 1 });
  await expect(client.send(await serving(() => client.close()), { headers: {} })).rejects.toThrow(/destroyed/);
});
