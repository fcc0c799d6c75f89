import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { RedisConnector } from '../../src/redis/connector.ts';
import { redisEndpoint } from '../../src/settings/redis-settings.ts';
import { createCertificates } from '../servers/certificates.js';
import { until } from '../support/until.js';
import { startTlsCluster, startTlsRedis } from './tls-redis.js';

let certificates;
let stranger;

beforeAll(async () => {
  certificates = await createCertificates();
  stranger = await certificates.issue(['cache.example']);
});

/** Connects as a sidecar with these options does, and writes to every part of a Cluster. */
async function tryRedis({ port }, options) {
  const endpoint = redisEndpoint({
    redis: `rediss://admin:admin-password@127.0.0.1:${port}`,
    redisCa: certificates.ca.certFile,
    redisCert: certificates.client.certFile,
    redisKey: certificates.client.keyFile,
    ...options,
  });
  const connector = new RedisConnector(() => endpoint, 'the state store');
  try {
    const { client } = await connector.link();
    await Promise.all([...'abcdefgh'].map((key) => client.set(key, '')));
    return 'works';
  } catch (error) {
    return Object.values(connector.explain(error).problem).join('. ');
  } finally {
    connector.close();
  }
}

test('each part of TLS that is missing is named', async () => {
  const redis = await startTlsRedis(certificates, { identity: stranger });
  onTestFinished(redis.stop);
  const named = { redisServername: 'cache.example' };
  const noIdentity = { redisCert: undefined, redisKey: undefined };
  const plain = { ...noIdentity, redisCa: undefined, redis: `redis://127.0.0.1:${redis.port}` };

  expect(await tryRedis(redis, named)).toBe('works');
  expect(await tryRedis(redis)).toMatch(/does not match.*host name that the certificate lists/);
  expect(await tryRedis(redis, { ...named, redisCa: undefined })).toMatch(/Give the CA/);
  // The server's reset can overtake its alert.
  await expect
    .poll(() => tryRedis(redis, { ...named, ...noIdentity }), { timeout: 30_000 })
    .toMatch(/--redis-cert/);
  expect(await tryRedis(redis, plain)).toMatch(/rediss:\/\//);
});

test("a Cluster's node passes by the name that it announces, and not by any other", async () => {
  const cluster = await startTlsCluster(certificates, [
    {},
    { identity: await certificates.issue(['localhost']) },
  ]);
  onTestFinished(cluster.stop);
  const [seed, other] = cluster.nodes;
  expect(await tryRedis(cluster)).not.toBe('works');

  await other.admin.config('SET', 'cluster-announce-hostname', 'localhost');
  await until(async () => (await seed.admin.cluster('NODES')).includes('localhost'));

  expect(await tryRedis(cluster)).toBe('works');
});
