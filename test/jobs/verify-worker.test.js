import { expect, onTestFinished, test } from 'vitest';
import { startProcess } from '../servers/process.js';
import { MAIN } from '../servers/sidecar.js';
import { range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

test('a worker that is given the search server verifies rivers, and neither listens nor writes', async () => {
  const rig = await startRig();
  const sidecar = await rig.sidecar({ worker: false });
  await rig.fill(range(3000));
  await rig.start();
  const flags = {
    redis: rig.server.url,
    elasticsearch: process.env.GRID_RIVER_TEST_ELASTICSEARCH,
    namespace: rig.namespace,
  };
  const worker = await startProcess({
    command: process.execPath,
    args: [MAIN, 'worker', ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`)],
    ready: (output) => output.includes('connected to Elasticsearch'),
  });
  onTestFinished(worker.kill);

  await rig.flush();
  await rig.search('DELETE', `/${rig.name}/_doc/p:7`);
  const { id } = await rig.ok('POST', '/_verify?wait=false');
  const result = await until(async () => (await sidecar.request('GET', `/_jobs/${id}`)).body.result, {
    timeout: 60_000,
  });
  expect(result).toMatchObject({ checked: 3000, missing: 1, stale: 0, samples: { missing: ['p:7'] } });
  expect((await rig.redis.client('LIST')).match(/flags=\w*t/g)).toHaveLength(1);
  expect(await rig.status()).toMatchObject({ listener: sidecar.nodeId, writers: [sidecar.nodeId] });
});
