import assert from 'node:assert/strict';
import { parseArgs } from 'node:util';
import { until } from '../test/support/until.js';
import { CREDIT, cityRiver, storeCities } from './cities.js';
import { startStage } from './stage.js';

const { values: flags } = parseArgs({ options: { check: { type: 'boolean' } } });
const step = (text) => console.log(`\n> ${text}`);
const tell = (text) => console.log(text.replace(/^/gm, '  '));

async function loadCities({ name, redis, ask, sidecars }) {
  step('Storing the cities of the world in Redis');
  const total = await storeCities(redis, `${name}:`);
  tell(`${total.toLocaleString('en')} keys\n${CREDIT}`);

  step('Registering a river');
  const river = cityRiver(`${name}:`);
  tell(`PUT ${sidecars[0].url}/_river/${name}/_meta\n${JSON.stringify(river)}`);
  const created = await sidecars[0].request('PUT', `/_river/${name}/_meta`, river);
  assert.equal(created.status, 201, JSON.stringify(created.body));

  const count = async () => (await ask('GET', `/${name}/_count?ignore_unavailable=true`)).count;
  const flushed = async () => {
    const { status } = await sidecars[1].request('POST', `/_river/${name}/_flush?timeout=3s`);
    tell(`${(await count()).toLocaleString('en')} searchable`);
    return status === 200;
  };
  await until(flushed, { timeout: 600_000, interval: 500 });
  assert.equal(await count(), total);
}

async function showChanges({ name, redis, ask, sidecars }) {
  const key = `${name}:new`;
  const city = { name: 'Gridriverton', country: 'NZ', location: { lat: -41.3, lon: 174.8 } };
  const search = async () => (await ask('GET', `/${name}/_search?q=name:gridriverton`)).hits.hits;
  const flush = async () =>
    assert.equal((await sidecars[0].request('POST', `/_river/${name}/_flush`)).status, 200);

  step(`SET ${key} '${JSON.stringify(city)}'`);
  await redis.set(key, JSON.stringify(city));
  await flush();
  const [hit] = await search();
  assert.deepEqual([hit?._id, hit?._source], [key, city]);
  tell(`A search for "gridriverton" finds ${hit._id}: ${JSON.stringify(hit._source)}`);

  step(`DEL ${key}`);
  await redis.del(key);
  await flush();
  assert.deepEqual(await search(), []);
  tell('The same search finds nothing.');
}

async function suggest({ name, redisUrl, searchUrl, sidecars }) {
  const { body: status } = await sidecars[0].request('GET', `/_river/${name}/_status`);
  const writer = sidecars.find(({ nodeId }) => nodeId === status.writers[0]);
  const standby = sidecars.find((sidecar) => sidecar !== writer);
  // The user's own URL may hold a password.
  const redisText = process.env.GRID_RIVER_TEST_REDIS ? '"$GRID_RIVER_TEST_REDIS"' : redisUrl;
  step('Try next, in another terminal');
  tell(`Open the dashboard:   ${standby.url}/
Search:               curl '${searchUrl}/${name}/_search?q=name:lyon&pretty'
Add a city:           redis-cli -u ${redisText} SET ${name}:mine '{"name":"Atlantis"}'
Find it:              curl '${searchUrl}/${name}/_search?q=name:atlantis&pretty'
Kill the writer:      kill -9 ${writer.pid}
See the other go on:  curl ${standby.url}/_river/${name}/_status
Compare both sides:   curl -XPOST ${standby.url}/_river/${name}/_verify`);
}

step('Starting Redis, Elasticsearch and two sidecars (the first run downloads the servers)');
const stage = await startStage().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
try {
  await loadCities(stage);
  await showChanges(stage);
  await suggest(stage);
} catch (error) {
  await stage.stop();
  throw error;
}
if (flags.check) {
  await stage.stop();
  console.log('\nThe demo works.');
} else {
  console.log('\nCtrl-C stops everything and cleans up.');
}
