/** Asks the search server directly. Anything but success throws an error that has the `status`. */
export const searchClient = (url) => async (method, path, body) => {
  const reply = await fetch(url + path, {
    method,
    headers: { 'content-type': 'application/json' },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(60_000),
  });
  const text = await reply.text();
  if (reply.ok) return JSON.parse(text);
  throw Object.assign(new Error(`${method} ${path} answered ${reply.status}: ${text}`), {
    status: reply.status,
  });
};

/** Query parameter that makes Elasticsearch 9.2 and later return the vectors that it leaves out of `_source`. */
export const INCLUDE_VECTORS = '_source_includes=*';
