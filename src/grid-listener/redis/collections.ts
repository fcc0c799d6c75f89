import type { Value } from '../../document/entry.ts';
import type { RedisLink } from '../../redis/link.ts';

interface Collection {
  count: string;
  read(client: RedisLink['client'], key: string): Promise<Buffer[]>;
}

/** By `TYPE`. Only a lookup reads them. */
export const COLLECTIONS: Record<string, Collection | undefined> = {
  list: { count: 'llen', read: (client, key) => client.lrangeBuffer(key, 0, -1) },
  // Sorted, because Redis's order changes while the set does not, and the reconciler compares bytes.
  set: {
    count: 'scard',
    read: async (client, key) => (await client.smembersBuffer(key)).sort(Buffer.compare),
  },
  zset: { count: 'zcard', read: (client, key) => client.zrangeBuffer(key, '0', '-1') },
};

/** One JSON string, or a list of them. Latin-1 keeps every byte, so decoding still finds those that are not UTF-8. */
export function asJsonText(bytes: Buffer | Buffer[]): Value {
  const texts = Array.isArray(bytes)
    ? bytes.map((each) => each.toString('latin1'))
    : bytes.toString('latin1');
  return { kind: 'json', bytes: Buffer.from(JSON.stringify(texts), 'latin1') };
}
