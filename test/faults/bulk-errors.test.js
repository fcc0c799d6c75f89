import { expect, test } from 'vitest';
import { documentsOf, isBulk, startRig } from '../support/rig.js';

test('an unexpected error of a bulk request is reported as such, not as a failed read of the grid', async () => {
  const fixture = await startRig({ proxied: true });
  await fixture.start();
  fixture.proxy.intercept((request, forward) =>
    isBulk(request) ? { status: 200, body: { errors: true, items: [null] } } : forward(),
  );
  await fixture.fill([0]);
  const { cause } = await fixture.problem(/The river keeps trying/);
  expect(cause).toMatch(/^A bulk request to Elasticsearch failed: /);

  fixture.proxy.intercept();
  await fixture.flush();
  expect(await fixture.indexed()).toEqual(documentsOf([0]));
});
