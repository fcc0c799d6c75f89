import { searchClient } from '../support/search-client.js';
import { until } from '../support/until.js';
import { freePort } from './process.js';
import { startOpenSearch } from './search.js';

const NODE_NAMES = ['node-1', 'node-2'];

/** Starts a private OpenSearch cluster of two nodes on loopback. `settings` add to the configuration of each. */
export async function startOpenSearchCluster({ settings } = {}) {
  const transportPorts = [await freePort(), await freePort()];
  const startNode = (name, index) =>
    startOpenSearch({
      heap: '512m',
      isClusterNode: true,
      settings: {
        'cluster.name': `cluster-${transportPorts[0]}`,
        'node.name': name,
        'transport.port': transportPorts[index],
        'discovery.type': 'zen',
        'discovery.seed_hosts': transportPorts.map((port) => `127.0.0.1:${port}`),
        'cluster.initial_cluster_manager_nodes': NODE_NAMES,
        ...settings,
      },
    });
  const nodes = await Promise.all(NODE_NAMES.map(startNode));
  const { url } = nodes[0];
  await until(() => searchClient(url)('GET', `/_cluster/health?wait_for_nodes=${nodes.length}`), {
    timeout: 120_000,
  });
  return { url, stop: () => Promise.all(nodes.map((node) => node.kill())) };
}
