import { setTimeout as sleep } from 'node:timers/promises';
import { TOMBSTONES } from './search.js';

/** Runs `action` while `node` is frozen. Returns once the node has rejoined and the cluster is green. */
export function whileNodeIsFrozen({ search, searchAccess }, node, action) {
  return searchAccess.whileFaulted(node, async () => {
    node.freeze();
    try {
      await action();
    } finally {
      node.thaw();
    }
    await search.waitForHealth();
  });
}

/** Runs `action` while `node` is dead. Returns once the node has restarted and the cluster is green. */
export function whileNodeIsDead({ search, searchAccess }, node, action) {
  return searchAccess.whileFaulted(node, async () => {
    await node.kill();
    await searchAccess.whileRefusing([node], () => action().finally(node.restart));
    await search.waitForHealth();
  });
}

const NODE_SELECTORS = {
  master: (search) => search.findMaster(),
  async node(search, random) {
    const master = await search.findMaster();
    return random.pick(search.nodes.filter((node) => node !== master));
  },
};

function createNodeFaults(outage, weight, runDuringOutage) {
  return Object.entries(NODE_SELECTORS).map(([role, selectNode]) => ({
    name: `search cluster: ${role} ${outage}`,
    weight,
    holds: TOMBSTONES,
    async inject({ stage, random, note }) {
      const node = await selectNode(stage.search, random);
      note(node.name);
      // The cluster removes a frozen node after about 5 s.
      await runDuringOutage(stage, node, () => sleep(random.between(1000, 9000)));
    },
  }));
}

export const SEARCH_NODE_FAULTS = [
  ...createNodeFaults('frozen', 6, whileNodeIsFrozen),
  // The restart of a node takes 20 s of CPU time.
  ...createNodeFaults('killed', 1, whileNodeIsDead),
];
