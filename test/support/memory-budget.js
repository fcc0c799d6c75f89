import { onTestFinished } from 'vitest';
import { poolCapacities } from '../../src/support/memory-budget.ts';

/** Replaces pool capacities, in bytes, of the sidecars that start in this process before the test ends. */
export function overridePoolCapacities(overrides) {
  const original = { ...poolCapacities };
  Object.assign(poolCapacities, overrides);
  onTestFinished(() => void Object.assign(poolCapacities, original));
}

/** Returns the bytes reserved in `pool`, according to the metrics of `sidecar`. */
export async function readReservedBytes(sidecar, pool) {
  const { body } = await sidecar.request('GET', '/metrics');
  const prefix = `grid_river_sidecar_memory_reserved_bytes{pool="${pool}"`;
  return Number(
    body
      .split('\n')
      .find((line) => line.startsWith(prefix))
      .split(' ')[1],
  );
}
