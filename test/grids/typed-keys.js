import { describe, expect, it } from 'vitest';
import { until } from '../support/until.js';
import { listenTo, readAll, scanAll } from './conformance.js';

/** Each id's text, or `absent`, or the reason why it is unreadable. */
export async function contents(grid, ids) {
  const readings = await readAll(grid, ids ?? [...(await scanAll(grid))]);
  return Object.fromEntries(
    readings.map(({ id, state, value, reason }) => [id, value?.bytes.toString() ?? reason ?? state]),
  );
}

/**
 * What Hazelcast and Infinispan do alike with a Java program's entries. `freshCache()` gives `open(settings)`
 * for a grid on it, `put([[key, value], ...])` and `tell(command, ...words)`; keys and values are `TYPE:TEXT`.
 */
export function typedKeyCases(name, freshCache) {
  describe(`${name} with a Java program's keys`, () => {
    it('hears, scans and reads String, Integer and Long keys', async () => {
      const cache = await freshCache();
      const grid = cache.open();
      const heard = await listenTo(grid);
      const keys = [
        'int:0',
        'int:-1',
        'int:2147483647',
        'long:1',
        'long:-2147483649',
        'long:9007199254740993',
      ];
      keys.push(
        'long:-9223372036854775808',
        'string:007',
        'string:-0',
        'string:9223372036854775808',
        'string:5',
      );
      // Every length of the hash's last block, with bytes that are negative in Java.
      for (let length = 1; length < 18; length++)
        keys.push(`string:${'x'.repeat(length)}é`, `string:${'語'.repeat(length * 3)}`);
      await cache.put(keys.map((key) => [key, `string:${key}`]));

      const expected = Object.fromEntries(keys.map((key) => [key.replace(/^\w+:/, ''), key]));
      expect(await contents(grid)).toEqual(expected);
      await until(() => heard.ids.size === keys.length);
      expect(heard.ids).toEqual(new Set(Object.keys(expected)));
      expect(await contents(grid, ['7', '00', '+1'])).toEqual({
        7: 'absent',
        '00': 'absent',
        '+1': 'absent',
      });
      heard.feed.close();
    });

    it('fails an id that two keys spell, until one goes', async () => {
      const cache = await freshCache();
      const grid = cache.open();
      await cache.put([
        ['string:7', 'string:a'],
        ['long:7', 'string:b'],
      ]);
      expect((await contents(grid))[7]).toContain('the String "7" and the Long 7');
      await cache.tell('remove', 'string:7');
      expect(await contents(grid)).toEqual({ 7: 'b' });
    });

    it('reads only the named keyType, and lists the other keys', async () => {
      const cache = await freshCache();
      await cache.put([
        ['int:7', 'string:a'],
        ['long:7', 'string:b'],
      ]);
      const { 7: seven, ...others } = await contents(cache.open({ keyType: 'long' }));
      expect(seven).toBe('b');
      expect(Object.values(others)).toEqual([
        expect.stringContaining('the Integer 7, but keyType is "long"'),
      ]);
    });

    it('lists a key of another type for as long as it exists', async () => {
      const cache = await freshCache();
      const grid = cache.open();
      const heard = await listenTo(grid);
      await cache.put([['line:sku', 'string:{}']]);
      const [id] = await until(() => heard.ids.size > 0 && heard.ids);
      expect(await contents(grid)).toEqual({
        [id]: expect.stringContaining('no plain String, Integer or Long'),
      });
      // As after a takeover, this grid has never met the key.
      expect(await contents(cache.open(), [id])).toEqual(await contents(grid));
      await cache.tell('remove', 'line:sku');
      expect(await contents(cache.open(), [id])).toEqual({ [id]: 'absent' });
      expect(await contents(grid, [id, 'unsupported-key:'])).toEqual({
        [id]: 'absent',
        'unsupported-key:': 'absent',
      });

      await cache.put([[`string:${id}`, 'string:a String that only looks like one']]);
      expect(await contents(grid)).toEqual({ [id]: 'a String that only looks like one' });
      heard.feed.close();
    });

    it('fails a value over the size limit alone, and hands large ones over in small chunks', async () => {
      const cache = await freshCache();
      const ids = ['huge', 'a', 'b', 'c'];
      await cache.put(ids.map((id) => [`string:${id}`, `filler:${id === 'huge' ? 17_000_000 : 3_000_000}`]));
      const readings = [];
      for await (const chunk of cache.open().read(ids)) {
        expect(chunk.filter(({ value }) => value).length).toBeLessThan(2);
        readings.push(...chunk.map(({ value, reason }) => value?.bytes.length ?? reason));
      }
      expect(readings).toEqual([expect.stringContaining('over the limit'), 3_000_000, 3_000_000, 3_000_000]);
    });
  });
}
