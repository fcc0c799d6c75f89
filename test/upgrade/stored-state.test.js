import { expect, test } from 'vitest';
import { film, startStage } from '../embedding/stage.js';
import { buildRelease, RELEASES } from '../servers/released.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const CLEAN_REPORT = { missing: 0, stale: 0, orphaned: 0, failed: 0 };
const createChangedValue = () => ({ n: -1 });

test.each(Object.values(RELEASES))(
  'the rivers, pending changes, pushed documents and failures that %s stored load without loss',
  async (commit) => {
    const rig = await startRig();
    await rig.fill(range(300));
    await rig.redis.set('p:bad', '{');
    const older = await rig.process({ main: await buildRelease(commit) });
    await rig.start({ index: { partitions: 2, settings: { number_of_shards: 2 } } });
    const pushRiver = `${rig.name}.pushed`;
    const callBothRivers = async (route) => {
      for (const name of [rig.name, pushRiver]) await rig.api.request('POST', `/_river/${name}/${route}`);
    };
    await older.request('PUT', `/_river/${pushRiver}/_meta`, { type: 'push' });
    await older.request('POST', `/_river/${pushRiver}/_changes`, '{"op":"add","id":"b","doc":{"n":2}}');
    await rig.reaches({ b: { n: 2 } }, pushRiver);
    await callBothRivers('_pause');
    const pushed = '{"op":"add","id":"a","doc":{"n":1},"timestamp":5}\n{"op":"delete","id":"b"}';
    await older.request('POST', `/_river/${pushRiver}/_changes`, pushed);
    await rig.fill([0], createChangedValue);
    await rig.remove([1]);
    await until(async () => (await rig.status()).pending === 2);
    await older.stop();

    rig.api = await rig.sidecar();
    expect(await rig.status()).toMatchObject({ state: 'paused', pending: 2, failures: 1 });
    expect(await rig.api.submit(pushRiver, { op: 'delete', id: 'a', timestamp: 4 })).toMatchObject({
      superseded: 1,
    });
    await callBothRivers('_resume');
    await rig.reaches({ a: { n: 1 } }, pushRiver);
    await rig.flush();
    expect(await rig.indexed()).toEqual({ 'p:0': createChangedValue(), ...documentsOf(range(298, 2)) });
    await rig.rebuild({ index: { partitions: 2 } });
    expect([await rig.count(), (await rig.searched()).settings['index.number_of_shards']]).toEqual([
      299,
      '1',
    ]);
  },
);

test('stored lineage, results and history load without loss, and no document is rewritten or embedded again', async () => {
  const { rig, embed, cost } = await startStage();
  await rig.fill(range(50), (n) => ({ ...film(n), studio: n % 2 }));
  await rig.redis.mset('studio:0', '{"name":"even"}', 'studio:1', '{"name":"odd"}');
  const older = await rig.process({ main: await buildRelease(RELEASES.format1WithLineage) });
  await rig.start({
    index: { routing: '${studio}', settings: { number_of_shards: 2 } },
    pipeline: [{ lookup: { key: 'studio:${studio}', into: 'producer' } }, ...embed().pipeline],
  });
  await rig.ok('POST', '/_pause');
  await rig.ok('POST', '/_resume');
  const readEvents = async () => (await rig.ok('GET', '/_history')).events.map(({ message }) => message);
  const events = await until(async () => {
    const messages = await readEvents();
    return messages.some((message) => /resumed/.test(message)) && messages;
  });
  const readVersions = async () => {
    const { hits } = await rig.search('GET', `/${rig.name}/_search?size=100&version=true`);
    return Object.fromEntries(hits.hits.map(({ _id, _version }) => [_id, _version]));
  };
  const versions = await readVersions();
  await older.stop();

  rig.api = await rig.sidecar();
  expect(await cost(() => {})).toBe(0);
  expect(await readVersions()).toEqual(versions);
  expect(await readEvents()).toEqual(expect.arrayContaining(events));
  expect(await cost(() => rig.redis.set('studio:1', '{"name":"renamed"}'))).toBe(0);
  expect(await rig.count({ match: { 'producer.name': 'renamed' } })).toBe(25);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 50, ...CLEAN_REPORT });
});

test('an index that was filled without fingerprints gets them, also after a rollback of the release', async () => {
  const rig = await startRig();
  const main = await buildRelease(RELEASES.format1);
  await rig.fill(range(20));
  const restart = async (options) => {
    await rig.api?.stop();
    rig.api = await rig.process(options);
  };
  await restart({ main });
  await rig.start({ index: { mappings: { _source: { excludes: ['x'] } } } });
  for (const [round, options] of [{}, { main }, {}].entries()) {
    await restart(options);
    await rig.fill([0], () => ({ n: -round }));
    await rig.flush();
    expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 20, stale: 0 });
    expect(await rig.count({ term: { n: -round } })).toBe(1);
  }
  await rig.search('PUT', `/${rig.name}/_doc/p:1`, { n: 1, x: 1 });
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ stale: 1 });
});
