// One Redis is the grid and the state store, and has a `maxmemory`. The river must leave that memory to the entries.
import { setTimeout as sleep } from 'node:timers/promises';
import { until } from '../../support/until.js';
import { SIDECAR_FAULTS, whileAllAreDead } from '../faults/sidecars.js';
import { ALL_KEYS } from '../workload.js';
import { blockWrites, flushUntilDoneOrHeld, listExtraKeys, removeExtraKeys } from './checks.js';

const ENTRY_COUNT = 30_000;
const ADDED_ENTRY_COUNT = 3000;
/** Redis also evicts entries for the buffers of its clients, and for the river's minimum of pending ids. */
const MIN_RETAINED_SHARE = 0.85;
const FREE_MEMORY_SHARE = 0.3;
/** Client buffers count towards `maxmemory`, so the checker sends few commands at a time. */
const CHUNK_SIZE = 100;

const splitIntoChunks = (keys) =>
  Array.from({ length: Math.ceil(keys.length / CHUNK_SIZE) }, (_, index) =>
    keys.slice(index * CHUNK_SIZE, (index + 1) * CHUNK_SIZE),
  );

/** Writes values of one size. Returns the number of writes that Redis rejected with OOM. */
async function writeEntries({ stage, workload }, keys) {
  let rejectedCount = 0;
  for (const chunk of splitIntoChunks(keys)) {
    const writes = chunk.map((key) => {
      const value = workload.nextValue();
      return stage.source.set([[key, { ...value, n: value.n.padStart(9, '0'), text: 'small' }]]);
    });
    for (const { reason } of await Promise.allSettled(writes)) {
      if (reason && !reason.message.startsWith('OOM')) throw reason;
      if (reason) rejectedCount++;
      else workload.acknowledged++;
    }
  }
  return rejectedCount;
}

async function countEntries(client, keys) {
  let entryCount = 0;
  for (const chunk of splitIntoChunks(keys)) entryCount += await client.exists(chunk);
  return entryCount;
}

/** Returns the used bytes without the client buffers, which a burst leaves enlarged for some seconds. */
async function readUsedMemory(client) {
  const info = await client.info('memory');
  const readField = (name) => Number(info.match(new RegExp(`^${name}:(\\d+)`, 'm'))[1]);
  return readField('used_memory') - readField('mem_clients_normal');
}

const setMemoryLimit = (client, bytes, policy) =>
  client.config('SET', 'maxmemory-policy', policy, 'maxmemory', Math.round(bytes));

async function loadEntries(trial, keys) {
  await trial.workload.fill();
  await writeEntries(trial, keys);
  await flushUntilDoneOrHeld(trial);
}

async function removeLimitAndEntries(trial, keys) {
  await setMemoryLimit(trial.stage.state.client, 0, 'noeviction');
  if (trial.failed) return;
  await trial.compare(false, keys);
  await removeExtraKeys(trial, keys, true);
  await trial.workload.fill();
}

/** The application adds entries to a full cache: first during a search outage, then during faults of the sidecars. */
async function addToEvictingCache(trial) {
  const { stage, injector, result, timeline } = trial;
  const { client } = stage.state;
  const keys = listExtraKeys(ENTRY_COUNT + 2 * ADDED_ENTRY_COUNT);
  const allKeys = [...ALL_KEYS, ...keys];
  await loadEntries(trial, keys.slice(0, ENTRY_COUNT));
  const initialCount = await countEntries(client, allKeys);
  const [, usedBytes] = (await client.info('memory')).match(/^used_memory:(\d+)/m);
  await setMemoryLimit(client, Number(usedBytes), 'allkeys-lru');

  async function checkEntryCount(when) {
    const entryCount = await countEntries(client, allKeys);
    const text = `${entryCount} of ${initialCount} entries remain in a full cache ${when}`;
    timeline.note(text);
    result.memoryChecks++;
    if (entryCount < MIN_RETAINED_SHARE * initialCount)
      result.errors.push(`${text}; expected at least ${MIN_RETAINED_SHARE * 100}%.`);
  }

  await blockWrites(stage, true);
  await writeEntries(trial, keys.slice(ENTRY_COUNT, -ADDED_ENTRY_COUNT));
  // The duration of the outage, in which each eviction could cause the next.
  await sleep(5000);
  await checkEntryCount('during a search outage');
  await blockWrites(stage, null);
  if (!trial.failed) {
    await injector.startOneOf(SIDECAR_FAULTS);
    await writeEntries(trial, keys.slice(-ADDED_ENTRY_COUNT));
    await injector.healed();
    await flushUntilDoneOrHeld(trial);
    await checkEntryCount('after the index caught up');
  }
  await removeLimitAndEntries(trial, keys);
}

/** The application overwrites every entry during a search outage. Then the sidecars restart on a Redis that is full. */
async function overwriteWithoutEviction(trial) {
  const { stage, result, timeline } = trial;
  const { client } = stage.state;
  const keys = listExtraKeys(ENTRY_COUNT);
  await loadEntries(trial, keys);
  const limitBytes = (await readUsedMemory(client)) / (1 - FREE_MEMORY_SHARE);
  await setMemoryLimit(client, limitBytes, 'noeviction');

  await blockWrites(stage, true);
  let rejectedCount = await writeEntries(trial, keys);
  // The listener may still be storing ids, so a second pass measures the steady state.
  rejectedCount += await writeEntries(trial, keys);
  const text = `Redis rejected ${rejectedCount} of ${2 * keys.length} same-size writes during a search outage`;
  timeline.note(text);
  result.memoryChecks++;
  if (rejectedCount > 0)
    result.errors.push(`${text}, with ${FREE_MEMORY_SHARE * 100}% of maxmemory free before it.`);

  // Redis is then out of memory until the river has removed its pending ids.
  const lowerLimit = async () =>
    setMemoryLimit(client, Math.min(limitBytes, await readUsedMemory(client)), 'noeviction');
  await whileAllAreDead(stage, lowerLimit);
  await blockWrites(stage, null);
  const isReady = async ({ process }) => (await process.request('GET', '/readyz')).status === 200;
  const areAllReady = async () => (await Promise.all(stage.members.map(isReady))).every(Boolean);
  await until(areAllReady, { timeout: 45_000, interval: 300 }).catch(() =>
    result.errors.push('The sidecars were not ready 45 s after their restart on a full Redis.'),
  );
  if (!trial.failed) await flushUntilDoneOrHeld(trial);
  await removeLimitAndEntries(trial, keys);
}

export const MAXMEMORY_SCENARIOS = [
  {
    name: 'full-cache-evicting',
    suits: (_source, { maxmemory }) => maxmemory === 'evicting',
    run: addToEvictingCache,
  },
  {
    name: 'full-cache-noeviction',
    suits: (_source, { maxmemory }) => maxmemory === 'noeviction',
    run: overwriteWithoutEviction,
  },
];
