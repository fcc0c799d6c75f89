import { addressIdentity } from '../cluster-link.ts';
import type { GridType } from '../grid.ts';
import { InfinispanGrid } from './infinispan-grid.ts';
import { settings } from './settings.ts';

export const infinispan: GridType<typeof settings> = {
  settings,
  cacheSetting: 'cache',
  open: (section, { reveal }) => new InfinispanGrid(section, reveal),
  identity: ({ address, cache }) => ({ address: addressIdentity(address), cache }),
};
