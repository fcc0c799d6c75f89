import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { DEFAULT_TIMEOUTS } from '../../../src/grid-listener/coherence/connection.ts';
import { java, startCoherence } from '../../servers/coherence.js';
import { freePort } from '../../servers/process.js';
import { uniqueName } from '../../support/names.js';
import { startTcpProxy } from '../../support/tcp-proxy.js';
import { until } from '../../support/until.js';
import { readAll, scanAll } from '../conformance.js';
import { halfScanned, missing } from '../scan-conformance.js';
import {
  at,
  forScans,
  listen,
  openGrid,
  problemOf,
  readLines,
  SEVERAL_PAGES,
  SHORT_TIMEOUT_MS,
} from './open-grid.js';
import { server as storage } from './shared-server.js';

// The usual layout: the data is in one member, and the proxy is another that stores nothing.
let proxy;

async function followed(address, kind = 'java') {
  const cache = storage.cache(uniqueName(kind));
  await cache.put([[0, 'a']]);
  const timeouts = { ...DEFAULT_TIMEOUTS };
  const grid = openGrid({ address, cache: cache.name }, timeouts);
  return { cache, grid, timeouts, heard: await listen(grid) };
}

async function expectToWorkAgain(cache, grid) {
  const heard = await until(() => listen(grid));
  await cache.put([[1, 'b']]);
  await until(() => heard.ids.has('1'));
  expect(await until(() => readLines(grid, ['0', '1']))).toEqual({ 0: 'bytes a', 1: 'bytes b' });
}

describe('a Coherence cluster', () => {
  beforeAll(async () => {
    // JDK 17 picks ASCII in a container without a locale, and the proxy reads JSON requests in that charset.
    proxy = await startCoherence({ join: storage, storage: false, charset: 'US-ASCII' });
  });
  afterAll(() => proxy?.kill());

  it.each(['java', 'pof', 'near'])('reads a %s cache through a proxy without storage', async (kind) => {
    const { cache, grid, heard } = await followed(at(proxy.port), kind);
    await cache.put([
      [java('long', '1'), { a: [1] }],
      ['é', java('bytes', 'Yg==')],
    ]);
    await until(() => heard.ids.has('1') && heard.ids.has('é'));
    expect(await readLines(grid, [...(await scanAll(grid)), '2'])).toEqual({
      0: 'bytes a',
      1: 'json {"a":[1]}',
      é: 'bytes b',
      2: 'absent',
    });
  });

  it.each(['pof', 'near'])('goes on with a scan of a %s cache through another proxy', async (kind) => {
    const cache = storage.cache(uniqueName(kind));
    onTestFinished(cache.destroy);
    const { all, left, position } = await halfScanned(forScans(cache, proxy.port), SEVERAL_PAGES);
    const rest = await scanAll(forScans(cache, storage.port).open(), { position });
    expect(missing(left, rest)).toEqual([]);
    expect(rest.size).toBeLessThan(all.length);
  });

  it('goes on with a scan whose partitions have moved to a new member', async () => {
    const cache = storage.cache(uniqueName('migrating'));
    onTestFinished(cache.destroy);
    const { all, left, position } = await halfScanned(forScans(cache, storage.port), SEVERAL_PAGES);
    // The first use of the cache makes the second member join its service, which is storage-enabled on every member.
    await until(async () => (await proxy.cache(cache.name).ownedPartitions()) > 100, { timeout: 60_000 });
    const rest = await scanAll(forScans(cache, proxy.port).open(), { position });
    expect(missing(left, rest)).toEqual([]);
    expect(rest.size).toBeLessThan(all.length);
  });

  it('uses the address that answers when others refuse or are silent', async () => {
    const silent = await startTcpProxy(proxy.port);
    onTestFinished(silent.stop);
    silent.swallow();
    const { cache, grid } = await followed([await freePort(), silent.port, proxy.port].map(at));
    await expectToWorkAgain(cache, grid);
  });

  it('loses the feed when the proxy stops, and works once it is back', async () => {
    const { cache, grid, heard } = await followed(at(proxy.port));
    await readAll(grid, ['0']);
    await proxy.stopProxy();
    await until(() => heard.losses.length > 0);
    // The proxy closes its connections one by one, so a read may still get through.
    await expect
      .poll(() => problemOf(readAll(grid, ['0'])), { timeout: 30_000 })
      .toMatchObject({ fix: expect.stringContaining('coherence.address') });
    await proxy.startProxy();
    await expectToWorkAgain(cache, grid);
    expect(heard.losses).toHaveLength(1);
  });

  it('notices a frozen proxy, and moves to another address', async () => {
    const second = await startTcpProxy(storage.port);
    onTestFinished(second.stop);
    second.cut();
    const { cache, grid, heard, timeouts } = await followed([proxy.port, second.port].map(at));
    await readAll(grid, ['0']);
    proxy.freeze();
    onTestFinished(proxy.thaw);
    timeouts.requestTimeoutMs = SHORT_TIMEOUT_MS;
    await Promise.all([expect(readAll(grid, ['0'])).rejects.toThrow(), until(() => heard.losses.length > 0)]);
    Object.assign(timeouts, DEFAULT_TIMEOUTS);
    second.restore();
    await expectToWorkAgain(cache, grid);
  });

  it('calls nothing absent or unreadable when no storage member is left', async () => {
    const { grid, heard, timeouts } = await followed(at(proxy.port));
    await readAll(grid, ['0']);
    await storage.kill();
    await until(() => heard.losses.length > 0);
    // With the client's timers late, as on a busy machine, it is the proxy that ends a call at its deadline.
    const { setTimeout: onTime } = globalThis;
    vi.stubGlobal('setTimeout', (run, ms, ...args) => onTime(run, ms + 300, ...args));
    onTestFinished(vi.unstubAllGlobals);
    timeouts.requestTimeoutMs = SHORT_TIMEOUT_MS;
    const problems = await Promise.all([problemOf(readAll(grid, ['0'])), problemOf(scanAll(grid))]);
    Object.assign(timeouts, DEFAULT_TIMEOUTS);
    await expect(listen(grid)).rejects.toThrow(/not ready/);
    for (const { fix } of [heard.losses[0].problem, ...problems]) expect(fix).toMatch(/storage member/);
  });
});
