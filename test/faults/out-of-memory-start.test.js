import { expect, test } from 'vitest';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until as waitUntil } from '../support/until.js';

test.each(['noeviction', 'volatile-lru'])(
  'sidecars start, drain the map and answer _flush on a Redis that is out of memory under %s',
  async (policy) => {
    const fixture = await startRig({ redisArgs: ['--maxmemory-policy', policy] });
    await fixture.start();
    await fixture.block('write', true);
    await fixture.fill(range(300));
    await waitUntil(async () => (await fixture.status()).pending === 300);
    await fixture.api.close();
    await fixture.redis.config('SET', 'maxmemory', 1);
    await fixture.block('write', false);

    const sidecars = [await fixture.sidecar({ nodeId: 'a' }), await fixture.sidecar({ nodeId: 'b' })];
    for (const sidecar of sidecars)
      await waitUntil(async () => (await sidecar.request('GET', '/readyz')).status === 200);
    await fixture.reaches(documentsOf(range(300)));
    // One of the two must reach the listener without a subscription.
    for (const [n, sidecar] of sidecars.entries()) {
      fixture.api = sidecar;
      await fixture.remove([n]);
      await fixture.flush();
      expect(await fixture.count()).toBe(299 - n);
    }
    const status = await fixture.status();
    expect(status).toMatchObject({ pending: 0, problem: null, feed: 'scan' });
    expect(status.warnings).toContainEqual(expect.stringContaining('refuses SUBSCRIBE'));
    expect(status.counters.indexed).toBeGreaterThanOrEqual(300);
    // The history has a TTL, so a volatile-* policy evicts it.
    if (policy === 'noeviction')
      expect(JSON.stringify(await fixture.ok('GET', '/_history'))).toMatch(/\b[ab] became the listener/);

    await fixture.redis.config('SET', 'maxmemory', 0);
    await fixture.fill([0, 1]);
    await fixture.reaches(documentsOf(range(300)));
    await waitUntil(async () => (await fixture.status()).feed === 'tracking');
    const busChannel = `${fixture.namespace}:{_gr:group}:bus`;
    await waitUntil(async () => (await fixture.redis.pubsub('NUMSUB', busChannel))[1] === 2);
  },
);
