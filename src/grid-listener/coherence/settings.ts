import { z } from 'zod';
import { clusterSettings } from '../cluster-settings.ts';

const CACHE_NAME = 'must be the name of a cache';

export const settings = z.strictObject({
  ...clusterSettings(1408),
  cache: z.string(CACHE_NAME).regex(/\S/, CACHE_NAME).default('default'),
  scope: z.string('must be the name of a scope').default(''),
  /** From the original plugin, which joined the cluster. The proxy's own configuration applies instead. */
  configPath: z.string().optional(),
});

export type Settings = z.output<typeof settings>;
