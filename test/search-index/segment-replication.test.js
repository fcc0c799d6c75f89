import { afterAll, beforeAll, expect, test } from 'vitest';
import { startOpenSearchCluster } from '../servers/opensearch-cluster.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { searchClient } from '../support/search-client.js';
import { until } from '../support/until.js';

let cluster;
beforeAll(async () => {
  cluster = await startOpenSearchCluster({ settings: { 'cluster.indices.replication.strategy': 'SEGMENT' } });
}, 300_000);
afterAll(() => cluster?.stop());

/** Sends each search without a `preference` to a replica, which the cluster would do at random. */
const preferReplica = ({ path }, forward) =>
  /\/(_search|_count)(\?|$)/.test(path) && !path.includes('preference=')
    ? forward({ path: `${path}${path.includes('?') ? '&' : '?'}preference=_replica_first` })
    : forward();

/** At this rate, the smallest segment takes about half a second to reach a replica. */
const REPLICATION_RATE = '8kb';

async function startWithLaggingReplicas(document) {
  const search = searchClient(cluster.url);
  const limitRate = (rate) =>
    search('PUT', '/_cluster/settings', { persistent: { 'indices.replication.max_bytes_per_sec': rate } });
  await limitRate(null);
  const fixture = await startRig({ searchUrl: cluster.url, proxied: true });
  fixture.proxy.intercept(preferReplica);
  await fixture.start(document);
  await search('GET', '/_cluster/health?wait_for_status=green');
  await limitRate(REPLICATION_RATE);
  return fixture;
}

test('a change of a related key finds the dependents that a replica of the lineage index lacks', async () => {
  const fixture = await startWithLaggingReplicas({
    pipeline: [{ lookup: { key: 'maker:${n}', into: 'maker' } }],
  });
  await fixture.search('PUT', `/${await fixture.lineages()}/_settings`, { refresh_interval: -1 });
  await fixture.fill([1]);
  await until(() => fixture.search('GET', `/${fixture.name}/_doc/p:1`));
  await fixture.redis.set('maker:1', '{"rank":1}');
  await fixture.flush();
  expect(await fixture.indexed(fixture.name, 'preference=_primary')).toEqual({
    'p:1': { n: 1, maker: { rank: 1 } },
  });
});

test('_flush waits until the replicas show writes and deletes, also while other writes continue', async () => {
  const fixture = await startWithLaggingReplicas({ index: { settings: { number_of_shards: 2 } } });
  const searchReplicas = () => fixture.indexed(fixture.name, 'preference=_replica');
  await fixture.fill(range(4));
  await fixture.flush();
  expect(await searchReplicas()).toEqual(documentsOf(range(4)));

  await fixture.remove([0]);
  await fixture.ok('POST', '/_flush', { ids: ['p:0'] });
  expect(await searchReplicas()).toEqual(documentsOf(range(3, 1)));

  // A primary gets new segments faster than its replica can copy them.
  let pollCount = 0;
  fixture.proxy.intercept(async (request, forward) => {
    if (request.path.endsWith('/_segments') && pollCount++ % 8 === 0)
      await fixture.search('PUT', `/${fixture.name}/_doc/other?refresh=true`, { pollCount });
    return forward();
  });
  await fixture.fill([0]);
  await fixture.flush();
  expect(await searchReplicas()).toMatchObject(documentsOf(range(4)));
});
