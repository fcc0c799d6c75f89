import { Cluster, Redis } from 'ioredis';
import { nodesWhere, startNode } from '../servers/redis-node.js';
import { startCluster, startSentinel } from '../servers/redis-topologies.js';
import { until } from '../support/until.js';

// A command that met a fault fails, and is never sent again behind the workload's back.
const FAIL_FAST = {
  protocol: 2,
  commandTimeout: 5000,
  maxRetriesPerRequest: 0,
  autoResendUnfulfilledCommands: false,
};
const soon = () => 100;

const TOPOLOGIES = {
  async standalone(options) {
    const node = await startNode(options);
    const connect = (db) => new Redis(node.url, { ...FAIL_FAST, db, retryStrategy: soon });
    return { url: node.url, nodes: [node], stop: node.kill, connect };
  },

  async cluster(options) {
    const cluster = await startCluster({ ...options, replicas: 1 });
    const seeds = cluster.nodes.map(({ port }) => ({ host: '127.0.0.1', port }));
    const client = { redisOptions: FAIL_FAST, clusterRetryStrategy: soon, slotsRefreshInterval: 1000 };
    return { ...cluster, connect: () => new Cluster(seeds, client) };
  },

  async sentinel(options) {
    const group = await startSentinel(options);
    const sentinels = group.sentinels.map(({ port }) => ({ host: '127.0.0.1', port }));
    const client = { ...FAIL_FAST, sentinels, name: group.name, retryStrategy: soon };
    return { ...group, connect: (db) => new Redis({ ...client, db }) };
  },
};

export const TOPOLOGY_NAMES = Object.keys(TOPOLOGIES);

/** Redis in one of its topologies, with a client of the run's own that goes through no proxy. */
export async function startDeployment(topology, options) {
  const servers = await TOPOLOGIES[topology](options);
  const client = servers.connect().on('error', () => {});
  const primaries = () => nodesWhere(servers.nodes, (node) => node.isPrimary());

  async function isWhole() {
    const leaders = await primaries();
    const followers = await nodesWhere(servers.nodes, (node) => node.isSyncedReplica());
    if (topology === 'sentinel' && (leaders.length > 1 || leaders[0] !== (await servers.primary())))
      return false;
    return leaders.length + followers.length === servers.nodes.length;
  }

  return {
    ...servers,
    topology,
    client,
    primaries,
    async recovered() {
      await servers.settled?.();
      await until(isWhole, { timeout: 90_000, interval: 200 });
    },
    async stop() {
      client.disconnect();
      await servers.stop();
    },
  };
}
