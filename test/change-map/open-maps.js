import { pino } from 'pino';
import { onTestFinished } from 'vitest';
import { openPartitions } from '../../src/change-map/open-partitions.ts';
import { parseRedisUrl } from '../../src/redis/endpoint.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { startRedis } from '../servers/redis.js';
import { until } from '../support/until.js';

/** A target's partitions on a Redis that ends with the test. */
export async function openMaps(count = 1) {
  const server = await startRedis();
  const store = new StateStore(parseRedisUrl(server.url), 'test', pino({ level: 'silent' }));
  onTestFinished(() => Promise.all([store.close(), server.kill()]));
  await until(() => !store.problem);
  const owner = { revision: 1, cap: 100, confirm: async () => ({ updated: 1, paused: false }) };
  const tags = Array.from({ length: count }, (_, at) => `map${at}`);
  return openPartitions(store, tags, owner, { tell() {} });
}
