import { appendFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const secretive = (n) => ({ n, hidden: n });
const TRIMMED = { mappings: { _source: { excludes: ['hidden'] } } };

/** The documents that the river writes for an action and the `_flush` after it. */
async function writesFor(rig, action) {
  const before = (await rig.status()).counters.indexed;
  await action();
  await rig.flush();
  return (await rig.status()).counters.indexed - before;
}

test.each([
  ['a trimmed _source', TRIMMED],
  ['no _source', { mappings: { _source: { enabled: false } } }],
  ['a trimmed _source and routing', { ...TRIMMED, routing: '${n}', settings: { number_of_shards: 2 } }],
])('with %s, a reconcile writes only what is wrong, and _verify finds that', async (_what, index) => {
  const rig = await startRig();
  await rig.fill(range(50), secretive);
  await rig.start({ redis: { feed: 'scan' }, reconcile: { every: '1h' }, index });
  expect(await writesFor(rig, () => rig.ok('POST', '/_reconcile'))).toBe(0);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 50, stale: 0 });

  await rig.fill([1], (n) => ({ n, hidden: -1 }));
  await rig.search('PUT', `/${rig.name}/_doc/p:2${index.routing ? '?routing=2' : ''}`, { n: 2, hidden: -2 });
  const { stale, samples } = await rig.ok('POST', '/_verify');
  expect([stale, samples.stale.sort()]).toEqual([2, ['p:1', 'p:2']]);
  const verdicts = await Promise.all(
    range(3).map(async (n) => (await rig.ok('GET', `/_explain/p:${n}`)).verdict),
  );
  expect(verdicts).toEqual(['right', 'stale', 'stale']);
  expect(await writesFor(rig, () => {})).toBe(2);
  expect([await rig.count({ term: { hidden: -1 } }), await rig.count({ term: { hidden: -2 } })]).toEqual([
    1, 0,
  ]);

  const [lineage] = await rig.lineages();
  expect(await writesFor(rig, () => rig.search('DELETE', `/${lineage}`))).toBe(50);
  expect(await writesFor(rig, () => {})).toBe(0);
  await rig.ok('DELETE', '');
  expect(await rig.lineages()).toEqual([]);
});

test('a writer on another sidecar than the listener records fingerprints, for a mapping from a template', async () => {
  const rig = await startRig();
  await rig.template('', { index_patterns: [rig.name], template: TRIMMED });
  await Promise.all([rig.sidecar(), rig.sidecar()]);
  await rig.start({ index: { partitions: 2 } });
  await until(async () => new Set((await rig.status()).writers).size === 2);
  await rig.fill(range(50), secretive);
  await rig.flush();
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 50, stale: 0 });
});

test('a user who may not make a lineage index has the river run without fingerprints, and is warned', async () => {
  const rig = await startRig({ proxied: true });
  const denied = { status: 403, body: { error: { type: 'security_exception', reason: 'unauthorized' } } };
  rig.proxy.intercept(({ path }, forward) => (path.includes('-lineage-') ? denied : forward()));
  await rig.fill(range(5), secretive);
  await rig.start({ index: TRIMMED });
  await until(async () => /has no fingerprints.*unauthorized/.test((await rig.status()).warnings));
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 5, stale: 0 });
  expect(await writesFor(rig, () => rig.ok('POST', '/_reconcile'))).toBe(5);

  rig.proxy.intercept();
  await rig.flush();
  await until(async () => (await rig.status()).warnings.length === 0);
  expect(await writesFor(rig, () => rig.ok('POST', '/_reconcile'))).toBe(0);
});

test('a cached module runs again only for another input or other code', async () => {
  const modules = mkdtempSync(join(tmpdir(), 'modules-'));
  onTestFinished(() => rmSync(modules, { recursive: true }));
  const [file, log] = [join(modules, 'dear.mjs'), join(modules, 'runs')];
  writeFileSync(log, '');
  writeFileSync(
    file,
    `import { appendFileSync } from 'node:fs';
    export default ({ n }) => {
      appendFileSync(${JSON.stringify(log)}, '.');
      return n < 0 ? null : { n, luck: Math.random() };
    };`,
  );
  const rig = await startRig();
  async function runsFor(action) {
    const before = readFileSync(log).length;
    await action();
    await rig.flush();
    return readFileSync(log).length - before;
  }
  await rig.sidecar({ modules });
  await rig.fill(range(30, -5));
  const pipeline = [{ exclude: 'views' }, { module: 'dear', cache: true }];
  expect(await runsFor(() => rig.start({ pipeline }))).toBe(30);
  const loaded = await rig.indexed();
  expect(loaded).toEqual(documentsOf(range(25), (n) => ({ n, luck: expect.any(Number) })));

  const unchanged = async () => {
    expect(await writesFor(rig, () => rig.ok('POST', '/_reconcile'))).toBe(0);
    expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 25, stale: 0, missing: 0 });
    await rig.fill([1], (n) => ({ n, views: 7 }));
    await rig.rebuild();
  };
  expect(await runsFor(unchanged)).toBe(0);
  expect(await rig.indexed()).toEqual(loaded);
  expect(await runsFor(() => rig.fill([2], () => ({ n: 200 })))).toBe(1);

  appendFileSync(file, '// edited');
  expect(await rig.ok('GET', '/_explain/p:1')).toMatchObject({ action: 'none', verdict: 'stale' });
  expect(await runsFor(() => rig.ok('POST', '/_reconcile'))).toBe(30);
});
