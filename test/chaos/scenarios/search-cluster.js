// Outages of one search node that last until the river has shown how it copes.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/until.js';
import { buildEmptyPrimaryCommand } from '../faults/search.js';
import { whileNodeIsDead, whileNodeIsFrozen } from '../faults/search-nodes.js';
import { PROBE_GROUPS } from '../workload.js';
import { fillAndCompare, POLL_OPTIONS } from './checks.js';

/** The time in which a sidecar must stop using an unavailable node. */
const FAILOVER_TIMEOUT_MS = 10_000;
const FLUSHES_PER_SIDECAR = 3;

const waitForNodeRemoval = ({ ask, search }) =>
  until(
    () =>
      ask('GET', `/_cluster/health?wait_for_nodes=${search.nodes.length - 1}&timeout=2s&master_timeout=2s`),
    POLL_OPTIONS,
  );

/** Writes, and calls `_flush` on every sidecar at once. Returns the responses. */
async function writeAndFlush({ stage, workload }, timeout) {
  await workload.set(PROBE_GROUPS[0]);
  const path = `/_river/${stage.name}/_flush?timeout=${timeout}`;
  return Promise.all(stage.members.map(({ process }) => process.request('POST', path)));
}

async function keepRiverInUse(trial, durationMs) {
  const deadline = performance.now() + durationMs;
  while (performance.now() < deadline) await Promise.all([writeAndFlush(trial, '2s'), sleep(500)]);
}

/** Keeps the river in use for `FAILOVER_TIMEOUT_MS`, after which every `_flush` must return 200. */
async function checkService(trial, when) {
  await keepRiverInUse(trial, FAILOVER_TIMEOUT_MS);
  const responses = [];
  for (let attempt = 0; attempt < FLUSHES_PER_SIDECAR; attempt++)
    responses.push(...(await writeAndFlush(trial, '10s')));
  const failures = responses.filter(({ status }) => status !== 200);
  if (failures.length > 0)
    trial.result.errors.push(
      `${failures.length} of ${responses.length} calls of _flush failed ${when}. The first: ${JSON.stringify(failures[0].body)}`,
    );
}

async function freezeNode(trial) {
  const { stage, random } = trial;
  await fillAndCompare(trial);
  await whileNodeIsFrozen(stage, random.pick(stage.search.nodes), async () => {
    await waitForNodeRemoval(stage);
    await checkService(trial, 'while one search node was frozen');
  });
  await trial.compare(false);
}

async function refuseNodeAfterOutage(trial) {
  const { stage, random } = trial;
  const { search, searchAccess } = stage;
  await fillAndCompare(trial);
  await searchAccess.whileRefusing(search.nodes, () => keepRiverInUse(trial, 8000));
  await trial.compare(false);
  await searchAccess.whileRefusing([random.pick(search.nodes)], () =>
    checkService(trial, 'while one search node refused connections, after an outage of all nodes'),
  );
  await trial.compare(false);
}

/** The node with the only copy of a shard dies while the river is idle, and an operator allocates an empty primary. */
async function loseShard(trial) {
  const { stage, random, pollRandom, result } = trial;
  const { ask, name, search, searchAccess } = stage;
  await fillAndCompare(trial);
  await search.waitForHealth();
  await ask('PUT', `/${name}/_settings`, { number_of_replicas: 0 });
  const shards = await ask('GET', `/_cat/shards/${name}?format=json`);
  const { node: nodeName } = random.pick(shards);
  const node = search.nodes.find((candidate) => candidate.name === nodeName);

  await whileNodeIsDead(stage, node, async () => {
    await waitForNodeRemoval(stage);
    const isBlocked = async () => (await stage.call(pollRandom, 'GET', '_status')).body.state === 'blocked';
    await until(isBlocked, { timeout: 20_000, interval: 300 }).catch(() =>
      result.errors.push(
        `The state is "${stage.status.state}" 20 s after the index became red; expected "blocked".`,
      ),
    );
    const commands = (await ask('GET', `/_cat/shards/${name}?format=json`))
      .filter(({ state }) => state === 'UNASSIGNED')
      .map((shard) => buildEmptyPrimaryCommand(shard, searchAccess.findHealthyNode().name));
    await ask('POST', '/_cluster/reroute', { commands });
    await ask('PUT', `/${name}/_settings`, { number_of_replicas: 1 });
    // A node that is still dead cannot make the river reconcile by its return.
    await trial.compare(false);
  });
}

const hasCluster = (_source, { searchNodes }) => searchNodes > 1;

export const SEARCH_CLUSTER_SCENARIOS = [
  { name: 'frozen-search-node', suits: hasCluster, run: freezeNode },
  { name: 'refusing-search-nodes', suits: hasCluster, run: refuseNodeAfterOutage },
  {
    name: 'lost-shard',
    suits: (source, options) => !source.isPush && hasCluster(source, options),
    run: loseShard,
  },
];
