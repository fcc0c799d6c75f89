import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { prometheusBinary } from '../servers/ops-tools.js';
import { range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

/** The samples by `name{label=value,...}`, without the labels that name this test's river and group. */
async function scrape(sidecar) {
  const { status, body } = await sidecar.request('GET', '/metrics');
  expect(status).toBe(200);
  const samples = [...body.matchAll(/^(\w+)\{(.*)\} (\S+)$/gm)].map(([, name, labels, value]) => {
    const kept = labels.split(',').filter((label) => !/^(group|river|index)=/.test(label));
    return [kept.length > 0 ? `${name}{${kept.join().replaceAll('"', '')}}` : name, Number(value)];
  });
  return Object.fromEntries(samples);
}

const shows = (sidecar, expected) =>
  until(async () => {
    const samples = await scrape(sidecar);
    expect(samples).toMatchObject(expected);
    return samples;
  });

test("a river's figures are the same from every sidecar, and go with the river", async () => {
  const rig = await startRig();
  await rig.fill(range(5));
  await rig.start();
  // After the load, since a lease that moves in mid-batch has that batch written and counted twice.
  const sidecars = [rig.api, await rig.sidecar()];
  await rig.redis.set('p:bad', 'no JSON');
  await rig.remove([0]);
  await rig.flush();

  const [one, other] = await Promise.all(
    sidecars.map((sidecar) =>
      shows(sidecar, {
        'grid_river_state{state=live}': 1,
        'grid_river_state{state=blocked}': 0,
        'grid_river_writes_total{op=index}': 5,
        'grid_river_writes_total{op=delete}': 1,
        'grid_river_vacant_leases{role=writer}': 0,
        'grid_river_gaps_total{cause=overflow}': 0,
        grid_river_events_total: 2,
        grid_river_failed_entries: 1,
        grid_river_pending_changes: 0,
      }),
    ),
  );
  const summed = (name) => (one[name] ?? 0) + (other[name] ?? 0);
  expect(summed('grid_river_sidecar_leases{role=listener}')).toBe(1);
  expect(summed('grid_river_sidecar_bulk_duration_seconds_count')).toBeGreaterThan(1);

  const promtool = await prometheusBinary('promtool');
  for (const sidecar of sidecars) {
    const { body, headers } = await sidecar.request('GET', '/metrics');
    expect(headers['content-type']).toContain('text/plain; version=0.0.4');
    expect(body).not.toContain('p:bad');
    execFileSync(promtool, ['check', 'metrics'], { input: body });
  }

  await rig.ok('DELETE', '');
  for (const sidecar of sidecars)
    await until(async () => !(await sidecar.request('GET', '/metrics')).body.includes('river="'));
});

test('it shows the lag while Elasticsearch is down, and no false zeros while Redis is', async () => {
  const rig = await startRig({ proxied: true });
  await rig.start();

  rig.proxy.intercept(() => ({ status: 503 }));
  await rig.fill(range(3));
  const behind = await shows(rig.api, {
    'grid_river_sidecar_backend_up{backend=elasticsearch}': 0,
    'grid_river_sidecar_backend_up{backend=redis}': 1,
    'grid_river_state{state=blocked}': 1,
    grid_river_pending_changes: 3,
  });
  expect(behind.grid_river_lag_seconds).toBeGreaterThan(0);

  // The first scrape meets a connection that still looks sound.
  rig.server.freeze();
  const blind = await scrape(rig.api);
  expect(Object.keys(blind).filter((name) => /^grid_river_(?!sidecar_)/.test(name))).toEqual([]);
  expect(blind.grid_river_sidecar_unreported_rivers).toBe(1);
  await shows(rig.api, { 'grid_river_sidecar_backend_up{backend=redis}': 0 });
});
