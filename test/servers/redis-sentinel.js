import { until } from '../support/until.js';
import { nodesWhere, startNode } from './redis-node.js';

/** A private primary and its replica (`nodes`), watched by `sentinels` Sentinels. */
export async function startSentinel({ sentinels: count = 1, name = 'grid', flavour, args } = {}) {
  const first = await startNode({ flavour, args });
  const nodes = [first, await startNode({ flavour, args, config: `replicaof 127.0.0.1 ${first.port}` })];
  await until(nodes[1].isSyncedReplica);

  const config = [
    `sentinel monitor ${name} 127.0.0.1 ${first.port} ${Math.floor(count / 2) + 1}`,
    `sentinel down-after-milliseconds ${name} 2000`,
    `sentinel failover-timeout ${name} 5000`,
    first.password ? `sentinel auth-pass ${name} ${first.password}` : '',
  ].join('\n');
  const sentinels = await Promise.all(
    Array.from({ length: count }, () => startNode({ flavour, config, args: ['--sentinel'] })),
  );
  // A Sentinel that a busy machine stalls for 2 s would otherwise do nothing for the next 30.
  for (const each of sentinels) await each.call('SENTINEL', 'DEBUG', 'tilt-trigger', 600_000);
  const ask = (command) => sentinels.find((each) => each.isRunning()).call('SENTINEL', command, name);
  await until(async () => (await ask('REPLICAS')).length > 0);

  async function primary() {
    const [, port] = await ask('GET-MASTER-ADDR-BY-NAME');
    return nodes.find((node) => node.port === Number(port));
  }

  return {
    url: `redis+sentinel://${sentinels.map(({ port }) => `127.0.0.1:${port}`)}/${name}`,
    name,
    nodes,
    sentinels,
    primary,

    /** Swaps the roles and gives the new primary. Writes that the old one took meanwhile are lost. */
    async failover() {
      const old = await primary();
      const next = nodes.find((node) => node !== old);
      if (old.isRunning()) await until(next.isSyncedReplica);
      const promoted = async () => (await primary()) === next;
      await until(async () => (await promoted()) || ask('FAILOVER'), { timeout: 60_000 });
      await until(promoted);
      // Sentinel demotes a reachable old primary only after some seconds.
      const demoted = async () => (await nodesWhere(nodes, (node) => node.isPrimary())).length === 1;
      await until(demoted, { timeout: 60_000 });
      return next;
    },

    stop: () => Promise.all([...sentinels, ...nodes].map((node) => node.kill())),
  };
}
