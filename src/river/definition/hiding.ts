import { secretSetting } from '../../support/secrets.ts';

export const HIDDEN = '***';

export type Json = Record<string, unknown>;
export const isObject = (value: unknown): value is Json =>
  Object.prototype.toString.call(value) === '[object Object]' &&
  [Object.prototype, null].includes(Object.getPrototypeOf(value));

const SECRET_KEY = /pass|pwd|secret|token|auth|credential|key$/i;
const PUBLIC_TLS_KEYS = ['ca', 'cert', 'servername'];
/** Under these, names and texts are the user's data: a field may well be called `password`. */
const DATA_OBJECTS = ['mappings', 'settings', 'set', 'rename', 'cast', 'lookup'];
const DATA_TEXTS = [
  'query',
  'keys',
  'hash',
  'nulls',
  'include',
  'exclude',
  'filter',
  'jsonata',
  'id',
  'routing',
  'text',
  'into',
  'model',
  'cache',
  'map',
  '$schema',
];

const HOST = String.raw`(?:[\w.-]*|\[[\da-f:]+\])(?::\d*)?`;
const HOSTS_AND_PATH = new RegExp(String.raw`^${HOST}(?:,${HOST})*(?:/[\w./-]*)?\s*$`, 'i');
const PUBLIC_PARAMETER = /^(?:sentinelUsername|db|ssl|protocol|family)=[\w.-]*$/;

/** Shows only what is plainly no secret, since the text may be the very URL that was refused as malformed. */
function hideInUrl(url: string): string {
  const [, scheme = '', login, rest = ''] = /^(\s*[\w+]+:\/\/)?(?:(.*)@)?(.*)$/s.exec(url) ?? [];
  // Some clients take a lone `NAME@` for a password.
  const shownLogin = login === undefined ? '' : `${/^[\w.@-]*:(?!\/)/.exec(login)?.[0] ?? ''}${HIDDEN}@`;
  const [place = '', ...query] = rest.split(/[?&]/);
  if (!HOSTS_AND_PATH.test(place) || login?.includes('assword=')) return scheme + HIDDEN;
  const parameters = query.map((each) =>
    PUBLIC_PARAMETER.test(each) ? each : `${/^\w+=/.exec(each)?.[0] ?? ''}${HIDDEN}`,
  );
  return scheme + shownLogin + place + (query.length > 0 ? `?${parameters.join('&')}` : '');
}

const mapValues = (object: Json, map: (value: unknown, key: string) => unknown) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

/** A faulty reference is hidden too: it may hold the secret in place of its name. */
const hideUnlessReference = (value: unknown) =>
  isObject(value) && secretSetting.safeParse(value).success ? value : HIDDEN;

function hideInTls(tls: unknown): unknown {
  if (!isObject(tls)) return /^\w{0,5}$/.test(typeof tls === 'object' ? '-' : String(tls)) ? tls : HIDDEN;
  return mapValues(tls, (value, key) =>
    PUBLIC_TLS_KEYS.includes(key) && typeof value === 'string'
      ? hide(value, key)
      : hideUnlessReference(value),
  );
}

function hide(value: unknown, key: string): unknown {
  if (SECRET_KEY.test(key)) return hideUnlessReference(value);
  if (key === 'tls') return hideInTls(value);
  if (Array.isArray(value)) return value.map((item) => hide(item, key));
  if (isObject(value)) return DATA_OBJECTS.includes(key) ? value : mapValues(value, hide);
  if (typeof value !== 'string' || DATA_TEXTS.includes(key)) return value;
  // A PEM bundle may hold the private key beside the certificate.
  if (value.includes('PRIVATE KEY')) return HIDDEN;
  return key === 'url' || key === 'address' || /^[^:]*:.*@|password=/is.test(value)
    ? hideInUrl(value)
    : value;
}

/** A source's section as replies may show it. */
export const hideInSection = (section: unknown) => hide(section, '');

/** The document as replies may show it. It need not be valid, so a secret may stand anywhere. */
export const hideSecrets = (document: unknown) => hide(document, '');
