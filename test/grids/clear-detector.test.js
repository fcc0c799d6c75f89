import { expect, test } from 'vitest';
import { detectingClears } from '../../src/grid-listener/clear-detector.ts';
import { until } from '../support/until.js';

/** What the listener is told of a cache of 3,000 entries from which `perCount` go with each count, down to `left`. */
async function told({ perCount, left, count = (size) => size }) {
  const heard = { removed: 0, gaps: [] };
  let [size, feed] = [3000, undefined];
  const remove = () => {
    for (let gone = 0; gone < perCount && size > left; gone++) feed.changed(`k${size--}`, 'delete');
  };
  const handler = { changed: () => heard.removed++, gap: (cause) => heard.gaps.push(cause) };
  const counting = async () => {
    remove();
    return count(size);
  };
  await detectingClears(handler, counting, async (detector) => {
    feed = detector;
    return {};
  });
  remove();
  await until(() => heard.removed + heard.gaps.length > 0);
  return heard;
}

test('a clear that goes part by part is one emptying', async () => {
  expect(await told({ perCount: 100, left: 0 })).toEqual({ removed: 0, gaps: ['emptied'] });
});

test('removals that leave entries behind are passed on', async () => {
  expect(await told({ perCount: 1000, left: 10 })).toEqual({ removed: 2990, gaps: [] });
});

test('if the cache cannot be counted, many removals are left to a reconcile and a few are passed on', async () => {
  const count = () => Promise.reject(new Error('timed out'));
  expect(await told({ perCount: 1000, left: 2000, count })).toEqual({ removed: 0, gaps: ['emptied'] });
  expect(await told({ perCount: 5, left: 2995, count })).toEqual({ removed: 5, gaps: [] });
});
