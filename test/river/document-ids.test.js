import { expect, test } from 'vitest';
import { range, startRig } from '../support/rig.js';

const index = { id: '${$1}' };
const documents = (numbers, prefix = '') => Object.fromEntries(numbers.map((n) => [prefix + n, { n }]));

test('documents go by their ids through load, changes, failures and every call', async () => {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.redis.mset('p:bad', '{', 'p:', '{}');
  await rig.start({ index, outputs: [{ index: { index: `${rig.name}.keys` } }] });
  await rig.remove([0]);
  await rig.fill([5]);
  await rig.ok('POST', '/_flush', { ids: [0, 'p:5'] });
  expect(await rig.indexed()).toEqual(documents(range(5, 1)));
  expect(await rig.indexed(`${rig.name}.keys`)).toEqual({ ...documents(range(5, 1), 'p:'), 'p:': {} });
  expect(Object.keys(await rig.failures()).sort()).toEqual(['p:', 'p:bad']);
  for (const id of ['1', 'p:1']) {
    expect(await rig.ok('GET', `/_explain/${id}`)).toMatchObject({
      id: 'p:1',
      documentId: '1',
      verdict: 'right',
      outputs: [{ documentId: 'p:1', indexed: { n: 1 } }],
    });
  }
  await rig.search('DELETE', `/${rig.name}/_doc/2`);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ samples: { missing: ['p:2'], orphaned: [] } });
  await rig.ok('POST', '/_changes', '{"op":"add","id":2}');
  await rig.reaches(documents(range(5, 1)));
});

test('an adopted index keeps the documents whose ids no key has, and loses its orphans', async () => {
  const rig = await startRig();
  await rig.fill([1]);
  for (const id of ['id-1', 'id-2', 'p:3']) await rig.search('PUT', `/${rig.name}/_doc/${id}`, { n: 0 });
  await rig.start({ index: { id: 'id-${$1}', adopt: true } });
  expect(await rig.indexed()).toEqual({ 'id-1': { n: 1 }, 'p:3': { n: 0 } });
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 1, orphaned: 0 });
});

test('ids and routing change by a rebuild, whose guard knows the live ids', async () => {
  const rig = await startRig();
  await rig.fill(range(3));
  await rig.start({ index });
  for (const changed of [{}, { ...index, routing: '${n}' }]) {
    const { body } = await rig.call('PUT', '/_meta', rig.document({ index: changed }));
    expect(body.error.reason).toMatch(/^index\.(id|routing) cannot change.*_reindex/);
  }
  await rig.ok('POST', '/_reindex', rig.document({ index: { routing: '${none}' } }));
  await expect
    .poll(async () => (await rig.status()).rebuild.problem?.cause, { timeout: 30_000 })
    .toMatch(/3 documents .* fail/);
  await rig.ok('DELETE', '/_reindex');
  await rig.rebuild({});
  expect(await rig.indexed()).toEqual(documents(range(3), 'p:'));
});
