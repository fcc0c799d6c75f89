// No message here quotes a URL or a token, since either may hold a secret.

export const DEFAULT_TIMEOUT_MS = 30_000;
/** The longest that `_flush` takes. */
const MAX_TIMEOUT_MS = 86_400_000;

export interface RiverClientOptions {
  /** Sidecars of one group, in the order in which they are tried. */
  urls: string | readonly string[];
  /** The river's name. */
  river: string;
  /** The sidecars' bearer token. */
  token?: string | undefined;
  /** Milliseconds for a call that gives no `timeout` of its own (30,000). */
  timeout?: number | undefined;
}

function checkedUrl(text: string, place: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol))
    throw new TypeError(`${place} must be a URL such as "http://127.0.0.1:9400"`);
  if (url.username || url.password || url.search || url.hash)
    throw new TypeError(`${place} must have no login, query or fragment. Give a token as "token"`);
  if (`${url.host}${url.pathname}`.includes(','))
    throw new TypeError(`${place} holds a comma. Give several URLs as an array`);
  return url.origin + url.pathname.replace(/\/+$/, '');
}

export function checkedUrls(urls: RiverClientOptions['urls']): string[] {
  if (typeof urls === 'string') return [checkedUrl(urls, 'urls')];
  if (!Array.isArray(urls) || urls.length === 0)
    throw new TypeError('urls must list at least one sidecar, such as ["http://127.0.0.1:9400"]');
  return [...new Set(urls.map((url, at) => checkedUrl(url, `urls[${at}]`)))];
}

/** `fetch` would refuse a bad one too, in an error that quotes it. */
export function checkedToken(token: string | undefined): string | undefined {
  if (token === undefined) return undefined;
  if (typeof token !== 'string' || !/^[ -~]*$/.test(token.trim()))
    throw new TypeError('token travels in a header, so it must be one line of ASCII characters');
  return token.trim() || undefined;
}

export function checkedTimeout(timeout: number): number {
  if (typeof timeout === 'number' && timeout >= 1 && timeout <= MAX_TIMEOUT_MS) return timeout;
  const shown = typeof timeout === 'string' ? JSON.stringify(timeout) : String(timeout);
  throw new TypeError(
    `timeout is ${shown}, and must be a number of milliseconds from 1 to ${MAX_TIMEOUT_MS}`,
  );
}

/** Otherwise a slip such as `flush(ids)` would pass for a call without options. */
export function checkOptions(options: unknown, own: string[]): void {
  const names = [...own, 'timeout', 'signal'];
  if (Object.prototype.toString.call(options) !== '[object Object]')
    throw new TypeError(`The options must be an object: { ${names.join(', ')} }`);
  const unknown = Object.keys(options as object).find((name) => !names.includes(name));
  if (unknown) throw new TypeError(`"${unknown}" is no option of this call, which takes ${names.join(', ')}`);
}

function requireText(value: unknown, parameterName: string): string {
  if (!['string', 'number', 'bigint'].includes(typeof value) || value === '')
    throw new TypeError(`${parameterName} must be given, as text that is not empty`);
  return String(value);
}

export function pathSegment(value: unknown, place: string): string {
  const text = requireText(value, place);
  // However they are escaped, `fetch` resolves them as steps in the path.
  if (value === '.' || value === '..')
    throw new TypeError(`${place} is "${value}", which a URL cannot carry`);
  return encodeURIComponent(text);
}

/** The id is a query parameter, since a path cannot carry ids such as "..". */
export function explainPath(id: unknown): string {
  return `_explain?id=${encodeURIComponent(requireText(id, 'id'))}`;
}
