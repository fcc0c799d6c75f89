import { expect, test } from 'vitest';
import { documentsOf, range, startRig } from '../support/rig.js';
import { INCLUDE_VECTORS } from '../support/search-client.js';

const failure = (status, type, reason) => ({ status, body: { error: { type, reason }, status } });
const HIDDEN =
  /"(index\.)?(uuid|number_of_shards|number_of_replicas|creation_date|provided_name)":"[^"]*",?/g;

async function serverless({ method, path, body }, forward) {
  const named = ['auto_expand_replicas', 'number_of_replicas', 'number_of_shards'].filter((name) =>
    body.includes(name),
  );
  if (method === 'PUT' && /^\/[^/]+$/.test(path) && named.length > 0) {
    const list = named.map((name) => `index.${name}`);
    return failure(
      400,
      'illegal_argument_exception',
      `Settings [${list}] are not available when running in serverless mode`,
    );
  }
  if (/_cluster|_clone|^\/_template/.test(path))
    return failure(
      410,
      'api_not_available_exception',
      `Request for uri [${path}] with method [${method}] exists but is not available when running in serverless mode`,
    );
  const reply = await forward();
  return method === 'GET' ? { ...reply, body: reply.body.replace(HIDDEN, '').replaceAll(',}', '}') } : reply;
}

test('on Elasticsearch Serverless a river loads, rebuilds, and notices a deleted index without its UUID', async () => {
  const rig = await startRig({ proxied: true });
  rig.proxy.intercept(serverless);
  await rig.fill(range(20));
  await rig.start();
  expect((await rig.api.request('POST', '/_doctor')).body.passed).toBe(true);
  await rig.search('DELETE', `/${rig.name}-1`);
  await rig.reaches(documentsOf(range(20)));
  await rig.rebuild();
  await rig.remove([0]);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(19, 1)));

  const refused = await rig.call(
    'POST',
    '/_reindex',
    rig.document({ index: { settings: { number_of_shards: 2 } } }),
  );
  expect(refused).toMatchObject({
    status: 400,
    body: { error: { reason: expect.stringMatching(/number_of_shards.*serverless.*index\.settings/) } },
  });
});

test.each([
  [
    403,
    { Message: 'User: anonymous is not authorized to perform: es:ESHttpPost' },
    /es:ESHttpPost.*access policy/,
  ],
  [
    403,
    { message: 'The request signature we calculated does not match the signature you provided.' },
    /signature.*AWS credentials/,
  ],
  [401, { Message: "Your request: '/_x' is not allowed." }, /not allowed.*does not offer/],
])(
  "Amazon OpenSearch Service's own %i is shown with its cause and fix: %j",
  async (status, body, problem) => {
    const rig = await startRig({ proxied: true });
    await rig.start();
    rig.proxy.intercept(() => ({ status, body }));
    await rig.fill([1]);
    await rig.problem(problem);
    const { findings } = (await rig.api.request('POST', '/_doctor')).body;
    expect(findings.map(({ detail, fix }) => `${detail} ${fix}`)).toContainEqual(
      expect.stringMatching(problem),
    );
    expect(await rig.failures()).toEqual({});
  },
);

const withVector = (n) => ({ n, parts: { vector: [0.1, n + 0.7] } });

const KEEP_VECTORS_IN_SOURCE = { 'index.mapping.exclude_source_vectors': false };

test.each([
  ['gives vectors back as they are', KEEP_VECTORS_IN_SOURCE, (text) => text],
  [
    'spells them differently',
    KEEP_VECTORS_IN_SOURCE,
    (text) => text.replace(/\[0\.1,/g, `[${Math.fround(0.1)},`),
  ],
  [
    'leaves out their objects too',
    KEEP_VECTORS_IN_SOURCE,
    (text) => text.replace(/,"parts":{"vector":\[.*?\]}/g, ''),
  ],
  ['leaves them out, as Elasticsearch 9 does by default', {}, (text) => text],
])(
  'where the server %s, right documents are right and a gap mends the rest',
  async (_what, settings, alter) => {
    const rig = await startRig({ proxied: true });
    rig.proxy.intercept(async (_request, forward) => {
      const reply = await forward();
      return { ...reply, body: alter(reply.body) };
    });
    await rig.fill(range(5), withVector);
    await rig.start({
      index: {
        settings,
        mappings: {
          properties: { 'parts.vector': { type: 'dense_vector', dims: 2, similarity: 'l2_norm' } },
        },
      },
    });
    expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 5, stale: 0 });
    await rig.search('PUT', `/${rig.name}/_doc/p:0`, { ...withVector(0), n: -1 });
    await rig.search('PUT', `/${rig.name}/_doc/p:1`, { ...withVector(9), n: 1 });
    expect(await rig.ok('POST', '/_verify?repair')).toMatchObject({ stale: 2 });
    await rig.flush();
    expect((await rig.status()).counters.indexed).toBe(7);
    expect(await rig.indexed(rig.name, INCLUDE_VECTORS)).toEqual(documentsOf(range(5), withVector));
  },
);
