import { Redis } from 'ioredis';
import { startRedis } from './redis.js';

const valueAfter = (args, flag) => (args.includes(flag) ? args[args.indexOf(flag) + 1] : undefined);

/** A member of a topology: a private server with `call(...command)` to administer it. */
export async function startNode({ args = [], config = '', ...options }) {
  const node = await startRedis({ ...options, args, config: `repl-diskless-sync-delay 0\n${config}` });
  const password = valueAfter(args, '--requirepass');

  // A connection a call: no client outlives a restart of the node or keeps this process alive.
  async function call(...command) {
    const client = new Redis(node.url, {
      password,
      protocol: 2,
      retryStrategy: null,
      enableReadyCheck: false,
    });
    client.on('error', () => {});
    try {
      return await client.call(...command);
    } finally {
      client.disconnect();
    }
  }

  return Object.assign(node, {
    password,
    call,
    isPrimary: async () => node.isRunning() && (await call('ROLE'))[0] === 'master',
    isSyncedReplica: async () => node.isRunning() && (await call('ROLE'))[3] === 'connected',
  });
}

/** Those of `nodes` for which the asynchronous `test` holds. */
export async function nodesWhere(nodes, test) {
  const results = await Promise.all(nodes.map(test));
  return nodes.filter((_, at) => results[at]);
}
