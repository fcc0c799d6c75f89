import { setTimeout as sleep } from 'node:timers/promises';

const HEARTBEAT = `
  local clock = redis.call('TIME')
  redis.call('ZADD', KEYS[1], clock[1] * 1000 + math.floor(clock[2] / 1000), ARGV[1])
  redis.call('HSET', KEYS[2], ARGV[1], '{"load":0,"fit":true}')
  for _, key in ipairs(KEYS) do redis.call('PEXPIRE', key, 3000) end`;

/**
 * Reports a node without a protocol number to the group of `namespace`, as an older sidecar does. The returned
 * function withdraws the report. The tests in test/upgrade run the real releases.
 */
export async function reportOlderSidecar(redis, namespace, nodeId = 'older') {
  const keys = ['node-times', 'nodes'].map((name) => `${namespace}:{_gr:group}:${name}`);
  // Chaos runs break the state store meanwhile.
  const sendHeartbeat = () => redis.eval(HEARTBEAT, 2, ...keys, nodeId).catch(() => {});
  let isReported = true;
  await sendHeartbeat();
  const reporting = (async () => {
    while (await sleep(100).then(() => isReported)) await sendHeartbeat();
  })();
  return async () => {
    isReported = false;
    await reporting;
    await redis.hdel(keys[1], nodeId).catch(() => {});
  };
}
