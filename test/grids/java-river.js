import { expect, it } from 'vitest';
import { isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

/** A river of `type` in a sidecar. `undecodable` is a value that the grid cannot hand over. */
export function javaRiverCase(type, freshCache, undecodable) {
  it(`keeps an index in step through a river of type ${type}`, async () => {
    const cache = await freshCache();
    const rig = await startRig();
    await rig.sidecar();
    const { search, call: river, indexed, flush } = rig;

    await cache.put([
      ['int:0', 'line:zero'],
      ['long:9007199254740993', 'order:'],
      ['string:text', 'string:{"sku":"text"}'],
      ['string:left-out', 'line:hidden'],
      ['string:bad', undecodable],
      ['line:key', 'line:value'],
    ]);
    const section = { ...cache.settings, query: "sku is null or sku <> 'hidden'" };
    expect((await river('PUT', '/_meta', { type, [type]: section })).status).toBe(201);
    await flush();
    expect(Object.keys(await indexed()).sort()).toEqual(['0', '9007199254740993', 'text']);
    const source = await fetch(
      `${process.env.GRID_RIVER_TEST_ELASTICSEARCH}/${rig.name}/_source/9007199254740993`,
    );
    expect(await source.text()).toContain('"id":9007199254740993');
    const { failures } = (await river('GET', '/_failures')).body;
    expect(failures.map(({ id }) => id).sort()).toEqual(['bad', expect.stringMatching(/^unsupported-key:/)]);

    // No _flush here: it would reconcile, and so hide a feed that does not work.
    await cache.put([
      ['int:0', 'line:changed'],
      ['string:bad', 'line:mended'],
      ['string:text', 'line:hidden'],
    ]);
    for (const key of ['long:9007199254740993', 'line:key']) await cache.tell('remove', key);
    await until(async () => {
      expect(await indexed()).toEqual({ 0: { sku: 'changed', count: 1 }, bad: { sku: 'mended', count: 1 } });
      return (await river('GET', '/_failures')).body.total === 0;
    });

    // The new query lets in the two hidden entries, and leaves out one that was indexed.
    const rebuilt = { type, [type]: { ...section, query: "sku <> 'mended'" } };
    expect((await river('POST', '/_reindex', rebuilt)).status).toBe(202);
    await until(async () => (await river('GET', '/_status')).body.previous === 1);
    expect(Object.keys(await search('GET', `/_alias/${rig.name}`))).toEqual([`${rig.name}-2`]);
    await flush();
    expect(Object.keys(await indexed()).sort()).toEqual(['0', 'left-out', 'text']);
    await cache.tell('remove', 'int:0');
    await until(async () => !(0 in (await indexed())));
    expect((await river('POST', '/_verify')).body).toMatchObject({
      missing: 0,
      stale: 0,
      orphaned: 0,
      failed: 0,
    });
  });
}

/** The brake and `_flush` on a grid whose feed has no barrier. `start` gives a cache with `section`, `put`, `remove` and `clear`. */
export function javaBrakeCases(type, start) {
  async function loaded() {
    const [cache, rig] = [await start(), await startRig()];
    await cache.put(range(1000));
    await rig.sidecar();
    await rig.ok('PUT', '/_meta', { type, [type]: cache.section, index: { index: rig.name } });
    await rig.flush();
    return { cache, rig };
  }

  it.each([0, 50])('holds the deletes of a clear, with %i entries put back at once', async (refilled) => {
    const { cache, rig } = await loaded();
    await cache.clear();
    await cache.put(range(refilled));
    await until(async () => (await rig.status()).heldDeletes === 1000 - refilled);
    await rig.search('POST', `/${rig.name}/_refresh`);
    expect(await rig.count()).toBe(1000);
  });

  it('answers a _flush with ids without a reconcile', async () => {
    const { cache, rig } = await loaded();
    await rig.search('PUT', `/${rig.name}/_settings`, { refresh_interval: -1 });
    const reconciledAt = await rig.reconciledAt();
    await cache.put([1000]);
    await cache.remove([0]);
    await rig.ok('POST', '/_flush', { ids: [0, 1000] });
    const indexed = await rig.indexed();
    expect([indexed[0], indexed[1000]]).toEqual([undefined, { n: 1000 }]);
    expect(await rig.reconciledAt()).toEqual(reconciledAt);
  });

  it('lets most entries be removed one by one', async () => {
    const { cache, rig } = await loaded();
    await cache.remove(range(990));
    await rig.flush();
    expect(await rig.count()).toBe(10);
  });
}

/** Lookups into another cache and the river's own. `start` is as for `javaBrakeCases`, and gives a new cache each time. */
export function javaLookupCase(type, start) {
  it('joins another cache, hears its changes, and holds the deletes when it is cleared', async () => {
    const [cache, other, rig] = [await start(), await start(), await startRig()];
    await cache.put(range(200));
    await other.put(range(150));
    const from = other.section.cache ?? other.section.map;
    const pipeline = [
      { lookup: { key: '${n}', from, into: 'other', required: true } },
      { lookup: { key: '10${$1}', into: 'own' } },
    ];
    await rig.sidecar();
    await rig.ok('PUT', '/_meta', { type, [type]: cache.section, index: { index: rig.name }, pipeline });
    await rig.flush();
    expect([await rig.count(), (await rig.indexed())[1]]).toEqual([
      150,
      { n: 1, other: { n: 1 }, own: { n: 101 } },
    ]);

    // No _flush here: it would reconcile, and so hide a feed that does not work.
    const reconciledAt = await rig.reconciledAt();
    await Promise.all([other.put([150]), other.remove([0]), cache.put([1020])]);
    await until(async () => {
      const indexed = await rig.indexed();
      return indexed[150] && !indexed[0] && indexed[20].own;
    });
    await other.put([151]);
    await rig.ok('POST', '/_flush', { ids: [151] });
    expect([await rig.count(), await rig.reconciledAt()]).toEqual([151, reconciledAt]);

    await other.clear();
    await cache.put(range(50));
    await until(async () => (await rig.status()).heldDeletes === 151);
    await rig.search('POST', `/${rig.name}/_refresh`);
    expect(await rig.count()).toBe(151);
  });
}

/** A first load whose sidecar is killed. `start` is as for `javaBrakeCases`. */
export function javaTakeoverCase(type, start) {
  it(`goes on with the first load of a river of type ${type} after a takeover`, async () => {
    const [cache, rig] = [await start(), await startRig({ proxied: true })];
    // Six digits tell an id from all other text in a request.
    const numbers = range(10_000, 100_000);
    const idsIn = ({ body }) => body.match(/(?<=")\d{6}(?=")/g) ?? [];
    await cache.put(numbers);

    const written = new Set();
    /** Holds the bulk that would make `count` documents. Gives the ids `named` in requests, and the bulks `held`. */
    async function loadUntil(count, begin) {
      const named = new Set();
      const held = [];
      rig.proxy.intercept(async (request, forward) => {
        const ids = idsIn(request);
        for (const id of ids) named.add(id);
        if (!isBulk(request)) return forward();
        if (new Set([...written, ...ids]).size >= count) await new Promise((resolve) => held.push(resolve));
        for (const id of ids) written.add(id);
        return forward();
      });
      await begin();
      await until(() => held.length > 0, { timeout: 60_000 });
      return { named, held };
    }

    // The first checkpoint comes after about 4,000 keys. Small bulks keep the scan from running ahead to its end.
    const index = { index: rig.name, bulkSize: 250 };
    await loadUntil(5500, async () => {
      await rig.process();
      await rig.ok('PUT', '/_meta', { type, [type]: cache.section, index });
    });
    const earliest = [...written].slice(0, 1000);
    await rig.api.kill();
    const { named, held } = await loadUntil(numbers.length, async () => {
      rig.api = await rig.sidecar();
    });
    await until(async () => (await rig.status()).progress?.resumed);
    expect((await rig.status()).progress).toMatchObject({ firstLoad: true });
    expect(earliest.filter((id) => named.has(id))).toEqual([]);

    rig.proxy.intercept();
    for (const release of held) release();
    await rig.flush();
    expect(await rig.count()).toBe(numbers.length);
    expect(await rig.ok('POST', '/_verify')).toMatchObject({ missing: 0, stale: 0, orphaned: 0 });
  });
}

/** A `javaCache` as `javaBrakeCases` takes it. */
export const byNumber = (server, cache) => ({
  section: cache.settings,
  put: (numbers) => numbers.length > 0 && cache.put(numbers.map((n) => [`int:${n}`, `string:{"n":${n}}`])),
  remove: (numbers) => server.tellAll(numbers.map((n) => ['remove', cache.name, `int:${n}`])),
  clear: () => cache.tell('clear'),
});

/** `start` gives a cache's `section`, and `put(n)`, which stores under the id n a Serializable that makes `document`. */
export function javaSerializationCase(title, type, start, document) {
  it(`discovers and indexes Java serialization in ${title}`, async () => {
    const [{ section, put }, rig] = [await start(), await startRig()];
    await put(1);
    await rig.sidecar();
    const source = { type, [type]: section };
    const previewed = (await rig.api.request('POST', '/_river/_preview', source)).body.entries;
    expect(previewed).toMatchObject([{ id: '1', reason: expect.stringContaining('set "format" to "java"') }]);
    const { families } = (await rig.api.request('POST', '/_discover', source)).body;
    expect(families).toMatchObject([{ keys: '*', count: 1, format: 'java' }]);
    await rig.ok('PUT', '/_meta', families[0].river);
    await rig.flush();
    // No _flush here: it would reconcile, and so hide a feed that does not work.
    await put(2);
    await rig.reaches({ 1: document, 2: document });
  });
}
