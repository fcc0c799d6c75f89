import { setTimeout as sleep } from 'node:timers/promises';
import { refuseItems } from '../../support/bulk-faults.js';
import { until } from '../../support/until.js';

const BODY_LIMIT = 1000;
const REJECTED = { type: 'es_rejected_execution_exception', reason: 'rejected execution: the queue is full' };

const isBulk = ({ path }) => path.includes('/_bulk');
const drop = () => Promise.reject(new Error('dropped'));

/** A fault in which `handle` answers the requests that `matches` picks. It lasts until its `later` work is done. */
const proxyFault = (name, weight, matches, handle) => ({
  name: `search: ${name}`,
  weight,
  holds: ['the search proxy'],
  async inject({ stage, random, linger }) {
    const outstanding = [];
    const later = (action) => {
      const done = sleep(random.between(200, 3000)).then(action);
      outstanding.push(done.catch(() => {}));
      return done;
    };
    let hit = false;
    stage.interceptSearch((request, forward) => {
      if (!matches(request)) return forward();
      hit = true;
      return handle({ request, forward, later });
    });
    await linger();
    stage.interceptSearch();
    await Promise.all(outstanding);
    return hit;
  },
});

const rejectEveryThirdItem = ({ request, forward }) =>
  refuseItems(request, forward, (_action, at) => at % 3 === 1 && { status: 429, error: REJECTED });

const indexFault = (name, weight, action, rest) => ({
  name: `index: ${name}`,
  weight,
  holds: ['the index'],
  async inject(context) {
    const { ask, indices } = context.stage;
    const alias = context.random.pick(indices);
    const [index] = Object.keys(await ask('GET', `/${alias}/_settings?ignore_unavailable=true`));
    return index !== undefined && action({ ...context, ask, index });
  },
  ...rest,
});

// A request that is late past the loss of the index's tombstones is a documented limit, so these faults
// never overlap those that make requests late.
export const TOMBSTONES = ['the index', 'the search proxy', 'late writes of a sidecar'];

export const SEARCH_FAULTS = [
  proxyFault('bulk requests delayed', 4, isBulk, ({ forward, later }) => later(forward)),
  proxyFault('bulk requests cut off, landing later', 5, isBulk, ({ forward, later }) => {
    later(forward);
    return drop();
  }),
  proxyFault('bulk requests duplicated', 5, isBulk, ({ forward, later }) => {
    later(forward);
    return forward();
  }),
  proxyFault('bulk replies lost', 3, isBulk, ({ forward }) => forward().then(drop)),
  proxyFault('429 for bulk requests', 2, isBulk, () => ({
    status: 429,
    body: { error: REJECTED, status: 429 },
  })),
  proxyFault('429 for bulk items', 3, isBulk, rejectEveryThirdItem),
  proxyFault(
    '413 for large requests',
    2,
    (request) => isBulk(request) && request.body.length > BODY_LIMIT,
    () => ({ status: 413 }),
  ),
  proxyFault('connections cut', 3, () => true, drop),
  proxyFault(
    'connections silent',
    2,
    () => true,
    ({ later }) => later(drop),
  ),

  indexFault('write block', 2, async ({ ask, index, linger }) => {
    await ask('PUT', `/${index}/_settings`, { 'index.blocks.write': true });
    await linger();
    await ask('PUT', `/${index}/_settings`, { 'index.blocks.write': null });
  }),
  indexFault(
    'closed',
    2,
    async ({ ask, index, linger }) => {
      await ask('POST', `/${index}/_close`);
      await linger();
      await ask('POST', `/${index}/_open`);
    },
    { holds: TOMBSTONES },
  ),
  indexFault('deleted', 2, ({ ask, index }) => ask('DELETE', `/${index}`), {
    holds: TOMBSTONES,
    effects: ['loses the index'],
    losesData: true,
  }),
];

/** Returns the `_cluster/reroute` command that allocates an empty primary of a row of `_cat/shards` on `node`. */
export const buildEmptyPrimaryCommand = ({ index, shard }, node) => ({
  allocate_empty_primary: { index, shard: Number(shard), node, accept_data_loss: true },
});

/** One request cancels every copy of a shard and allocates an empty primary, so the index is hardly ever seen red. */
export const SHARD_LOSS = indexFault(
  'shard replaced by an empty primary',
  3,
  async ({ ask, index, random }) => {
    const rows = await ask('GET', `/_cat/shards/${index}?format=json`);
    const primary = random.pick(rows.filter(({ prirep }) => prirep === 'p'));
    const replicas = rows.filter((row) => row.shard === primary.shard && row !== primary);
    const copies = [...replicas, primary];
    if (copies.some(({ state }) => state !== 'STARTED')) return false;
    const cancellations = copies.map(({ shard, node }) => ({
      cancel: { index, shard: Number(shard), node, allow_primary: true },
    }));
    await ask('POST', '/_cluster/reroute', {
      commands: [...cancellations, buildEmptyPrimaryCommand(primary, primary.node)],
    });
  },
  { holds: TOMBSTONES, effects: ['loses the index'], losesData: true },
);

export const LINEAGE_LOSS = {
  name: 'index: lineage deleted',
  weight: 6,
  holds: TOMBSTONES,
  async inject({ stage: { ask, namespace }, random }) {
    const names = Object.keys(await ask('GET', `/${namespace}-lineage-*/_settings`));
    return names.length > 0 && ask('DELETE', `/${random.pick(names)}?ignore_unavailable=true`);
  },
};

export const SEARCH_RESTART = {
  name: 'search: server killed and restarted',
  weight: 1,
  holds: TOMBSTONES,
  async inject({ stage }) {
    await stage.search.restart();
    await until(() => stage.ask('GET', '/_cluster/health?wait_for_status=yellow'), { timeout: 120_000 });
  },
};
