import { Redis } from 'ioredis';
import { afterAll, beforeAll, describe } from 'vitest';
import { redis } from '../../src/grid-listener/redis/index.ts';
import { startRedis } from '../servers/redis.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { gridConformance } from './conformance.js';

function describeFeed(flavour, feed) {
  let server;
  beforeAll(async () => {
    server = await startRedis({
      flavour,
      args: feed === 'keyspace' ? ['--notify-keyspace-events', 'KA'] : [],
    });
  });
  afterAll(() => server.stop());

  gridConformance(`the ${feed} feed`, async () => {
    const client = new Redis(server.url);
    await client.flushall();
    const proxy = await startTcpProxy(server.port);
    const settings = redis.settings.parse({ keys: 'p:*', url: `redis://127.0.0.1:${proxy.port}`, feed });
    return {
      grid: redis.open(settings, { namespace: 'test' }),
      proxy,
      id: (n) => `p:${n}`,
      put: (entries) => client.mset(entries.flatMap(([id, value]) => [id, JSON.stringify(value)])),
      remove: (id) => client.del(id),
      expire: (id, ms) => client.pexpire(id, ms),
      clear: () => client.flushdb(),
      async close() {
        client.disconnect();
        await proxy.stop();
      },
    };
  });
}

describe('redis', () => describeFeed('redis', 'tracking'));
describe('redis', () => describeFeed('redis', 'keyspace'));
describe('valkey', { tags: 'newer-redis' }, () => describeFeed('valkey', 'tracking'));
