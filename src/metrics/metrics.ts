import { Histogram, Registry } from 'prom-client';
import type { RiverStatus } from '../replies/status.ts';
import { statusOf } from '../river/inspect/status.ts';
import type { Sidecar } from '../sidecar.ts';
import { pause, shareRuns } from '../support/waiting.ts';
import { report } from './family.ts';
import { RIVER_FAMILIES, STATE_FAMILY } from './river-families.ts';
import { SIDECAR_FAMILIES } from './sidecar-families.ts';

/** Half of Prometheus's default scrape timeout. */
const STATUS_TIMEOUT_MS = 5000;

/** A sidecar's metrics in Prometheus's text format. A scrape asks Redis, and never the search server. */
export class Metrics {
  private readonly bulkDuration = new Histogram({
    name: 'grid_river_sidecar_bulk_duration_seconds',
    help: "How long the search server took to answer this sidecar's bulk requests.",
    labelNames: ['river'],
    buckets: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 20],
    registers: [],
  });
  private readonly timedRivers = new Set<string>();
  private readonly sidecar: Sidecar;

  constructor(sidecar: Sidecar) {
    this.sidecar = sidecar;
    sidecar.services.telemetry.on('bulk', (river, ms) => {
      // Also here, as a sidecar that nobody scrapes must not gather series either.
      if (!this.timedRivers.has(river)) this.forgetDeletedRivers();
      this.timedRivers.add(river);
      this.bulkDuration.observe({ river }, ms / 1000);
    });
  }

  readonly scrape = shareRuns(async () => {
    const { sidecar } = this;
    const all = await this.readStatuses();
    const statuses = all.filter(({ targets }) => targets.length > 0);
    const labelsOf = ({ name }: RiverStatus) => ({ river: name });
    const registry = new Registry();
    registry.setDefaultLabels({ group: sidecar.settings.namespace });
    report(registry, [STATE_FAMILY], all, labelsOf);
    report(registry, RIVER_FAMILIES, statuses, labelsOf);
    report(registry, SIDECAR_FAMILIES, [{ sidecar, statuses }]);
    this.forgetDeletedRivers();
    registry.registerMetric(this.bulkDuration);
    return registry.metrics();
  });

  /** None if Redis was away meanwhile: its zeros would read as "no lag", and as a reset of every counter. */
  private async readStatuses(): Promise<RiverStatus[]> {
    const { store } = this.sidecar.services;
    const { session } = store;
    const statuses: RiverStatus[] = [];
    await Promise.race([
      Promise.all(
        this.sidecar.registry.known.map(async (river) =>
          statuses.push(await statusOf(this.sidecar.services, river)),
        ),
      ),
      pause(STATUS_TIMEOUT_MS, undefined, { ref: false }),
    ]);
    return store.problem || store.session !== session ? [] : [...statuses];
  }

  private forgetDeletedRivers(): void {
    const known = new Set(this.sidecar.registry.known.map(({ name }) => name));
    for (const river of this.timedRivers) {
      if (!known.has(river) && this.timedRivers.delete(river)) this.bulkDuration.remove({ river });
    }
  }
}
