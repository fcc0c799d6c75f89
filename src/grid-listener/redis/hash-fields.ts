import type { Reading } from '../../document/entry.ts';
import type { RedisLink } from '../../redis/link.ts';
import { chunks, chunksByWeight } from '../../support/batches.ts';
import { MAX_CHUNK_BYTES } from '../../support/read-budget.ts';
import { binaryKeyOf, idOfKey } from './key-text.ts';
import { KEYS_PER_MEASURE, refusalOf } from './read.ts';

const FIELDS_PER_PAGE = 1000;
/** Before Redis 7.4 the values come along, and their size is unknown. */
const FIELDS_PER_PAGE_WITH_VALUES = 50;

export interface StoredField {
  id: string;
  name: Buffer;
  value: Buffer;
}

/** How the entries of one hash are stored. */
export interface HashLayout {
  idOf(name: Buffer): string;
  /** Each name of which `idOf` could make this id. */
  namesFor(id: string): Buffer[];
  /** Returns the keys of the sorted sets that hold the entries' deadlines, in epoch milliseconds. */
  getExpirySetKeys?(hash: string): string[];
  readings(link: RedisLink, hash: string, fields: StoredField[]): Promise<Reading[]>;
}

export const PLAIN_HASH: HashLayout = {
  idOf: idOfKey,
  namesFor: (id) => [Buffer.from(id), binaryKeyOf(id) ?? []].flat(),
  readings: async (_link, _hash, fields) =>
    fields.map(({ id, value }) => ({ id, state: 'present', value: { kind: 'bytes', bytes: value } })),
};

export async function* scanFields({ client }: RedisLink, hash: string): AsyncGenerator<Buffer[]> {
  let withValues = false;
  for (let cursor: string | undefined; cursor !== '0';) {
    const options = withValues ? [FIELDS_PER_PAGE_WITH_VALUES] : [FIELDS_PER_PAGE, 'NOVALUES'];
    try {
      const [next, found] = (await client.callBuffer('hscan', hash, cursor ?? '0', 'COUNT', ...options)) as [
        Buffer,
        Buffer[],
      ];
      cursor = next.toString();
      yield withValues ? found.filter((_, at) => at % 2 === 0) : found;
    } catch (error) {
      if (withValues || !/^ERR/.test((error as Error).message)) throw error;
      withValues = true;
    }
  }
}

function whyUnreadable(id: string, found: { name: Buffer }[]): string | undefined {
  if (found.length > 1) return 'Several fields of the hash spell this id. Remove all but one';
  const isBinary = found[0] && binaryKeyOf(id)?.equals(found[0].name);
  return isBinary ? "the field's name is not UTF-8 text, so it cannot be a document id" : undefined;
}

/** Measures first, so that an oversized value is never fetched and a chunk's size is known beforehand. */
export async function* readFields(
  link: RedisLink,
  hash: string,
  layout: HashLayout,
  ids: string[],
): AsyncGenerator<Reading[]> {
  const { client } = link;
  for (const some of chunks(ids, KEYS_PER_MEASURE)) {
    const wanted = some.map((id) => ({
      id,
      names: layout.namesFor(id).filter((name) => layout.idOf(name) === id),
      bytes: 0,
    }));
    await link.together(() =>
      wanted.flatMap((each) =>
        each.names.map(async (name) => {
          const bytes = await client.hstrlen(hash, name);
          each.bytes += bytes;
        }),
      ),
    );
    const settled: Reading[] = [];
    const readable = wanted.filter(({ id, bytes }) => {
      const reason = refusalOf({ type: 'string', bytes, fields: 0 });
      if (reason) settled.push({ id, state: 'unreadable', reason });
      return !reason;
    });
    for (const part of chunksByWeight(readable, ({ bytes }) => bytes, MAX_CHUNK_BYTES)) {
      const names = part.flatMap((each) => each.names);
      const values = (names.length > 0 ? await client.hmgetBuffer(hash, ...names) : []).values();
      const fields: StoredField[] = [];
      for (const { id, names } of part) {
        const found = names.flatMap((name) => {
          const { value } = values.next();
          return value ? { id, name, value } : [];
        });
        const reason = whyUnreadable(id, found);
        if (reason) settled.push({ id, state: 'unreadable', reason });
        else if (found[0]) fields.push(found[0]);
        else settled.push({ id, state: 'absent' });
      }
      yield await layout.readings(link, hash, fields);
    }
    yield settled;
  }
}
