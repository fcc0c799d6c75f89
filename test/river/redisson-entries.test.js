import { expect, test } from 'vitest';
import { javaKeys } from '../../src/grid-listener/java-keys.ts';
import { startRig } from '../support/rig.js';

const SUBKEYS = { redisArgs: ['--notify-keyspace-events', 'KAS'] };
const RIVER = { redis: { keys: undefined, hash: 'map', preset: 'redisson' } };
const [TTL_SET, IDLE_SET] = ['redisson__timeout__set:{map}', 'redisson__idle__set:{map}'];

/** An empty JSON object after the header of an RMapCache value: the max-idle time, and the length. */
const CACHED_VALUE = Buffer.concat([Buffer.alloc(8), Buffer.of(2, 0, 0, 0, 0, 0, 0, 0), Buffer.from('{}')]);

test('an RMapCache entry leaves the index when its TTL or max-idle time ends', async () => {
  const rig = await startRig(SUBKEYS);
  for (const name of ['"ttl"', '"idle"', '"lasting"']) {
    await rig.redis.hset('map', name, CACHED_VALUE);
    await rig.redis.zadd(TTL_SET, Date.now() + 3_600_000, name);
  }
  await rig.start(RIVER);
  const reconciledAt = await rig.reconciledAt();
  await rig.redis.zadd(TTL_SET, Date.now(), '"ttl"');
  await rig.flush();
  expect(await rig.indexed()).toEqual({ idle: {}, lasting: {} });
  await rig.redis.zadd(IDLE_SET, Date.now() + 200, '"idle"');
  await rig.reaches({ lasting: {} });
  expect(await rig.reconciledAt()).toEqual(reconciledAt);
});

test('a key with a lone surrogate is a listed failure, and blocks no other', async () => {
  const rig = await startRig(SUBKEYS);
  const jacksonName = '"a\\uD83D"';
  const [javaName] = javaKeys.encode({ type: 'string', text: '\udc00b' });
  await rig.redis.hset('map', jacksonName, '{}', '"first"', '{}');
  await rig.sidecar();
  await rig.put(RIVER);
  await rig.ok('POST', '/_flush?timeout=15s');
  await rig.redis.hset('map', javaName, '{}', '"second"', '{}');
  expect(await rig.flush()).toMatchObject({ failures: 2 });
  expect(await rig.indexed()).toEqual({ first: {}, second: {} });
  expect(await rig.failures()).toEqual({
    'a\ufffdud83d': expect.stringContaining('"a\\ud83d" has a lone surrogate'),
    '\ufffdudc00b': expect.stringContaining('lone surrogate'),
  });
  expect((await rig.call('POST', '/_flush', { ids: ['a\ud83d'] })).status).toBe(400);
  expect((await rig.call('POST', '/_changes', { op: 'add', id: 'a\ud83d' })).status).toBe(400);
  await rig.redis.hdel('map', jacksonName, javaName);
  expect(await rig.flush()).toMatchObject({ failures: 0 });
});

test('a failure reason with a lone surrogate blocks nothing', async () => {
  const rig = await startRig();
  await rig.redis.mset('p:bad', '{"reason":"a\\ud83d"}', 'p:good', '{}');
  await rig.sidecar();
  await rig.put({ pipeline: [{ jsonata: 'reason ? $error(reason) : $' }] });
  expect(await rig.ok('POST', '/_flush?timeout=15s')).toMatchObject({ failures: 1 });
  expect(await rig.failures()).toEqual({ 'p:bad': expect.stringContaining('a\ufffd') });
});
