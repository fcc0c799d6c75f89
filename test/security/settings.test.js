import { beforeAll, expect, test } from 'vitest';
import { settingsOf } from '../../src/settings.ts';
import { createCertificates } from '../servers/certificates.js';
import { CANARY, fileWith, runCli } from './clients.js';

let certificates;
beforeAll(async () => {
  certificates = await createCertificates();
});

function refusalOf(options) {
  try {
    settingsOf(options);
  } catch (error) {
    return error.message;
  }
}

const cloudId = (text) => `shop:eu:${btoa(text)}`;

test.each([
  [{ host: '0.0.0.0' }, /give a --token/],
  [{ host: '::', token: '' }, /give a --token/],
  [{ host: `redis://:${CANARY}@cache` }, /^--host must/],
  [{ token: `${CANARY}\nmore` }, /one line of ASCII/],
  [{ tokenFile: CANARY }, /^--token-file must be the path.*ENOENT/],
  [{ tokenFile: fileWith('\n') }, /empty file/],
  [{ token: CANARY, tokenFile: fileWith(CANARY) }, /not both/],
  [{ rateLimit: Number.NaN }, /^--rate-limit/],
  [{ tlsCert: fileWith(CANARY) }, /given together/],
  [{ tlsCert: fileWith(CANARY), tlsKey: fileWith(CANARY) }, /PEM certificate and its own key/],
  [{ redis: `redis://user:${CANARY}` }, /^--redis must/],
  [{ redis: `redis://:${CANARY}%@cache` }, /percent-encoded/],
  [{ redisCa: fileWith(CANARY) }, /^--redis-ca must name a PEM/],
  [{ redisCert: 'cert', redisKey: undefined }, /given together/],
  [{ elasticsearch: `http://user:${CANARY}/x@search` }, /percent-encoded/],
  [{ elasticsearch: `http://user:12/${CANARY}@search` }, /percent-encoded/],
  [{ elasticsearch: `http://user:#${CANARY}@search` }, /percent-encoded/],
  [{ elasticsearch: `http://user:${CANARY}%@search` }, /percent-encoded/],
  [{ elasticsearch: 'http://search', elasticsearchCa: 'ca' }, /must start with https/],
  [{ elasticsearchPassword: CANARY }, /add --elasticsearch-username/],
  [{ elasticsearchApiKey: `{"api_key": "${CANARY}"}` }, /"encoded"/],
  [{ elasticsearch: `http://user:${CANARY}@search`, elasticsearchApiKey: CANARY }, /only one/],
  [{ elasticsearchCloudId: CANARY }, /must be a Cloud ID/],
  [{ elasticsearchCloudId: cloudId('a.example$b'), elasticsearch: 'http://search' }, /not both/],
  [{ elasticsearchAwsRegion: CANARY }, /code of a region/],
])('wrong options %# are refused by flag, without the secret', (options, message) => {
  expect(refusalOf(options)).toMatch(message);
  expect(refusalOf(options)).not.toContain(CANARY);
});

test("a key that is not the certificate's is refused at the start", () => {
  const { server, client } = certificates;
  expect(refusalOf({ tlsCert: server.certFile, tlsKey: client.keyFile })).toMatch(/its own key/);
});

test.each([
  ['cloud.example$abc$kibana', 'https://abc.cloud.example/'],
  ['cloud.example:443$abc$', 'https://abc.cloud.example/'],
  ['cloud.example:9243$abc$kibana', 'https://abc.cloud.example:9243/'],
  ['cloud.example:443$abc:9244$kibana', 'https://abc.cloud.example:9244/'],
])('the Cloud ID of %s', (text, url) => {
  expect(settingsOf({ elasticsearchCloudId: cloudId(text) }).search.nodes).toEqual([url]);
});

test('a password given apart needs no escaping, and wins over the one in the URL', () => {
  const { redis, search } = settingsOf({
    redis: 'redis+sentinel://user:old@a/main',
    redisPassword: 'p@ss/%\n',
    redisSentinelPasswordFile: fileWith(' two words \n'),
    elasticsearch: 'https://user:old@a:1/prefix, https://b:2',
    elasticsearchPasswordFile: fileWith('p@ss/%\n'),
  });
  expect(redis).toMatchObject({
    username: 'user',
    password: 'p@ss/%',
    sentinel: { password: ' two words ' },
  });
  expect(search).toMatchObject({
    nodes: ['https://a:1/prefix', 'https://b:2/'],
    auth: { username: 'user', password: 'p@ss/%' },
  });
});

test.concurrent.for([
  [['serve', '--help'], /GRID_RIVER_TOKEN/],
  [['status', '--help'], /GRID_RIVER_TOKEN/],
  [['serve', `--tokn=${CANARY}`], /unknown option '--tokn=/],
  [['status', `-t${CANARY}`], /unknown option '-t/],
  [[`--token=${CANARY}`, 'status'], /unknown option '--token=/],
  [[`redis://:${CANARY}@cache`], /unknown command/],
])('usage %# prints no secret', async ([args, message], { expect }) => {
  const { output } = await runCli(args, {
    GRID_RIVER_TOKEN: CANARY,
    GRID_RIVER_REDIS: `malformed://:${CANARY}@`,
    GRID_RIVER_URL: `malformed://:${CANARY}@`,
    GRID_RIVER_ELASTICSEARCH_API_KEY: CANARY,
  });
  expect(output).toMatch(message);
  expect(output).not.toContain(CANARY);
});
