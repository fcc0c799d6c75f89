import { fileURLToPath } from 'node:url';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { range, startRig } from '../support/rig.js';

const MODULES = fileURLToPath(new URL('modules', import.meta.url));
const php = (n) => `a:1:{s:1:"n";i:${n};}`;

test('a compressed format serves a load, live changes, a query, a lookup and _verify', async () => {
  const rig = await startRig();
  await rig.redis.mset('p:0', gzipSync(php(0)), 'p:1', gzipSync(php(1)), 'r:1', gzipSync(php(9)));
  const decoding = { format: 'php', compression: 'gzip' };
  await rig.start({
    redis: { ...decoding, query: 'n > 0' },
    pipeline: [{ lookup: { key: 'r:${n}', into: 'r', ...decoding } }],
  });
  await rig.redis.mset('p:2', php(2), 'p:3', gzipSync(php(3)).subarray(0, 20), 'p:4', '{"n":4}');
  await rig.flush();
  expect(await rig.indexed()).toEqual({ 'p:1': { n: 1, r: { n: 9 } }, 'p:2': { n: 2 } });
  expect(await rig.failures()).toEqual({
    'p:3': expect.stringContaining('cannot be unpacked as gzip'),
    'p:4': expect.stringContaining('set "format" to "json"'),
  });
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ missing: 0, stale: 0, orphaned: 0, failed: 2 });
});

test('a module gets the unpacked bytes, and may drop or fail an entry', async () => {
  const rig = await startRig();
  await rig.sidecar({ modules: MODULES });
  const missing = await rig.call('PUT', '/_meta', rig.document({ redis: { format: { module: 'absent' } } }));
  expect(missing.body.error).toMatchObject({ type: 'invalid_module' });
  await rig.redis.mset(
    'p:1',
    gzipSync(Buffer.of(0xff, 0xfe)),
    'p:2',
    Buffer.of(0, 1),
    'p:3',
    Buffer.of(1),
    'p:4',
    Buffer.of(0, 0),
  );
  await rig.redis.hset('p:5', 'n', 'x');
  await rig.start({
    redis: { format: { module: 'two-bytes' }, compression: 'gzip', query: "key() <> 'p:2'" },
    pipeline: [{ include: 'from' }, { set: { n: 1 } }],
  });
  expect(await rig.indexed()).toEqual({ 'p:1': { from: 'p:1 65534', n: 1 }, 'p:5': { n: 1 } });
  expect(await rig.failures()).toEqual({
    'p:3': expect.stringMatching(/format module two-bytes failed: .*bounds/),
  });
});

test('points are found in either order, and a Spring map keeps its numbers as keys', async () => {
  const rig = await startRig();
  await rig.redis.hset('p:1', {
    rome: '41.9, 12.5',
    search: '12.5,41.9',
    'votes.[0]': 'a',
    'votes.[7]': 'b',
  });
  await rig.redis.hset('p:2', { rome: '122.4,37.8' });
  await rig.start({
    redis: { preset: 'spring-data' },
    pipeline: [{ cast: { rome: 'geo_point', search: 'geo_point_lon_lat' } }],
  });
  for (const field of ['rome', 'search'])
    expect(await rig.count({ geo_distance: { distance: '1km', [field]: { lat: 41.9, lon: 12.5 } } })).toBe(1);
  expect((await rig.indexed())['p:1'].votes).toEqual({ 0: 'a', 7: 'b' });
  expect((await rig.failures())['p:2']).toContain('cast to geo_point_lon_lat');
});

test('numbers that are indexed as text are a warning, whose step mends it', async () => {
  const rig = await startRig();
  for (const n of range(20))
    await rig.redis.hset(`p:${n}`, {
      mpg: n % 2 ? n : `${n}.5`,
      hp: n % 2 ? 'None' : n,
      zip: `00${n}`,
      name: n ? `car ${n}` : '300',
      sku: n,
      ref: n,
    });
  const chosen = {
    index: { mappings: { properties: { ref: { type: 'keyword' } } } },
    pipeline: [{ cast: { sku: 'string' } }],
  };
  await rig.start(chosen);
  const previewed = async (document) =>
    (await rig.api.request('POST', '/_river/_preview?size=20', rig.document(document))).body.warnings;
  const step = { cast: { hp: 'number', mpg: 'number' }, nulls: ['None'] };
  const warned = [expect.stringContaining(`Add the step ${JSON.stringify(step)}`)];
  expect([await previewed(chosen), (await rig.status()).warnings]).toEqual([warned, warned]);

  const mended = { ...chosen, pipeline: [...chosen.pipeline, step] };
  await rig.rebuild(mended);
  await rig.flush();
  expect([await previewed(mended), (await rig.status()).warnings]).toEqual([[], []]);
  expect(await rig.count({ range: { mpg: { gt: 9 } } })).toBe(10);
});

test('the warning goes when a field proves to hold words too', async () => {
  const rig = await startRig();
  await rig.redis.hset('p:1', 'title', '1984');
  await rig.start();
  expect((await rig.status()).warnings).toEqual([expect.stringContaining('"title"')]);
  await rig.redis.hset('p:2', 'title', 'Up');
  await rig.flush();
  expect((await rig.status()).warnings).toEqual([]);
});
