import { freePort } from '../servers/process.js';
import { startHttpProxy } from '../support/http-proxy.js';
import { searchClient } from '../support/search-client.js';

/**
 * Starts a proxy in front of each node of `search`, which is a single server or a cluster. `url` lists the proxies,
 * for the sidecars. `request` bypasses them, and avoids the nodes that `whileFaulted` was called for.
 */
export async function startSearchAccess(search) {
  const nodes = search.nodes ?? [search];
  const proxies = new Map();
  const faultedNodes = new Set();
  let interceptor;

  async function startProxy(node, port) {
    const proxy = await startHttpProxy(node.url, { port });
    proxy.intercept((request, forward) => interceptor(request, forward));
    proxies.set(node, { ...proxy, port });
  }

  for (const node of nodes) await startProxy(node, await freePort());
  const findHealthyNode = () => nodes.find((node) => !faultedNodes.has(node));

  return {
    url: [...proxies.values()].map(({ url }) => url).join(),
    findHealthyNode,
    request: (method, path, body) => searchClient(findHealthyNode().url)(method, path, body),

    /** Sets the handler of all proxies. */
    intercept(handler) {
      interceptor = handler;
    },

    /** Runs `action`, during which `node` may hang or serve stale shards. */
    async whileFaulted(node, action) {
      faultedNodes.add(node);
      try {
        return await action();
      } finally {
        faultedNodes.delete(node);
      }
    },

    /** Runs `action` while the sidecars' connections to `refusingNodes` are refused. */
    async whileRefusing(refusingNodes, action) {
      for (const node of refusingNodes) await proxies.get(node).stop();
      try {
        return await action();
      } finally {
        for (const node of refusingNodes) await startProxy(node, proxies.get(node).port);
      }
    },

    stop: () => Promise.all([...proxies.values()].map(({ stop }) => stop())),
  };
}
