import type { GridType } from '../grid.ts';
import { CoherenceGrid } from './coherence-grid.ts';
import { settings } from './settings.ts';

export const coherence: GridType<typeof settings> = {
  settings,
  cacheSetting: 'cache',
  open: (section, { reveal }) => new CoherenceGrid(section, reveal),
  identity: ({ address, scope, cache }) => [
    address.map(({ host, port }) => `${host}:${port}`).sort(),
    scope,
    cache,
  ],
};
