// What a user would write instead of a river. Run as: scripts.js NAME REDIS_URL SEARCH_URL INDEX [COUNT]
import { Client } from '@elastic/elasticsearch';
import { Redis } from 'ioredis';
import PQueue from 'p-queue';

const [name, redisUrl, node, index, count] = process.argv.slice(2);
const redis = new Redis(redisUrl);
const client = new Client({ node });
const pages = () => redis.scanStream({ match: 'city:*', count: 1000 });

const SCRIPTS = {
  async 'helpers.bulk'() {
    async function* entries() {
      for await (const keys of pages()) {
        if (keys.length > 0) yield* (await redis.mget(keys)).map((value, at) => ({ id: keys[at], value }));
      }
    }
    await client.helpers.bulk({
      datasource: entries(),
      onDocument: ({ id, value }) => [{ index: { _index: index, _id: id } }, value],
    });
  },

  /** One read per key, bulks of 100, 10 in flight. */
  async plugin() {
    const bulks = new PQueue({ concurrency: 10 });
    const send = async (ids) => {
      const operations = [];
      for (const _id of ids) operations.push({ index: { _id } }, JSON.parse(await redis.get(_id)));
      await client.bulk({ index, operations });
    };
    for await (const keys of pages()) {
      while (keys.length > 0) {
        const ids = keys.splice(0, 100);
        await bulks.onSizeLessThan(1);
        void bulks.add(() => send(ids));
      }
    }
    await bulks.onIdle();
  },

  /** Indexes each changed key by itself, 16 at a time, until COUNT have been. */
  async 'per-event'() {
    const requests = new PQueue({ concurrency: 16 });
    const subscriber = redis.duplicate();
    await subscriber.psubscribe('__keyspace@0__:city:*');
    console.log('listening');
    await new Promise((done) => {
      let left = Number(count);
      subscriber.on('pmessage', (_pattern, channel) =>
        requests.add(async () => {
          const id = channel.slice('__keyspace@0__:'.length);
          await client.index({ index, id, document: JSON.parse(await redis.get(id)) });
          if (--left === 0) done();
        }),
      );
    });
  },
};

await redis.ping();
const [began, cpuBefore] = [performance.now(), process.cpuUsage()];
await client.indices.create({ index });
await SCRIPTS[name]();
await client.indices.refresh({ index });
const { user, system } = process.cpuUsage(cpuBefore);
console.log(JSON.stringify({ seconds: (performance.now() - began) / 1000, cpu: (user + system) / 1e6 }));
process.exit();
