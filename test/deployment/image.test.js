import { chmodSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { settingsOf } from '../../src/settings.ts';
import { isRoot } from '../servers/cache.js';
import { freePort, run, startProcess } from '../servers/process.js';
import { requester } from '../servers/sidecar.js';
import { documentsOf, startRig } from '../support/rig.js';
import { until } from '../support/until.js';
import { expectDashboardFiles } from './dashboard-files.js';
import { replayDockerfile } from './dockerfile.js';

const TOKEN = 'a-token-for-these-tests';

let image;

beforeAll(async () => {
  image = await replayDockerfile();
  chmodSync(image.root, 0o755);
}, 600_000);

/** The program, arguments and options that start the image's command, as its user if that is possible. */
function container(env) {
  const [command, ...args] = [image.ENTRYPOINT, image.CMD].flatMap((list) => JSON.parse(list));
  const [uid, gid] = image.USER.split(':').map(Number);
  const PATH = image.root + image.env.PATH.replace('$PATH', process.env.PATH);
  expect(uid).toBeGreaterThan(0);
  return {
    command,
    args,
    cwd: image.workdir,
    env: { ...image.env, PATH, ...env },
    ...(isRoot && { uid, gid }),
  };
}

test('it holds the product, and no sources, tools or optional clients', () => {
  const has = (path) => existsSync(join(image.workdir, path));
  const unwanted = ['typescript', 'vitest', 'vite', 'preact', 'hazelcast-client', '@oracle/coherence'];

  expect(['dist/river.schema.json', 'LICENSE'].every(has)).toBe(true);
  expect(['src', ...unwanted.map((name) => `node_modules/${name}`)].filter(has)).toEqual([]);
});

test('its default host makes a token mandatory', () => {
  expect(() => settingsOf({ host: image.env.GRID_RIVER_HOST })).toThrow('GRID_RIVER_TOKEN');
});

test('it runs a river, is healthy, and frees its leases on SIGTERM', async () => {
  const rig = await startRig();
  const port = await freePort();
  const options = container({
    GRID_RIVER_HOST: '127.0.0.1',
    GRID_RIVER_PORT: String(port),
    GRID_RIVER_REDIS: rig.server.url,
    GRID_RIVER_ELASTICSEARCH: process.env.GRID_RIVER_TEST_ELASTICSEARCH,
    GRID_RIVER_NAMESPACE: rig.namespace,
    GRID_RIVER_TOKEN: TOKEN,
  });
  const [probe, ...probeArgs] = JSON.parse(image.HEALTHCHECK.split(' CMD ')[1]);
  const checkHealth = () => run(probe, probeArgs, { env: options.env });
  const request = requester(`http://127.0.0.1:${port}`);
  const sidecar = await startProcess({ ...options, ready: (output) => output.includes('listening') });
  onTestFinished(sidecar.kill);
  const headers = { authorization: `Bearer ${TOKEN}` };
  rig.api = { request: (method, path, body) => request(method, path, body, { headers }) };

  await checkHealth();
  // As the manifests' probes ask: without the token.
  await until(async () => (await request('GET', '/readyz')).status === 200);
  await expectDashboardFiles(request);
  await rig.fill([1]);
  await rig.start({ pipeline: [{ jsonata: '{"n": n}' }] });
  expect(await rig.indexed()).toEqual(documentsOf([1]));
  expect(await rig.redis.keys('*:lease')).not.toEqual([]);

  expect(await sidecar.stop()).toEqual({ code: 0, signal: null });
  expect(await rig.redis.keys('*:lease')).toEqual([]);
  await expect(checkHealth()).rejects.toThrow();
});
