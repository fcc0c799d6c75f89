import { once } from 'node:events';
import { createServer } from 'node:net';
import { stripVTControlCharacters } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { freePort, startProcess } from '../servers/process.js';
import { MAIN } from '../servers/sidecar.js';
import { range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const linesOf = (sidecar) =>
  sidecar
    .output()
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));

test('an outage is logged with its fix and its end, not once for each retry', async () => {
  const rig = await startRig({ proxied: true });
  const sidecar = await rig.process();
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
  await rig.start();
  const before = linesOf(sidecar).length;

  let refused = 0;
  // A reason that differs each time must not count as news.
  rig.proxy.intercept(() => ({ status: 503, body: { error: { reason: `refusal ${++refused}` } } }));
  let id = 0;
  await until(async () => (await rig.fill(range(20, 20 * id++))) && refused >= 25, { timeout: 60_000 });
  rig.proxy.intercept();
  await rig.flush();
  await until(() => linesOf(sidecar).some(({ msg }) => msg === 'recovered'));

  const warnings = linesOf(sidecar)
    .slice(before)
    .filter(({ level }) => level !== 'info');
  // At most the registry, the writer, the index check and the reconciler.
  expect(warnings.length).toBeLessThanOrEqual(4);
  expect(warnings).toContainEqual(
    expect.objectContaining({
      level: 'warn',
      time: expect.stringMatching(/^\d{4}-.*Z$/),
      river: rig.name,
      msg: expect.stringContaining('HTTP 503'),
      fix: expect.any(String),
    }),
  );
});

test('on a terminal, a server that stays away is one line for people', async () => {
  let attempts = 0;
  const hangsUp = createServer((socket) => socket.once('data', () => socket.end(() => attempts++)));
  await once(hangsUp.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => hangsUp.close());
  // `script` gives the command a terminal.
  const terminal = await startProcess({
    command: 'script',
    args: ['--quiet', '--command', 'exec "$NODE" "$MAIN" serve', '/dev/null'],
    env: {
      NODE: process.execPath,
      MAIN,
      GRID_RIVER_PORT: '0',
      GRID_RIVER_REDIS: `redis://127.0.0.1:${hangsUp.address().port}`,
      GRID_RIVER_ELASTICSEARCH: `http://127.0.0.1:${await freePort()}`,
    },
    ready: (output) => attempts >= 6 && output.includes('listening') && output.includes('Elasticsearch'),
  });
  onTestFinished(terminal.kill);

  const lines = stripVTControlCharacters(terminal.output()).trim().split(/\r?\n/);
  expect(lines.map((line) => line.replace(/^\[[\d:.]+\] /, '')).sort()).toEqual([
    expect.stringMatching(/^INFO: listening on http/),
    expect.stringMatching(/^WARN: Elasticsearch at \S+ cannot be reached.*Check that it is running/),
    expect.stringMatching(/^WARN: Redis \(the state store\) at \S+ cannot be reached.*Check that Redis/),
  ]);
});
