import { expect, test } from 'vitest';
import { range, startRig } from '../support/rig.js';

test('_explain says when each index was last written, unless the river did not write the document', async () => {
  const rig = await startRig();
  const now = Date.now();
  const foreign = { 'p:10': 1, 'p:11': now, 'p:12': `${now}000000` };
  const writeForeign = (id) =>
    rig.search('PUT', `/${rig.name}/_doc/${id}?version_type=external&version=${foreign[id]}&refresh`, {
      n: 0,
    });
  await Promise.all(['p:10', 'p:11'].map(writeForeign));
  await rig.fill(range(3, 10), () => ({ n: 0 }));
  await rig.start({ index: { adopt: true }, outputs: [{ index: { index: `${rig.name}.copy` } }] });
  // An index that already has such a version is refused at adoption.
  await writeForeign('p:12');
  for (const id of Object.keys(foreign)) {
    expect(await rig.ok('GET', `/_explain/${id}`)).toMatchObject({
      verdict: 'right',
      writtenAt: null,
      outputs: [{ writtenAt: expect.any(Number) }],
    });
  }
  expect(await rig.ok('GET', '/_explain/p:1')).toMatchObject({
    writtenAt: null,
    outputs: [{ writtenAt: null }],
  });

  for (const n of [1, 2]) {
    const before = Date.now();
    await rig.fill([1], () => ({ n }));
    await rig.flush();
    const after = Date.now();
    const writtenAt = expect.toSatisfy((time) => Number.isInteger(time) && time >= before && time <= after);
    expect(await rig.ok('GET', '/_explain/p:1')).toMatchObject({ writtenAt, outputs: [{ writtenAt }] });
  }
});
