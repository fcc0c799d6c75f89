import { expect, onTestFinished, test } from 'vitest';
import { documentsOf, range, stateApart } from '../support/rig.js';

async function startRiver(feed) {
  const { rig, grid } = await stateApart({ redisArgs: ['--notify-keyspace-events', 'KA'] });
  const otherDatabase = rig.redis.duplicate({ db: 1 });
  onTestFinished(() => otherDatabase.disconnect());
  await rig.fill(range(200));
  await rig.start({ redis: { ...grid.redis, feed } });
  return { rig, otherDatabase };
}

test.each(['tracking', 'keyspace'])(
  'on the %s feed, FLUSHDB of another database causes no reconcile and holds no delete',
  async (feed) => {
    const { rig, otherDatabase } = await startRiver(feed);
    const reconciledAt = await rig.reconciledAt();
    await rig.ok('POST', '/_pause');
    await rig.remove(range(150));
    await otherDatabase.flushdb();
    await rig.ok('POST', '/_resume');
    await rig.ok('POST', '/_flush?timeout=10s');
    expect(await rig.indexed()).toEqual(documentsOf(range(50, 150)));
    expect(await rig.reconciledAt()).toEqual(reconciledAt);
  },
);

test('on the tracking feed, _flush after SWAPDB shows the new database', async () => {
  const { rig, otherDatabase } = await startRiver('tracking');
  await otherDatabase.mset(range(200).flatMap((n) => [`p:${n}`, '{"n":-1}']));
  await rig.flush();
  await rig.redis.swapdb(0, 1);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(200), () => ({ n: -1 })));
});

test.each(['tracking', 'keyspace'])(
  'on the %s feed, status and the doctor name the ACL rules for a user without INFO and writes',
  async (feed) => {
    const { rig, grid } = await stateApart({ redisArgs: ['--notify-keyspace-events', 'KA'] });
    await rig.redis.acl('SETUSER', 'reader', 'on', '>secret', '~*', '&*', '+@all', '-info', '-@write');
    await rig.fill(range(3));
    await rig.start({ redis: { ...grid.redis, feed, username: 'reader', password: 'secret' } });
    const expectedFix = expect.stringContaining('+info +randomkey +watch +multi +exec');
    expect((await rig.status()).warnings).toEqual([expectedFix]);
    const { findings } = (await rig.api.request('POST', '/_doctor')).body;
    expect(findings).toContainEqual(
      expect.objectContaining({ check: 'feed', result: 'warn', fix: expectedFix }),
    );
  },
);
