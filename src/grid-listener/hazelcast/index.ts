import { addressIdentity } from '../cluster-link.ts';
import type { GridType } from '../grid.ts';
import { HazelcastGrid } from './hazelcast-grid.ts';
import { settings } from './settings.ts';

export const hazelcast: GridType<typeof settings> = {
  settings,
  cacheSetting: 'map',
  open: (section, { reveal }) => new HazelcastGrid(section, reveal),
  identity: ({ address, clusterName, map }) => ({ address: addressIdentity(address), clusterName, map }),
};
