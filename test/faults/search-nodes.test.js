import dns from 'node:dns';
import { expect, onTestFinished, test, vi } from 'vitest';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { StoredDocuments } from '../../src/search-index/stored-documents.ts';
import { timings } from '../../src/support/timings.ts';
import { freePort } from '../servers/process.js';
import { startHttpProxy } from '../support/http-proxy.js';
import { documentsOf, isBulk, range, startRig } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const SEARCH_URL = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
const isProbe = ({ path }) => path === '/_cluster/state/master_node';
const hang = () => new Promise(() => {});
const resetConnection = () => Promise.reject(new Error('reset'));

/** Starts `count` proxies in front of the search server, each of which acts as one node. */
async function startNodes(count) {
  const nodes = await Promise.all(range(count).map(() => startHttpProxy(SEARCH_URL)));
  onTestFinished(() => Promise.all(nodes.map((node) => node.stop())));
  return nodes;
}

function createClient(nodes) {
  const client = new SearchClient({ nodes: nodes.map(({ url }) => url) });
  onTestFinished(() => client.close());
  return client;
}

async function createIndex(rig) {
  await rig.search('PUT', `/${rig.name}/_doc/p:1?refresh=true`, { n: 1 });
  return { method: 'POST', path: [rig.name, '_bulk'], bulkBody: Buffer.from('{"index":{}}\n{}\n') };
}

test('a river works while each of three nodes in turn hangs, and status and doctor name that node', async () => {
  // No request may time out: only the probes can end a hanging one.
  overrideTimings({
    searchRequestTimeoutMs: 600_000,
    searchMetadataTimeoutMs: 600_000,
    searchProbeIntervalMs: 100,
    searchProbeTimeoutMs: 1000,
    indexCheckMs: 200,
  });
  const [rig, nodes] = await Promise.all([startRig(), startNodes(3)]);
  await rig.sidecar({ elasticsearch: nodes.map(({ url }) => url).join() });
  await rig.start();
  const getWarnings = async () =>
    (await rig.status()).warnings.filter((text) => text.includes('search node'));

  for (const [index, node] of nodes.entries()) {
    node.intercept(hang);
    await rig.fill([index]);
    await rig.flush();
    expect(await rig.indexed()).toEqual(documentsOf(range(index + 1)));
    await until(async () => (await getWarnings()).some((text) => text.includes(node.url)));
    node.intercept();
    await until(async () => (await getWarnings()).length === 0);
  }

  await nodes[1].stop();
  await rig.fill([3]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(4)));
  const { findings } = (await rig.api.request('POST', '/_doctor')).body;
  expect(findings).toContainEqual(
    expect.objectContaining({ result: 'warn', detail: expect.stringContaining(nodes[1].url) }),
  );
});

test('a write goes to another node if every address of a host name refuses it', async () => {
  const bulkRequest = await createIndex(await startRig());
  const refusingNode = { url: `http://localhost:${await freePort()}` };
  const addresses = ['127.0.0.1', '127.0.0.2'].map((address) => ({ address, family: 4 }));
  using _lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((_host, _options, callback) => callback(null, addresses));
  expect(await createClient([refusingNode, { url: SEARCH_URL }]).json(bulkRequest)).toMatchObject({
    errors: false,
  });
});

test('a write that a node refused goes to another node', async () => {
  const rig = await startRig();
  const bulkRequest = await createIndex(rig);
  const refusingNode = { url: `http://127.0.0.1:${await freePort()}` };
  expect(await createClient([refusingNode, { url: SEARCH_URL }]).json(bulkRequest)).toMatchObject({
    errors: false,
  });
  await expect(createClient([refusingNode]).json(bulkRequest)).rejects.toMatchObject({ mayStillLand: false });
});

test.each([
  ['hangs', hang],
  ['resets connections', resetConnection],
  ['has no master', (request) => (isProbe(request) ? { status: 200, body: { master_node: null } } : hang())],
])(
  'if a node %s, a read goes to another node, and a write or a scroll page is not resent',
  async (_, fault) => {
    overrideTimings({
      searchRequestTimeoutMs: 600_000,
      searchProbeIntervalMs: 50,
      searchProbeTimeoutMs: 1000,
    });
    const [rig, nodes] = await Promise.all([startRig(), startNodes(2)]);
    const bulkRequest = await createIndex(rig);
    const { _scroll_id } = await rig.search('POST', `/${rig.name}/_search?scroll=1m`, {});
    const scrollRequest = { method: 'POST', path: ['_search', 'scroll'], body: { scroll_id: _scroll_id } };
    nodes[0].intercept(fault);
    // A client sends its first request to the first node.
    await Promise.all([
      expect(new StoredDocuments(createClient(nodes), rig.name).count()).resolves.toBe(1),
      expect(createClient(nodes).json(bulkRequest)).rejects.toMatchObject({ mayStillLand: true }),
      expect(createClient(nodes).json(scrollRequest)).rejects.toMatchObject({ status: undefined }),
    ]);
  },
);

test.each([
  ['passes its probes', (forward) => forward()],
  ['denies its probes', () => ({ status: 403, body: {} })],
  ['is as slow as all other nodes', hang],
])('a slow request is not aborted if its node %s', async (_, respondToProbe) => {
  overrideTimings({
    searchProbeIntervalMs: 20,
    ...(respondToProbe === hang && { searchProbeTimeoutMs: 50 }),
  });
  const [rig, nodes] = await Promise.all([startRig(), startNodes(2)]);
  const bulkRequest = await createIndex(rig);
  let probeCount = 0;
  for (const node of nodes) {
    node.intercept(async (request, forward) => {
      if (!isBulk(request)) {
        probeCount++;
        return respondToProbe(forward);
      }
      await until(() => probeCount >= 3 * nodes.length, { timeout: timings.searchRequestTimeoutMs });
      return forward();
    });
  }
  const client = createClient(nodes);
  expect(await client.json(bulkRequest)).toMatchObject({ errors: false });
  expect(client.pool.listWarnings()).toEqual([]);
});

test.each([
  ['a missing shard', { _shards: { total: 2, successful: 1, failed: 0 } }],
  ['a failed shard', { _shards: { total: 2, successful: 1, failed: 1 } }],
  ['a timeout', { timed_out: true }],
])('a count, search or scroll page with %s is an error', async (_, changes) => {
  const [rig, [node]] = await Promise.all([startRig(), startNodes(1)]);
  await createIndex(rig);
  const documents = new StoredDocuments(createClient([node]), rig.name);
  const alterReplies = (endpoint) =>
    node.intercept(async ({ method, path }, forward) => {
      const reply = await forward();
      const isAltered = method === 'POST' && path.includes(endpoint);
      return isAltered ? { ...reply, body: { ...JSON.parse(reply.body), ...changes } } : reply;
    });
  alterReplies('/_count');
  await expect(documents.count()).rejects.toMatchObject({ status: 503 });
  for (const endpoint of [`${rig.name}/_search`, '/_search/scroll']) {
    alterReplies(endpoint);
    await expect(Array.fromAsync(documents.walk(false))).rejects.toMatchObject({ status: 503 });
  }
});
