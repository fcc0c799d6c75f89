import { expect, test } from 'vitest';
import { MAX_RIVERS } from '../../src/river/registry/registry.ts';
import { startRig } from '../support/rig.js';

test('the loser of two concurrent registrations leaves no lineage index or write alias', async () => {
  const rig = await startRig({ proxied: true });
  await rig.sidecar();
  const winner = await rig.sidecar({ elasticsearch: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  const document = { pipeline: [{ lookup: { key: 'brand:${brandId}', into: 'brand' } }] };
  let winnerResponse;
  rig.proxy.intercept(async (request, forward) => {
    if (request.method === 'PUT' && request.path.includes(`/_doc/${rig.name}`))
      winnerResponse ??= await winner.request('PUT', `/_river/${rig.name}/_meta`, rig.document(document));
    return forward(request);
  });
  expect(await rig.put(document)).toMatchObject({ result: 'unchanged' });
  expect(winnerResponse.status).toBe(201);
  expect(await rig.lineages()).toHaveLength(1);
  expect(Object.keys((await rig.searched()).aliases)).toHaveLength(2);
  await rig.fill([1]);
  await rig.flush();
  expect(await rig.count()).toBe(1);
});

test('a full namespace refuses a new river with 400, and answers 404 for a missing one', async () => {
  const rig = await startRig();
  await rig.start();
  // Records of a newer format count as rivers and run nothing.
  const record = { format: 99, updated: 1, current: {} };
  const lines = Array.from({ length: MAX_RIVERS - 1 }, (_, n) => [{ index: { _id: `other-${n}` } }, record]);
  await fetch(`${process.env.GRID_RIVER_TEST_ELASTICSEARCH}/${rig.namespace}/_bulk?refresh`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-ndjson' },
    body: `${lines
      .flat()
      .map((line) => JSON.stringify(line))
      .join('\n')}\n`,
  });
  const callMissingRiver = (method, route, body) => rig.api.request(method, `/_river/missing${route}`, body);
  const document = rig.document({ index: { index: `${rig.name}-missing` } });
  await expect
    .poll(async () => (await rig.api.request('GET', '/_river')).body.rivers.length, { timeout: 60_000 })
    .toBe(MAX_RIVERS);
  expect((await callMissingRiver('PUT', '/_meta', document)).body.error.type).toBe('too_many_rivers');
  expect((await callMissingRiver('DELETE', '')).status).toBe(404);
  expect((await callMissingRiver('POST', '/_pause')).status).toBe(404);
});
