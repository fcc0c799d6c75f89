import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { RIVER_FAMILIES, STATE_FAMILY } from '../../src/metrics/river-families.ts';
import { SIDECAR_FAMILIES } from '../../src/metrics/sidecar-families.ts';
import { prometheusBinary } from '../servers/ops-tools.js';
import { freePort, startProcess, temporaryDirectory } from '../servers/process.js';
import { range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

const MONITORING = new URL('../../docker/monitoring/', import.meta.url);
const TOKEN = 'a-token-for-these-tests';
const read = (name) => readFileSync(new URL(name, MONITORING), 'utf8');
const { panels } = JSON.parse(read('grafana-dashboard.json'));

/** Runs on the shipped configuration, with these sidecars as its targets. Gives a function that queries it. */
async function startPrometheus(sidecars) {
  const [cwd, port] = [temporaryDirectory('prometheus'), await freePort()];
  const config = parse(read('prometheus.yaml'));
  config.global.scrape_interval = '1s';
  config.scrape_configs[0].static_configs[0].targets = sidecars.map(({ url }) => new URL(url).host);
  cpSync(MONITORING, cwd, { recursive: true });
  writeFileSync(join(cwd, 'prometheus.yaml'), stringify(config));
  writeFileSync(join(cwd, 'grid-river-token'), `${TOKEN}\n`);
  const server = await startProcess({
    command: await prometheusBinary('prometheus'),
    args: [
      '--config.file=prometheus.yaml',
      '--storage.tsdb.path=data',
      `--web.listen-address=127.0.0.1:${port}`,
    ],
    cwd,
    ready: (output) => output.includes('Server is ready'),
  });
  onTestFinished(server.kill);
  return async (query) => {
    const reply = await fetch(`http://127.0.0.1:${port}/api/v1/query?${new URLSearchParams({ query })}`);
    const { data, error } = await reply.json();
    if (error) throw new Error(`${query}: ${error}`);
    return data.result.map(({ value }) => Number(value[1]));
  };
}

test('the rules, the dashboard and the manual name only metrics that exist, and the manual names all', () => {
  const namesIn = (text) => [...new Set(text.match(/\b(grid_river|process|nodejs)_\w+[a-z]\b/g))];
  const exported = [STATE_FAMILY, ...RIVER_FAMILIES, ...SIDECAR_FAMILIES].map(([name]) => name);
  const bulk = 'grid_river_sidecar_bulk_duration_seconds';
  const known = [...exported, bulk, `${bulk}_bucket`];

  expect(known).toEqual(
    expect.arrayContaining(namesIn(read('alerts.yaml') + read('grafana-dashboard.json'))),
  );
  expect(namesIn(read('../../docs/monitoring.md')).sort()).toEqual(known.sort());
});

test('Prometheus scrapes two sidecars with a token, and every panel has data and counts a river once', async () => {
  const rig = await startRig();
  const guarded = [await rig.sidecar({ token: TOKEN }), await rig.sidecar({ token: TOKEN })];
  const query = await startPrometheus(guarded);
  const { request } = rig.api;
  const headers = { authorization: `Bearer ${TOKEN}` };
  rig.api = { request: (method, path, body) => request(method, path, body, { headers }) };
  await rig.redis.mset('p:bad', 'no JSON', 'p:worse', 'no JSON');
  await rig.start();
  const valuesOf = ({ expr }) =>
    query(
      expr
        .replaceAll('$group', rig.namespace)
        .replaceAll('$river', '.*')
        .replaceAll('$__rate_interval', '1m'),
    );
  const shown = (title) => valuesOf(panels.find((panel) => panel.title === title).targets[0]);

  await until(async () => (await query('count(count_over_time(grid_river_events_total[1m]) > 1)'))[0] === 2);
  await rig.ok('POST', '/_reconcile');
  await rig.fill(range(3));
  await rig.flush();
  await rig.ok('POST', '/_pause');

  for (const target of panels.flatMap(({ targets }) => targets))
    await until(async () => expect(await valuesOf(target), target.expr).not.toEqual([]) ?? true);
  // Each sidecar is scraped in its own time, and a slow scrape leaves a hole.
  await until(async () => {
    expect(await query('grid_river_failed_entries')).toEqual([2, 2]);
    expect(await shown('Failed entries')).toEqual([2]);
    expect(await shown('Ready sidecars')).toEqual([2]);
    return true;
  });
});
