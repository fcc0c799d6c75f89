import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { prometheusBinary } from '../servers/ops-tools.js';
import { run, temporaryDirectory } from '../servers/process.js';

const RULES = fileURLToPath(new URL('../../docker/monitoring/alerts.yaml', import.meta.url));

/** A series as two sidecars report it, one sample a minute. */
const twice = (name, labels, values, othersValues = values) =>
  [values, othersValues].map((each, instance) => ({
    series: `${name}{job="grid-river", group="g", instance="${instance}", ${labels}}`,
    values: each.includes('x') ? each : `${each}x70`,
  }));
const ofRiver = (name, values, labels = '') => twice(`grid_river_${name}`, `river="r", ${labels}`, values);
const inState = (state) => ofRiver('state', '1', `state="${state}"`);
const redisUp = (...values) => twice('grid_river_sidecar_backend_up', 'backend="redis"', ...values);
const bulks = (le, values) => ofRiver('sidecar_bulk_duration_seconds_bucket', values, `le="${le}"`);

/** The one alert that fires, once, and its series. */
const CASES = [
  ['Blocked', inState('blocked'), ofRiver('lag_seconds', '600')],
  ['Lagging', inState('live'), ofRiver('lag_seconds', '61')],
  ['LeftPaused', inState('paused'), ofRiver('lag_seconds', '600')],
  ['Unattended', ofRiver('vacant_leases', '1', 'role="listener"')],
  ['BackendDown', redisUp('0'), twice('grid_river_sidecar_unreported_rivers', '', '1')],
  ['SidecarCutOff', redisUp('1', '0')],
  ['Unreported', redisUp('1'), twice('grid_river_sidecar_unreported_rivers', '', '1')],
  ['DeletesHeld', ofRiver('held_deletes', '100')],
  ['EntriesFailing', ofRiver('failed_entries', '1')],
  ['FrequentGaps', ofRiver('gaps_total', '0+1x70', 'cause="reconnect"')],
  ['SlowBulks', bulks(5, '0'), bulks(10, '0+1x70'), bulks('+Inf', '0+1x70')],
  ['RebuildBlocked', ofRiver('rebuild_state', '1', 'state="blocked"')],
  ['SidecarDown', twice('up', '', '1', '0')],
  ['Absent'],
  // Summed over the two sidecars, the lag and the reconnects would pass their limits.
  [
    undefined,
    inState('live'),
    ofRiver('lag_seconds', '40'),
    ofRiver('gaps_total', '0+0.25x70', 'cause="reconnect"'),
    ofRiver('gaps_total', '0+100x70', 'cause="flush"'),
  ],
];

function promtoolTest([alert, ...series]) {
  const scraped = alert === 'Absent' || alert === 'SidecarDown' ? [] : twice('up', '', '1');
  return {
    interval: '1m',
    input_series: [...scraped, ...series.flat()],
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '65m',
        exp_samples: alert ? [{ labels: `{alertname="GridRiver${alert}"}`, value: 1 }] : [],
      },
    ],
  };
}

test('each alert fires once for its own cause, however many sidecars report it', async () => {
  const file = join(temporaryDirectory('alerts'), 'tests.yaml');
  const tests = { rule_files: [RULES], tests: CASES.map(promtoolTest) };
  writeFileSync(file, stringify(tests, { aliasDuplicateObjects: false }));

  expect(await run(await prometheusBinary('promtool'), ['test', 'rules', file])).toContain('SUCCESS');
  const alerts = parse(readFileSync(RULES, 'utf8')).groups[0].rules.map(({ alert }) => alert);
  expect(CASES.flatMap(([alert]) => (alert ? `GridRiver${alert}` : [])).sort()).toEqual(alerts.sort());
});
