import { expect, onTestFinished, test } from 'vitest';
import { bulkTarget } from '../../src/search-index/bulk.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { documentsOf, range, startRig } from '../support/rig.js';
import { overrideTimings } from '../support/timings.js';
import { until } from '../support/until.js';

test('a batch of only deletes fails without the write alias, and creates no index', async () => {
  const { name, search } = await startRig();
  const client = new SearchClient({ node: process.env.GRID_RIVER_TEST_ELASTICSEARCH });
  onTestFinished(() => client.close());
  const alias = `${name}-writes`;
  const sendDelete = () => bulkTarget(client, alias).send([{ id: 'p:1' }], 1);
  const missingAliasError = { type: 'index_not_found_exception' };

  await expect(sendDelete()).rejects.toMatchObject(missingAliasError);
  expect(await search('GET', `/${name}*`)).toEqual({});

  await search('PUT', `/${alias}`);
  await expect(sendDelete()).rejects.toMatchObject(missingAliasError);

  await search('DELETE', `/${alias}`);
  await search('PUT', `/${name}`, { aliases: { [alias]: {} } });
  expect(await sendDelete()).toEqual(new Map());
});

test('a delete waits while the write alias is missing, and the restored alias is a gap', async () => {
  // Only `_flush` restores the alias.
  overrideTimings({ indexCheckMs: 3_600_000 });
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  await rig.search('DELETE', `/${rig.name}-1/_alias/${await rig.writeAlias()}`);
  await rig.remove([0]);
  await rig.problem(/index_not_found_exception/);
  // Only a reconcile finds this difference.
  await rig.search('DELETE', `/${rig.name}/_doc/p:1`);
  await rig.flush();
  expect(await rig.indexed()).toEqual(documentsOf(range(4, 1)));
  await until(async () => (await rig.status()).targets[0].reconcileCause === 'index');
});
