import { startHttpProxy } from '../test/support/http-proxy.js';

/** A proxy before the search server that tells when each watched value, `{"mark":N}`, was confirmed as indexed. */
export async function watchArrivals(searchUrl, arrived) {
  const proxy = await startHttpProxy(searchUrl);
  proxy.intercept(async ({ path, body }, forward) => {
    const reply = await forward();
    // A conflict means that another batch wrote the value a moment earlier.
    if (path.includes('_bulk') && reply.status === 200 && !/"status":(?!20[01]|409)/.test(reply.body)) {
      const now = performance.now();
      for (const [, mark] of body.matchAll(/^\{"mark":(\d+)\}$/gm)) arrived(Number(mark), now);
    }
    return reply;
  });
  return proxy;
}

export const marked = (mark) => `{"mark":${mark}}`;
