import { coherence } from './coherence/index.ts';
import type { GridType } from './grid.ts';
import { hazelcast } from './hazelcast/index.ts';
import { infinispan } from './infinispan/index.ts';
import { redis } from './redis/index.ts';

/** Every `type` of river that has a grid behind it. */
export const gridTypes = {
  redis,
  coherence,
  hazelcast,
  infinispan,
} satisfies Record<string, GridType>;
