import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { settingsOf } from '../../src/settings.ts';
import { Sidecar } from '../../src/sidecar.ts';
import { startRig } from '../support/rig.js';
import { until } from '../support/until.js';

/** Oldest first. */
const eventsOf = async (rig, kind) =>
  (await rig.ok('GET', '/_history')).events.filter((event) => event.kind === kind).reverse();
const messagesOf = async (rig, kind) => (await eventsOf(rig, kind)).map(({ message }) => message);
const historyKeys = (rig) => rig.redis.keys('*:history:*');

/** A sidecar without an API, whose parts the test can reach. */
async function bareSidecar(rig) {
  const settings = settingsOf({
    redis: rig.server.url,
    elasticsearch: process.env.GRID_RIVER_TEST_ELASTICSEARCH,
    namespace: rig.namespace,
  });
  const sidecar = new Sidecar(settings, pino({ enabled: false }));
  onTestFinished(() => sidecar.close());
  await until(() => sidecar.problems.length === 0);
  return sidecar;
}

test('what users do is recorded once for the group, and only if it changed something', async () => {
  const rig = await startRig();
  const [first, second] = [await rig.sidecar(), await rig.sidecar()];
  await rig.start();
  await rig.put();
  await rig.ok('PUT', '/_meta?dry_run', rig.document({ pipeline: [{ set: { a: 1 } }] }));
  expect((await rig.call('PUT', '/_meta', { type: 'nothing' })).status).toBe(400);
  rig.api = second;
  await rig.put({ redis: { query: "n <> 'hunter2'" }, pipeline: [{ set: { a: 1 } }] });
  await Promise.all([first, second].map(({ request }) => request('POST', `/_river/${rig.name}/_pause`)));
  await rig.ok('POST', '/_resume');
  await rig.ok('POST', '/_resume');
  expect(await eventsOf(rig, 'river')).toMatchObject([
    { node: first.nodeId, message: 'The river was registered' },
    { node: second.nodeId, message: 'The river document was replaced, with changes in redis, pipeline' },
    { message: 'The river was paused' },
    { node: second.nodeId, message: 'The river was resumed' },
  ]);
});

test('each step of a rebuild is recorded, and no refused one', async () => {
  const rig = await startRig();
  await rig.sidecar();
  await rig.sidecar();
  await rig.fill([1], () => ({ size: 'large' }));
  await rig.start();
  await rig.ok('DELETE', '/_previous');
  expect((await rig.call('POST', '/_rollback')).status).toBe(409);
  // The entry does not fit this mapping, so the swap is refused.
  const lossy = rig.document({ index: { mappings: { properties: { size: { type: 'long' } } } } });
  await rig.ok('POST', '/_reindex', lossy);
  expect((await rig.call('POST', '/_reindex')).status).toBe(409);
  await rig.ok('DELETE', '/_reindex');
  await rig.ok('POST', '/_reindex', lossy);
  await rig.ok('POST', '/_reindex?force');
  await until(async () => (await rig.status()).rebuild === null);
  await rig.ok('POST', '/_pause');
  await rig.ok('POST', '/_rollback?force');
  await rig.ok('DELETE', '/_reindex');
  await rig.ok('DELETE', '/_previous');
  await rig.ok('POST', '/_reindex');
  expect((await messagesOf(rig, 'rebuild')).filter((message) => !/swapped/.test(message))).toEqual([
    'A reindex was started from a new river document',
    'The reindex was cancelled',
    'A reindex was started from a new river document',
    'The running reindex was forced to swap even if search loses documents',
    'A rollback was started, forced to swap even if search loses documents',
    'The rollback was cancelled',
    'The indices kept for a rollback were pruned',
    'A reindex was started',
  ]);
});

test('a release of deletes is recorded, and so is an event just before a shutdown', async () => {
  const rig = await startRig();
  await rig.start();
  await rig.ok('POST', '/_reconcile');
  await rig.ok('POST', '/_reconcile?allow_deletes');
  const sidecar = await bareSidecar(rig);
  const { history } = await sidecar.registry.find(rig.name);
  // Without its script, a write takes a second request.
  await rig.redis.script('FLUSH');
  history.record({ kind: 'river', message: 'The last word' });
  await sidecar.close();
  expect(await messagesOf(rig, 'river')).toEqual([
    'The river was registered',
    'A reconcile was requested that releases 0 held deletes',
    'The last word',
  ]);
});

test('a deleted river leaves no history, even of a late event', async () => {
  const rig = await startRig();
  await rig.start();
  const { history } = await (await bareSidecar(rig)).registry.find(rig.name);
  await rig.ok('DELETE', '');
  history.record({ kind: 'problem', message: 'Late' });
  await history.write();
  await until(async () => (await historyKeys(rig)).length === 0);
  expect((await rig.call('GET', '/_history')).status).toBe(404);
});

test('a river that is registered again starts afresh, also on a sidecar that missed the deletion', async () => {
  const rig = await startRig();
  await rig.start();
  const frozen = await rig.process();
  await frozen.request('POST', `/_river/${rig.name}/_pause`);
  await until(async () => (await eventsOf(rig, 'river')).length === 2);
  frozen.freeze();
  await rig.ok('DELETE', '');
  await rig.put();
  expect(await messagesOf(rig, 'river')).toEqual(['The river was registered']);
  frozen.thaw();
  rig.api = frozen;
  await until(() => rig.ok('POST', '/_pause'));
  expect(await until(() => messagesOf(rig, 'river'))).toEqual([
    'The river was registered',
    'The river was paused',
  ]);
  await until(async () => (await historyKeys(rig)).length === 1);
});
