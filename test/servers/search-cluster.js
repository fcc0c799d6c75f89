import { until } from '../support/until.js';
import { freePort } from './process.js';
import { startElasticsearch } from './search.js';

const NODE_NAMES = ['node-1', 'node-2', 'node-3'];
const REQUEST_TIMEOUT_MS = 5000;
const POLL_OPTIONS = { timeout: 180_000, interval: 200 };

/** With the defaults, a frozen node stays in the cluster for 30 s. */
const FAST_FAULT_DETECTION = {
  'cluster.fault_detection.follower_check.timeout': '2s',
  'cluster.fault_detection.follower_check.retry_count': 2,
  'cluster.fault_detection.leader_check.timeout': '2s',
  'cluster.fault_detection.leader_check.retry_count': 2,
};

async function getJson({ url }, path) {
  const response = await fetch(url + path, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  if (!response.ok)
    throw new Error(`GET ${url}${path} returned ${response.status}: ${await response.text()}`);
  return response.json();
}

/**
 * Starts a private Elasticsearch cluster of three master-eligible data nodes on loopback. `settings` add to the
 * configuration of each node. Each of `nodes` has `name`, `url`, `port`, `kill`, `freeze`, `thaw` and `restart`.
 * `url` lists all nodes, as `--elasticsearch` takes them.
 */
export async function startElasticsearchCluster({ version, settings, heap = '512m' } = {}) {
  const transportPorts = [];
  for (const _name of NODE_NAMES) transportPorts.push(await freePort());

  async function startNode(name, index) {
    const node = await startElasticsearch({
      version,
      heap,
      isClusterNode: true,
      settings: {
        'cluster.name': `cluster-${transportPorts[0]}`,
        'node.name': name,
        'transport.port': transportPorts[index],
        'discovery.type': 'multi-node',
        'discovery.seed_hosts': transportPorts.map((port) => `127.0.0.1:${port}`),
        'cluster.initial_master_nodes': NODE_NAMES,
        ...FAST_FAULT_DETECTION,
        ...settings,
      },
    });
    return Object.assign(node, { name });
  }

  const nodes = await Promise.all(NODE_NAMES.map(startNode));

  const cluster = {
    nodes,
    url: nodes.map(({ url }) => url).join(),

    /** Returns the elected master, as soon as a node reports one. A master that was just frozen may still be reported. */
    findMaster: () =>
      until(async () => {
        const path = '/_cat/master?format=json&master_timeout=1s';
        const [master] = await Promise.any(nodes.map((node) => getJson(node, path)));
        return nodes.find(({ name }) => name === master.node);
      }, POLL_OPTIONS),

    /** Waits until every node is a member and reports at least the health `status`. */
    waitForHealth: (status = 'green') =>
      until(() => {
        const path = `/_cluster/health?wait_for_nodes=${nodes.length}&wait_for_status=${status}&timeout=2s`;
        return Promise.all(nodes.map((node) => getJson(node, path)));
      }, POLL_OPTIONS),

    stop: () => Promise.all(nodes.map((node) => node.kill())),
  };
  await cluster.waitForHealth();
  return cluster;
}
