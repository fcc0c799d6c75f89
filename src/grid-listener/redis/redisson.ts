import type { Reading } from '../../document/entry.ts';
import type { RedisLink } from '../../redis/link.ts';
import { javaKeys } from '../java-keys.ts';
import { typesSpelling } from '../typed-keys.ts';
import { type HashLayout, PLAIN_HASH, type StoredField } from './hash-fields.ts';
import { getExpirySetKeys, readServerTime } from './redisson-expiry.ts';

const LONG_KEY = /^\["java\.lang\.Long",(-?\d+)\]$/;
/** An RMapCache puts a double, the time that the entry may be idle, and the value's length before the value. */
const [LENGTH_AT, CACHE_HEADER_BYTES] = [8, 16];

/** Jackson writes escapes in capitals, and by default escapes the halves of a surrogate pair. */
function quoted(text: string): string[] {
  const json = JSON.stringify(text).replace(/\\\\|\\u(....)/g, (escaped, hex) =>
    hex ? `\\u${hex.toUpperCase()}` : escaped,
  );
  return [
    json,
    json.replace(/[\ud800-\udfff]/g, (half) => `\\u${half.charCodeAt(0).toString(16).toUpperCase()}`),
  ];
}

/** A key as the codecs for text, for JSON and for Java serialization write it. An Integer in JSON is its digits. */
function namesFor(id: string): Buffer[] {
  const types = typesSpelling(id, 'auto');
  const inJson = [...quoted(id), ...(types.includes('long') ? [`["java.lang.Long",${id}]`] : [])];
  return [
    ...PLAIN_HASH.namesFor(id),
    ...[...new Set(inJson)].map((json) => Buffer.from(json)),
    ...types.flatMap((type) => javaKeys.encode({ type, text: id })),
  ];
}

function keyIn(name: Buffer): string | undefined {
  if (name[0] !== 0x22 && name[0] !== 0x5b) return javaKeys.decode(name)?.text;
  try {
    const json = name.toString();
    return json.startsWith('"') ? JSON.parse(json) : LONG_KEY.exec(json)?.[1];
  } catch {
    return undefined;
  }
}

/** A key is trusted only if it leads back to the same field. */
function idOf(name: Buffer): string {
  const key = keyIn(name);
  return key !== undefined && namesFor(key).some((each) => each.equals(name)) ? key : PLAIN_HASH.idOf(name);
}

const isCached = (value: Buffer) =>
  value.length >= CACHE_HEADER_BYTES &&
  value.readBigUInt64LE(LENGTH_AT) === BigInt(value.length - CACHE_HEADER_BYTES);

/** Whether Redisson seems to have written this field. */
export const looksLikeRedisson = ({ name, value }: Omit<StoredField, 'id'>) =>
  isCached(value) || idOf(name) !== PLAIN_HASH.idOf(name);

const withoutCacheHeader = (value: Buffer) => (isCached(value) ? value.subarray(CACHE_HEADER_BYTES) : value);

/** Redisson hides an entry when its time is up, and removes it only later. */
async function expiredAmong(link: RedisLink, hash: string, fields: StoredField[]): Promise<Set<StoredField>> {
  const expired = new Set<StoredField>();
  for (const key of fields.length > 0 ? getExpirySetKeys(hash) : []) {
    if (!(await link.client.exists(key))) continue;
    const nowMs = await readServerTime(link, key);
    const times = await link.together(() => fields.map(({ name }) => link.client.zscore(key, name)));
    for (const [at, field] of fields.entries())
      if (Number(times[at] ?? Infinity) <= nowMs) expired.add(field);
  }
  return expired;
}

/** An RMap or RMapCache. */
export const REDISSON_MAP: HashLayout = {
  idOf,
  namesFor,
  getExpirySetKeys,
  async readings(link, hash, fields) {
    const expired = await expiredAmong(
      link,
      hash,
      fields.filter(({ value }) => isCached(value)),
    );
    return fields.map((field): Reading => {
      const { id, value } = field;
      if (expired.has(field)) return { id, state: 'absent', skipped: true };
      return { id, state: 'present', value: { kind: 'bytes', bytes: withoutCacheHeader(value) } };
    });
  },
};
