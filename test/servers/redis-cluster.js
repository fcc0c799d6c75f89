import { until } from '../support/until.js';
import { freePort } from './process.js';
import { nodesWhere, startNode } from './redis-node.js';

const SLOTS = 16_384;

/**
 * A private Redis Cluster with `replicas` for each primary. `nodes` lists the first primaries, then their
 * replicas, then those added; each is a `startRedis` server with `id` and `call(...command)`.
 */
export async function startCluster({ primaries = 3, replicas = 0, flavour, args } = {}) {
  const nodes = [];
  const liveNodes = () => nodes.filter((node) => node.isRunning());
  const currentPrimaries = () => nodesWhere(nodes, (node) => node.isPrimary());

  async function addNode() {
    const busPort = await freePort();
    const config = `cluster-enabled yes\ncluster-port ${busPort}\ncluster-node-timeout 3000
cluster-allow-replica-migration no\ncluster-replica-validity-factor 0\nrepl-ping-replica-period 1`;
    const node = await startNode({ flavour, args, config });
    node.id = await node.call('CLUSTER', 'MYID');
    // Distinct epochs from the start, so that no collision is still being resolved when slots move.
    await node.call('CLUSTER', 'SET-CONFIG-EPOCH', primaries > nodes.length ? nodes.length + 1 : 0);
    for (const other of liveNodes()) await other.call('CLUSTER', 'MEET', '127.0.0.1', node.port, busPort);
    nodes.push(node);
    return node;
  }

  async function slotMap(node) {
    const ranges = await node.call('CLUSTER', 'SLOTS');
    return ranges.map(([first, last, [, , id]]) => ({ first, last, id })).sort((a, b) => a.first - b.first);
  }

  /** Waits until the running nodes know each other, serve, and agree on who owns each slot. */
  function settled() {
    const view = async (node) => {
      const members = await node.call('CLUSTER', 'NODES');
      const serves = (await node.call('CLUSTER', 'INFO')).includes('cluster_state:ok');
      return serves && nodes.every(({ id }) => members.includes(id)) && JSON.stringify(await slotMap(node));
    };
    const agree = (views) => views.every((each) => each && each === views[0]);
    return until(async () => agree(await Promise.all(liveNodes().map(view))), { timeout: 60_000 });
  }

  async function ownerOf(slot) {
    const { id } = (await slotMap(liveNodes()[0])).find(({ first, last }) => first <= slot && slot <= last);
    return nodes.find((node) => node.id === id);
  }

  async function moveSlot(slot, from, to) {
    await to.call('CLUSTER', 'SETSLOT', slot, 'IMPORTING', from.id);
    await from.call('CLUSTER', 'SETSLOT', slot, 'MIGRATING', to.id);
    const auth = to.password ? ['AUTH', to.password] : [];
    for (;;) {
      const keys = await from.call('CLUSTER', 'GETKEYSINSLOT', slot, 500);
      if (keys.length === 0) break;
      await from.call('MIGRATE', '127.0.0.1', to.port, '', 0, 30_000, 'REPLACE', ...auth, 'KEYS', ...keys);
    }
    for (const node of new Set([to, from, ...(await currentPrimaries())])) {
      await node.call('CLUSTER', 'SETSLOT', slot, 'NODE', to.id);
    }
  }

  for (let at = 0; at < primaries * (1 + replicas); at++) await addNode();
  const boundary = (at) => Math.floor((at * SLOTS) / primaries);
  for (let at = 0; at < primaries; at++) {
    await nodes[at].call('CLUSTER', 'ADDSLOTSRANGE', boundary(at), boundary(at + 1) - 1);
  }
  await settled();
  for (let at = primaries; at < nodes.length; at++) {
    await nodes[at].call('CLUSTER', 'REPLICATE', nodes[at % primaries].id);
  }
  for (const replica of nodes.slice(primaries)) await until(replica.isSyncedReplica);

  return {
    url: nodes[0].url,
    nodes,
    primaries: currentPrimaries,
    ownerOf,
    settled,

    /** Adds a primary that has no slots yet. */
    async addPrimary() {
      const node = await addNode();
      await settled();
      return node;
    },

    /** Moves `slots`, or the first `count` slots of `from`, with their keys, to the primary `to`. */
    async moveSlots({ to, from, count, slots }) {
      slots ??= (await slotMap(from))
        .filter(({ id }) => id === from.id)
        .flatMap(({ first, last }) => Array.from({ length: last - first + 1 }, (_, at) => first + at))
        .slice(0, count);
      const owners = await slotMap(to);
      for (const slot of slots) {
        const { id } = owners.find(({ first, last }) => first <= slot && slot <= last);
        const owner = nodes.find((node) => node.id === id);
        if (owner !== to) await moveSlot(slot, owner, to);
      }
      await settled();
    },

    /** Promotes `node`, or a replica of it if it is a primary (running or killed). Gives the new primary. */
    async failover(node = nodes[0]) {
      const follows = async (other) => other.isRunning() && (await other.call('ROLE'))[2] === node.port;
      const isReplica = node.isRunning() && !(await node.isPrimary());
      const [replica] = isReplica ? [node] : await nodesWhere(nodes, follows);
      if (!replica) throw new Error(`The node on port ${node.port} has no replica to promote.`);
      if (node.isRunning()) await until(replica.isSyncedReplica);
      // An election is lost if the voters have not yet heard that the candidate is a replica.
      await until(async () => {
        await replica.call('CLUSTER', 'FAILOVER', ...(node.isRunning() ? [] : ['FORCE'])).catch(() => {});
        return until(replica.isPrimary, { timeout: 7000 });
      });
      await settled();
      return replica;
    },

    stop: () => Promise.all(nodes.map((node) => node.kill())),
  };
}
