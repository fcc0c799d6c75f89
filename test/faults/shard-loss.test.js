import { expect, test } from 'vitest';
import { documentsOf, range, startRig } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

const TWO_SHARDS = { index: { settings: { number_of_shards: 2, number_of_replicas: 0 } } };
const NEVER_MS = 3_600_000;
const isStats = ({ path }) => path.includes('/_stats/');

/** Fails the primary of shard 0, and applies the reroute `command` to it. Without one, it recovers from its disk. */
async function reallocatePrimary({ search }, index, command) {
  const { indices } = await search('GET', `/${index}/_stats/flush?level=shards`);
  const { node } = indices[index].shards[0].find(({ routing }) => routing.primary).routing;
  const shard = { index, shard: 0, node };
  const commands = [{ cancel: { ...shard, allow_primary: true } }];
  if (command) commands.push({ [command]: { ...shard, accept_data_loss: true } });
  await search('POST', '/_cluster/reroute', { commands });
  await search(
    'GET',
    `/_cluster/health/${index}?wait_for_status=yellow&wait_for_no_initializing_shards=true`,
  );
}

const loseShard = (rig, index = `${rig.name}-1`) => reallocatePrimary(rig, index, 'allocate_empty_primary');

async function startLoadedRiver(options, document = TWO_SHARDS) {
  const rig = await startRig(options);
  await rig.fill(range(20));
  await rig.start(document);
  return rig;
}

test('an idle river refills an empty primary, and does not reconcile after a recovery from disk', async () => {
  overrideTimings({ indexCheckMs: 200 });
  const rig = await startLoadedRiver();
  const reconciledAt = await rig.reconciledAt();
  await reallocatePrimary(rig, `${rig.name}-1`);
  await rig.flush();
  expect(await rig.reconciledAt()).toEqual(reconciledAt);

  await loseShard(rig);
  await rig.reaches(documentsOf(range(20)));
});

test('a shard that is lost while no sidecar runs is refilled before _flush returns', async () => {
  const rig = await startLoadedRiver();
  await rig.api.close();
  await loseShard(rig);
  rig.api = await rig.sidecar();
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(20)));
});

test('_flush repairs a shard that is lost just before its refresh', async () => {
  overrideTimings({ indexCheckMs: NEVER_MS });
  const rig = await startLoadedRiver({ proxied: true });
  rig.proxy.intercept(async ({ path }, forward) => {
    if (path.endsWith('/_refresh')) {
      rig.proxy.intercept();
      await loseShard(rig);
    }
    return forward();
  });
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(20)));
});

test('a related key reaches its dependents after the lineage index lost its shard', async () => {
  const rig = await startRig();
  await rig.redis.set('c:1', '{"name":"old"}');
  await rig.fill(range(3), () => ({ c: 1 }));
  await rig.start({ pipeline: [{ lookup: { key: 'c:${c}', into: 'country' } }] });
  await loseShard(rig, (await rig.lineages())[0]);
  await rig.redis.set('c:1', '{"name":"new"}');
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(3), () => ({ c: 1, country: { name: 'new' } })));
});

test('a push river warns of a shard that was lost while no sidecar ran', async () => {
  const rig = await startRig();
  await rig.sidecar();
  await rig.ok('PUT', '/_meta', { type: 'push' });
  await rig.flush();
  expect((await rig.status()).warnings.join()).not.toMatch(/were lost/);
  await rig.api.close();
  await loseShard(rig);
  rig.api = await rig.sidecar();
  await rig.flush();
  await until(async () => (await rig.status()).warnings.join().includes('were lost'));
});

test('an idle river is blocked while its index is closed or red, and needs no reconcile afterwards', async () => {
  overrideTimings({ indexCheckMs: 200 });
  const rig = await startLoadedRiver({ proxied: true });
  const reconciledAt = await rig.reconciledAt();
  const waitUntilLive = () => until(async () => (await rig.status()).state === 'live');

  await rig.search('POST', `/${rig.name}-1/_close`);
  await rig.problem(new RegExp(`index_closed_exception.*POST /${rig.name}-1/_open`));
  await rig.search('POST', `/${rig.name}-1/_open`);
  await waitUntilLive();

  // A single node reassigns a failed primary at once, so the proxy removes the shard from the statistics.
  rig.proxy.intercept(async (request, forward) => {
    const reply = await forward();
    if (!isStats(request)) return reply;
    const body = JSON.parse(reply.body);
    delete body.indices[`${rig.name}-1`].shards[1];
    return { ...reply, body };
  });
  await rig.problem(/is red: 1 of its 2 primary shards/);
  expect((await rig.call('POST', '/_flush?timeout=500ms')).status).toBe(408);
  rig.proxy.intercept();
  await waitUntilLive();
  expect(await rig.reconciledAt()).toEqual(reconciledAt);
});

test('a primary that reports no commit while it closes has not lost its history', async () => {
  overrideTimings({ indexCheckMs: NEVER_MS });
  const rig = await startLoadedRiver({ proxied: true });
  const reconciledAt = await rig.reconciledAt();
  rig.proxy.intercept(async (request, forward) => {
    const reply = await forward();
    if (!isStats(request)) return reply;
    rig.proxy.intercept();
    const body = JSON.parse(reply.body);
    delete body.indices[`${rig.name}-1`].shards[1][0].commit;
    return { ...reply, body };
  });
  await rig.flush();
  expect(await rig.reconciledAt()).toEqual(reconciledAt);
});

test.each([
  [410, 'api_not_available_exception', false],
  [403, 'security_exception', true],
])('a river works if the statistics API answers %i %s', async (status, type, hasWarning) => {
  const rig = await startRig({ proxied: true });
  rig.proxy.intercept((request, forward) =>
    isStats(request) ? { status, body: { error: { type } } } : forward(),
  );
  await rig.fill(range(3));
  await rig.start();
  expect(await rig.indexed()).toEqual(documentsOf(range(3)));
  await until(
    async () => (await rig.status()).warnings.join().includes('indices:monitor/stats') === hasWarning,
  );
});
