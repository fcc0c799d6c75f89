import { afterAll, beforeAll, expect } from 'vitest';
import { java, startCoherence } from '../../servers/coherence.js';
import { uniqueName } from '../../support/names.js';
import { at, openGrid } from './open-grid.js';

/** One JVM for all the suites of grid.test.js. */
export let server;
beforeAll(async () => {
  server = await startCoherence();
});
afterAll(() => server?.kill());

export async function filled(entries, { kind = 'java', ...section } = {}) {
  const cache = server.cache(uniqueName(kind), section.scope);
  await cache.put(entries);
  const open = (more) => openGrid({ address: at(server.port), cache: cache.name, ...section, ...more });
  return { cache, open, grid: open() };
}

export const long = (digits) => java('long', String(digits));
export const unreadable = (words) => expect.stringMatching(new RegExp(`^unreadable .*${words}`));
