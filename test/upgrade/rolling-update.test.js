import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { RiverClient } from '../../src/client/index.ts';
import { buildRelease, RELEASES } from '../servers/released.js';
import { range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const KEY_COUNT = 500;

/** Sets or deletes one key after another. The returned function ends that, and returns the expected documents. */
function startWrites(rig) {
  const stopping = new AbortController();
  const writing = (async () => {
    for (let writeCount = 0; !stopping.signal.aborted; writeCount++) {
      const keyNumber = (writeCount * 7) % KEY_COUNT;
      await (writeCount % 11 === 0 ? rig.remove([keyNumber]) : rig.fill([keyNumber], () => ({ writeCount })));
      await sleep(5);
    }
  })();
  onTestFinished(() => stopping.abort());
  return async () => {
    stopping.abort();
    await writing;
    const keys = await rig.redis.keys('p:*');
    return Object.fromEntries((await rig.redis.mget(keys)).map((text, i) => [keys[i], JSON.parse(text)]));
  };
}

async function waitUntilIdle(rig, sidecar) {
  const requestStatus = () => sidecar.request('GET', `/_river/${rig.name}/_status`);
  await until(async () => (await requestStatus()).body.error?.type === 'upgrade_pending');
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
}

test.each([
  [RELEASES.format1WithLineage, 'stop'],
  [RELEASES.format1, 'kill'],
])(
  'a rolling update from %s under writes, by %s, ends with an index that equals the grid',
  async (commit, endProcess) => {
    const rig = await startRig();
    const main = await buildRelease(commit);
    await rig.fill(range(KEY_COUNT));
    const [firstOlder, lastOlder] = [await rig.process({ main }), await rig.process({ main })];
    rig.api = lastOlder;
    await rig.start({ index: { partitions: 2 } });
    const pushRiver = `${rig.name}.pushed`;
    await lastOlder.request('PUT', `/_river/${pushRiver}/_meta`, { type: 'push' });
    const stopWrites = startWrites(rig);

    const firstNewer = await rig.sidecar();
    await waitUntilIdle(rig, firstNewer);
    await firstOlder[endProcess]();
    const lastNewer = await rig.sidecar();
    await waitUntilIdle(rig, lastNewer);
    await rig.flush();
    const { listener, writers, gaps } = await rig.status();
    expect([listener, ...writers]).toEqual(Array(3).fill(lastOlder.nodeId));
    // Without a timestamp, the client repeats a change only if the first sidecar cannot have stored it.
    const client = new RiverClient({ urls: [firstNewer.url, lastOlder.url], river: pushRiver });
    expect(await client.changes({ op: 'add', id: 'a', doc: { n: 1 } })).toMatchObject({ accepted: 1 });

    await lastOlder[endProcess]();
    const expected = await stopWrites();
    await rig.reaches(expected);
    await rig.reaches({ a: { n: 1 } }, pushRiver);
    rig.api = firstNewer;
    await until(async () => (await rig.status()).gaps.takeover > (gaps?.takeover ?? 0));
    await rig.flush();
    expect(await rig.ok('POST', '/_verify')).toMatchObject({ missing: 0, stale: 0, orphaned: 0 });
  },
);

test('a rolling update back to the previous release ends with an index that equals the grid', async () => {
  const rig = await startRig();
  await rig.fill(range(KEY_COUNT));
  await rig.start({ index: { partitions: 2 } });
  const newer = rig.api;
  const stopWrites = startWrites(rig);

  rig.api = await rig.process({ main: await buildRelease(RELEASES.format1WithLineage) });
  await waitUntilIdle(rig, newer);
  const expected = await stopWrites();
  await rig.flush();
  expect(await rig.indexed()).toEqual(expected);
  expect((await rig.status()).listener).toBe(rig.api.nodeId);
});
