import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { localModelSetup } from '../servers/transformers.js';
import { startRig } from '../support/rig.js';

const read = (name) => readFileSync(new URL(`../../examples/films/${name}`, import.meta.url), 'utf8');

test('the films of the example are found by meaning, and a model that does not load is an outage', async () => {
  const rig = await startRig();
  await rig.process(await localModelSetup());
  for (const [, key, value] of read('films.redis').matchAll(/^SET (\S+) '(.*)'$/gm))
    await rig.redis.set(key, value);
  const river = { ...JSON.parse(read('river.json')), index: { index: rig.name } };
  await rig.start(river);

  const searches = [...read('README.md').matchAll(/^\| `(.*?)` +\| _(.*?)_/gm)];
  expect(searches).toHaveLength(4);
  for (const [, text, title] of searches) {
    const { vector } = await rig.ok('POST', '/_embed', { text });
    const knn = { field: 'meaning', query_vector: vector, k: 3, num_candidates: 50 };
    expect((await rig.search('POST', `/${rig.name}/_search`, { knn })).hits.hits[0]._source.title).toBe(
      title,
    );
  }
  expect((await rig.searched()).mappings.properties.meaning.dims).toBe(384);
  expect(await rig.ok('POST', '/_verify')).toMatchObject({ checked: 12, stale: 0 });
  expect((await rig.status()).counters).toMatchObject({ embedded: 12, reused: 0 });

  river.pipeline[0].embed.model = 'broken';
  await rig.ok('POST', '/_reindex', river);
  await expect
    .poll(async () => (await rig.status()).rebuild.problem?.cause, { timeout: 60_000 })
    .toMatch(/The model "broken" cannot be loaded/);
  expect(await rig.status()).toMatchObject({ state: 'live', rebuild: { failures: 0 } });
});
