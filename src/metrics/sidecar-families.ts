import { performance } from 'node:perf_hooks';
import type { RiverStatus } from '../replies/status.ts';
import type { Sidecar } from '../sidecar.ts';
import type { MemoryPool } from '../support/memory-pool.ts';
import { VERSION } from '../support/version.ts';
import type { Family, Sample } from './family.ts';

export interface SidecarReading {
  sidecar: Sidecar;
  /** Of the rivers whose status could be read. */
  statuses: RiverStatus[];
}

function leasesHeld({ sidecar, statuses }: SidecarReading): Sample[] {
  const held = (nodes: (string | null)[]) => nodes.filter((node) => node === sidecar.settings.nodeId).length;
  return statuses.flatMap(({ name: river, listener, writers }): Sample[] => [
    [held([listener]), { river, role: 'listener' }],
    [held(writers), { river, role: 'writer' }],
  ]);
}

const sampleEachPool =
  (readValue: (pool: MemoryPool) => number) =>
  ({ sidecar }: SidecarReading): Sample[] =>
    Object.entries(sidecar.services.memory.pools).map(([name, pool]) => [readValue(pool), { pool: name }]);

/** Each sidecar's own. */
export const SIDECAR_FAMILIES: Family<SidecarReading>[] = [
  [
    'grid_river_sidecar_info',
    "Always 1, with the sidecar's node id and version.",
    ({ sidecar }) => [[1, { node_id: sidecar.settings.nodeId, version: VERSION }]],
  ],
  [
    'grid_river_sidecar_backend_up',
    'Whether this sidecar can use the state store and the search server.',
    ({ sidecar }) => [
      [Number(!sidecar.services.store.problem), { backend: 'redis' }],
      [Number(!sidecar.registry.problem), { backend: 'elasticsearch' }],
    ],
  ],
  [
    'grid_river_sidecar_unreported_rivers',
    'Rivers whose figures this scrape could not read, and left out.',
    ({ sidecar, statuses }) => [[Math.max(0, sidecar.registry.known.length - statuses.length)]],
  ],
  ['grid_river_sidecar_leases', 'Leases that this sidecar holds.', leasesHeld],
  [
    'grid_river_sidecar_memory_budget_bytes',
    'The capacity of each pool of the memory budget.',
    sampleEachPool((pool) => pool.capacityBytes),
  ],
  [
    'grid_river_sidecar_memory_reserved_bytes',
    'The bytes reserved in each pool of the memory budget.',
    sampleEachPool((pool) => pool.usedBytes),
  ],
  [
    'grid_river_sidecar_memory_waiting_reads',
    'Reads of values that wait for the memory budget.',
    ({ sidecar }) => [[sidecar.services.memory.pools.batches.waiterCount]],
  ],
  // Not prom-client's default set, whose event loop sampler wakes an idle process a hundred times a second.
  [
    'process_cpu_seconds_total',
    'User and system CPU time.',
    () => [[(process.cpuUsage().user + process.cpuUsage().system) / 1e6]],
  ],
  ['process_resident_memory_bytes', 'Resident memory.', () => [[process.memoryUsage.rss()]]],
  ['process_start_time_seconds', 'When the process started.', () => [[performance.timeOrigin / 1000]]],
  ['nodejs_heap_size_used_bytes', 'JavaScript heap in use.', () => [[process.memoryUsage().heapUsed]]],
  [
    'nodejs_eventloop_active_seconds_total',
    'Time that the event loop was busy.',
    () => [[performance.eventLoopUtilization().active / 1000]],
  ],
];
