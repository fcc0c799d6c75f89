import { isUtf8 } from 'node:buffer';
import type { Reading } from '../document/entry.ts';
import { compressionOf } from '../document/formats/compression.ts';
import { formatOf } from '../document/formats/formats.ts';
import { describeKeys, type KeyFacts } from '../grid-listener/redis/describe-keys.ts';
import { PLAIN_HASH, readFields, scanFields } from '../grid-listener/redis/hash-fields.ts';
import { JSON_TYPE } from '../grid-listener/redis/measure.ts';
import { readKeys } from '../grid-listener/redis/read.ts';
import { looksLikeRedisson, REDISSON_MAP } from '../grid-listener/redis/redisson.ts';
import type { RedisLink } from '../redis/link.ts';
import { chunks } from '../support/batches.ts';
import { escapeGlob } from '../support/glob.ts';
import type { Budget } from './budget.ts';
import { type Family, nameFrom } from './family.ts';
import { type KeyFamily, SAMPLES_PER_FAMILY } from './key-census.ts';
import { purposeOf } from './purposes.ts';
import { commonest, sampleValues } from './value-sample.ts';

const KEYS_PER_READ = 50;
/** A hash with more fields is never read whole. */
const LARGE_HASH = 1000;
/** In a family of more keys, a hash is taken for an entity. */
const FEW_KEYS = 20;
const FIELDS_TO_LOOK_AT = 5;

const KRYO =
  "The names of this hash's fields are not text. Redisson's default codec, Kryo, writes such names, and cannot be read";
const FOR_LOOKUPS = 'which make no document. A lookup step can add one to another document';
const TYPE_REASONS: Record<string, string | undefined> = {
  list: `These are lists, perhaps queues, ${FOR_LOOKUPS}`,
  set: `These are sets, ${FOR_LOOKUPS}`,
  zset: `These are sorted sets, ${FOR_LOOKUPS}`,
  stream: 'These are streams, which are queues of events and make no document',
  denied: 'The Redis user may not read these keys',
  none: 'These keys were gone when they were read',
};

/** Reads samples of the families of one Redis. */
export class RedisSampler {
  private readonly link: RedisLink;
  private readonly budget: Budget;

  constructor(link: RedisLink, budget: Budget) {
    this.link = link;
    this.budget = budget;
  }

  /** One family, and one more for each of its hashes whose fields are entries. */
  async familiesOf({ glob, count, samples, isNumbered }: KeyFamily): Promise<Family[]> {
    const purpose = purposeOf(glob);
    const facts = await describeKeys(this.link, purpose ? samples.slice(0, FEW_KEYS) : samples);
    const maps: Family[] = [];
    const others: KeyFacts[] = [];
    for (const each of facts) {
      const mayBeMap = !purpose && each.type === 'hash' && count <= FEW_KEYS;
      const map = mayBeMap && (await this.asMap(each, isNumbered));
      if (map) maps.push(map);
      else others.push(each);
    }
    if (others.length === 0) return maps;
    const type = commonest(others.map(({ type }) => type).filter((type) => type !== 'none')) ?? 'none';
    const keys = purpose?.glob ?? glob;
    const family: Family = {
      keys,
      name: nameFrom(keys),
      count: count - maps.length,
      type,
      selection: { keys },
      lookups: [],
      guesses: [],
    };
    const readable = others.filter(({ fields }) => fields <= LARGE_HASH).map(({ key }) => key);
    const [first] = others as [KeyFacts];
    const areMaps =
      !purpose &&
      count > FEW_KEYS &&
      first.type === 'hash' &&
      (await this.asMap(first, true))?.selection.preset;
    if (purpose) family.reason = purpose.reason;
    else if (areMaps)
      family.reason =
        'Each of these is a map of Redisson. A river with "hash" and "preset": "redisson" indexes one';
    else if (!['string', 'hash', JSON_TYPE].includes(type))
      family.reason = TYPE_REASONS[type] ?? `These are of the type ${type}, which makes no document`;
    else if (readable.length === 0)
      family.reason = `These hashes have over ${LARGE_HASH} fields each. A river with "hash" indexes the fields of one`;
    else family.sample = await this.sample(readable, (some) => readKeys(this.link, some, new Map()));
    return [family, ...maps];
  }

  private async sample(ids: string[], read: (ids: string[]) => AsyncIterable<Reading[]>) {
    async function* inTurn() {
      for (const some of chunks(ids, KEYS_PER_READ)) yield* read(some);
    }
    const sample = await sampleValues(inTurn(), this.budget.bytesForSample);
    this.budget.spend(sample.bytes);
    return sample;
  }

  private async asMap({ key: hash, fields }: KeyFacts, isNumbered: boolean): Promise<Family | undefined> {
    const { link } = this;
    const names: Buffer[] = [];
    for await (const page of scanFields(link, hash)) {
      names.push(...page.slice(0, SAMPLES_PER_FAMILY - names.length));
      if (names.length === SAMPLES_PER_FAMILY) break;
    }
    const first = new Map(
      names
        .slice(0, FIELDS_TO_LOOK_AT)
        .map((name) => [PLAIN_HASH.idOf(name), { name, value: Buffer.alloc(0) as Buffer }]),
    );
    for await (const readings of readFields(link, hash, PLAIN_HASH, [...first.keys()]))
      for (const reading of readings)
        if (reading.state === 'present' && reading.value.kind === 'bytes')
          Object.assign(first.get(reading.id) as object, { value: reading.value.bytes });
    const isRedisson = [...first.values()].some(looksLikeRedisson);
    const holdsObjects = [...first.values()].every(({ value }) => formatOf(value) ?? compressionOf(value));
    const isBinary = !isRedisson && names.length > 0 && !names.some((name) => isUtf8(name));
    if (!isRedisson && !isBinary && fields <= LARGE_HASH && (isNumbered || !holdsObjects)) return undefined;
    const layout = isRedisson ? REDISSON_MAP : PLAIN_HASH;
    return {
      keys: escapeGlob(hash),
      name: nameFrom(hash),
      count: fields,
      type: 'hash',
      selection: { hash, ...(isRedisson && { preset: 'redisson' }) },
      sample: await this.sample(names.map(layout.idOf), (ids) => readFields(link, hash, layout, ids)),
      reason: isBinary ? KRYO : undefined,
      lookups: [],
      guesses: [`Each field of this ${isRedisson ? 'map of Redisson' : 'hash'} is taken for an entry`],
    };
  }
}
