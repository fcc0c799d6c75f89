import type { Reading } from '../../document/entry.ts';
import type { RelatedKey } from '../../document/lookup/related-key.ts';
import type { RedisLink } from '../../redis/link.ts';
import { isStateKey } from '../../redis/state-keys.ts';
import { chunks, chunksByWeight } from '../../support/batches.ts';
import { MAX_CHUNK_BYTES } from '../../support/read-budget.ts';
import { asJsonText } from './collections.ts';
import { isKeyDenial, isWrongType } from './measure.ts';
import { KEYS_PER_MEASURE, readKeys, refusalOf } from './read.ts';

const unreadable = (id: string, reason: string): Reading => ({ id, state: 'unreadable', reason });

const deniedReading = (id: string, { message }: Error): Reading => ({
  id,
  state: 'unreadable',
  reason: `${message}. Give the river's user permission to read it`,
  mayPass: true,
});

async function* readWhole(link: RedisLink, keys: string[]): AsyncGenerator<Reading[]> {
  const denied = new Map<string, Error>();
  for await (const readings of readKeys(link, keys, denied, { withCollections: true })) {
    yield readings.map((reading) =>
      reading.state === 'absent' && reading.skipped
        ? unreadable(reading.id, 'it is no string, hash, list, set, sorted set or JSON value')
        : reading,
    );
  }
  yield [...denied].map(([key, error]) => deniedReading(key, error));
}

interface SizedMember extends RelatedKey {
  type: string;
  bytes: number;
}

async function sizeMember({ client }: RedisLink, wanted: RelatedKey, type: string): Promise<SizedMember> {
  const bytes = type === 'hash' ? await client.hstrlen(wanted.key, wanted.member as string) : 0;
  return { ...wanted, type, bytes };
}

async function readMember(
  { client }: RedisLink,
  { id, key, member, type, bytes }: SizedMember,
): Promise<Reading> {
  if (type === 'none') return { id, state: 'absent' };
  if (type !== 'hash' && type !== 'zset')
    return unreadable(id, `it is a ${type}, and "member" needs a hash or a sorted set`);
  const refusal = refusalOf({ type: 'string', bytes, fields: 0 });
  if (refusal) return unreadable(id, refusal);
  const reply = (await client.callBuffer(
    type === 'hash' ? 'hget' : 'zscore',
    key,
    member as string,
  )) as Buffer | null;
  if (reply === null) return { id, state: 'absent' };
  if (type === 'hash') return { id, state: 'present', value: asJsonText(reply) };
  // Releases of Redis spell one score differently.
  const score = Number(reply.toString());
  if (!Number.isFinite(score)) return unreadable(id, `the score is ${reply}, which JSON cannot hold`);
  return { id, state: 'present', value: { kind: 'json', bytes: Buffer.from(String(score)) } };
}

/** A key that changes its type between two commands is read again from the start. */
async function* readMembers(link: RedisLink, wanted: RelatedKey[]): AsyncGenerator<Reading[]> {
  const retyped: RelatedKey[] = [];
  const denied: Reading[] = [];
  const settle = async <In extends RelatedKey, Out>(items: In[], ask: (item: In) => Promise<Out>) => {
    const answers = items.map((item) =>
      ask(item).then(
        (answer) => [answer],
        (error) => {
          if (isWrongType(error)) retyped.push(item);
          else if (isKeyDenial(error)) denied.push(deniedReading(item.id, error));
          else throw error;
          return [];
        },
      ),
    );
    return (await Promise.all(answers)).flat();
  };
  for (const chunk of chunks(wanted, KEYS_PER_MEASURE)) {
    const types = new Map(
      [...new Set(chunk.map(({ key }) => key))].map((key) => [key, link.client.type(key)]),
    );
    const sized = await settle(chunk, async (each) =>
      sizeMember(link, each, (await types.get(each.key)) as string),
    );
    for (const part of chunksByWeight(sized, ({ bytes }) => bytes, MAX_CHUNK_BYTES))
      yield await settle(part, (each) => readMember(link, each));
  }
  yield denied;
  if (retyped.length > 0) yield* readMembers(link, retyped);
}

/** Reads the keys of one lookup, which all have a member or all have none. */
export async function* readRelated(link: RedisLink, wanted: RelatedKey[]): AsyncGenerator<Reading[]> {
  yield wanted
    .filter(({ key }) => isStateKey(key))
    .map(({ id }) => unreadable(id, "it is one of the river's own keys"));
  const allowed = wanted.filter(({ key }) => !isStateKey(key));
  if (wanted[0]?.member !== undefined) return yield* readMembers(link, allowed);
  yield* readWhole(
    link,
    allowed.map(({ key }) => key),
  );
}
