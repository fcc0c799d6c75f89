import { Cluster } from 'ioredis';
import type { RedisLink } from '../../redis/link.ts';
import { isKeyDenial } from './measure.ts';

export interface KeyFacts {
  key: string;
  /** As `TYPE` answers, or `denied`. */
  type: string;
  /** Of a hash. */
  fields: number;
}

/** Reads no value, and each command takes constant time. */
export function describeKeys(link: RedisLink, keys: string[]): Promise<KeyFacts[]> {
  const { client } = link;
  return link.together(() =>
    keys.map(async (key) => {
      try {
        const type = await client.type(key);
        return { key, type, fields: type === 'hash' ? await client.hlen(key) : 0 };
      } catch (error) {
        if (isKeyDenial(error)) return { key, type: 'denied', fields: 0 };
        throw error;
      }
    }),
  );
}

/** Undefined if the user may not ask. */
export async function countKeys({ client }: RedisLink): Promise<number | undefined> {
  const nodes = client instanceof Cluster ? client.nodes('master') : [client];
  return Promise.all(nodes.map((node) => node.dbsize())).then(
    (sizes) => sizes.reduce((sum, size) => sum + size, 0),
    () => undefined,
  );
}
