import { describe, expect, it, onTestFinished } from 'vitest';
import { until } from '../../support/until.js';
import { readAll, scanAll } from '../conformance.js';
import { listen, problemOf, readLines } from './open-grid.js';
import { filled } from './shared-server.js';

describe('caches', () => {
  it('report a truncate as a gap, and go on', async () => {
    const { cache, grid } = await filled([[1, 'a']]);
    const heard = await listen(grid);
    await cache.truncate();
    await until(() => heard.gaps.length > 0);
    await cache.put([[2, 'b']]);
    await until(() => heard.ids.has('2'));
    expect(heard).toMatchObject({ gaps: ['emptied'], losses: [] });
  });

  it('report a destroy as a lost feed, and can be followed again', async () => {
    const { cache, grid } = await filled([[1, 'a']]);
    const { losses } = await listen(grid);
    await cache.destroy();
    await until(() => losses.length > 0);
    const heard = await listen(grid);
    await cache.put([[2, 'b']]);
    await until(() => heard.ids.has('2'));
    expect(await readLines(grid, ['1', '2'])).toEqual({ 1: 'absent', 2: 'bytes b' });
    expect(losses.map(({ message }) => message)).toEqual(['The Coherence cache was destroyed']);
  });

  it('can be subscribed to under writes', async () => {
    const { cache, grid } = await filled([]);
    const burst = Array.from({ length: 500 }, (_, n) => [n, 'a']);
    let writing = true;
    const writes = (async () => {
      while (writing) await Promise.all([cache.put(burst), cache.put(burst)]);
    })();
    onTestFinished(() => {
      writing = false;
      return writes;
    });
    for (let round = 0; round < 10; round++) {
      const heard = await listen(grid);
      // A stream that the proxy garbles after its answer must be reported, never left silent.
      await until(() => heard.ids.size >= burst.length || heard.losses.length > 0);
      expect([...heard.ids].filter((id) => !(id < burst.length))).toEqual([]);
      heard.feed.close();
    }
  });

  it('are found in their scope', async () => {
    const { grid, open } = await filled([[1, 'a']], { scope: 'shop' });
    expect(await readLines(grid, ['1'])).toEqual({ 1: 'bytes a' });
    expect(await readLines(open({ scope: '' }), ['1'])).toEqual({ 1: 'absent' });
    expect((await problemOf(readAll(open({ scope: 'shpo' }), ['1']))).fix).toMatch(/coherence\.scope/);
  });

  it.each(['view', 'local'])('of the kind %s are refused, not read as empty', async (kind) => {
    const { grid } = await filled([[1, 'a']], { kind });
    expect((await problemOf(readAll(grid, ['1']))).fix).toMatch(/distributed and near caches only/);
    expect((await problemOf(scanAll(grid))).fix).toMatch(/distributed and near caches only/);
  });
});
