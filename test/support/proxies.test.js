import { connect } from 'node:net';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { startRedis } from '../servers/redis.js';
import { startHttpProxy } from './http-proxy.js';
import { startTcpProxy } from './tcp-proxy.js';
import { until } from './until.js';

let redis;
beforeAll(async () => {
  redis = await startRedis();
});
afterAll(() => redis.stop());

async function tcpProxy() {
  const proxy = await startTcpProxy(redis.port);
  onTestFinished(proxy.stop);
  const open = (command) => {
    const socket = connect(proxy.port, '127.0.0.1').on('error', () => {});
    const received = [];
    socket.setEncoding('utf8').on('data', (text) => received.push(text));
    socket.write(`${command}\r\n`);
    return { socket, received, hears: (text) => until(() => received.join('').includes(text)) };
  };
  return { ...proxy, open };
}

test('a cut closes connections until it is restored', async () => {
  const proxy = await tcpProxy();
  const before = proxy.open('PING');
  await before.hears('PONG');
  proxy.cut();
  const during = proxy.open('PING');
  await until(() => before.socket.closed && during.socket.closed);
  expect(during.received).toEqual([]);
  proxy.restore();
  await proxy.open('PING').hears('PONG');
});

test('swallowing silences the chosen connections only, and keeps them open', async () => {
  const proxy = await tcpProxy();
  const [chosen, other] = ['chosen', 'other'].map((name) => proxy.open(`SUBSCRIBE news ${name}`));
  await Promise.all([chosen.hears('chosen'), other.hears('other')]);
  proxy.swallow(({ sent }) => sent.includes('chosen'));
  await proxy.open('PUBLISH news first').hears(':2');
  await proxy.open('PUBLISH news second').hears(':2');
  await other.hears('second');
  expect(chosen.received.join('')).not.toContain('first');
  expect(chosen.socket.closed).toBe(false);
});

test('fragments add up to the whole reply', async () => {
  const proxy = await tcpProxy();
  proxy.fragment(3);
  const client = proxy.open(`ECHO ${'abcdefg'.repeat(40)}`);
  await client.hears(`$280\r\n${'abcdefg'.repeat(40)}\r\n`);
  expect(client.received.length).toBeGreaterThan(1);
});

test('an HTTP request can be refused, or forwarded after its client has gone', async () => {
  const proxy = await startHttpProxy(process.env.GRID_RIVER_TEST_ELASTICSEARCH);
  onTestFinished(proxy.stop);
  const health = () => fetch(`${proxy.url}/_cluster/health`);
  expect(await (await health()).json()).toHaveProperty('cluster_name');

  proxy.intercept(() => ({ status: 429 }));
  expect((await health()).status).toBe(429);

  let release;
  proxy.intercept((_request, forward) => {
    release = forward;
    throw new Error('dropped');
  });
  await expect(health()).rejects.toThrow();
  expect((await release()).status).toBe(200);
});
