import { z } from 'zod';
import { secretSetting } from '../../support/secrets.ts';
import { clusterSettings } from '../cluster-settings.ts';

export const settings = z.strictObject({
  ...clusterSettings(5701),
  map: z.string().min(1, 'must name a map').default('default'),
  clusterName: z.string().min(1, 'must name a cluster').default('dev'),
  username: z.string().optional(),
  password: secretSetting.optional(),
  smartRouting: z.boolean('must be true or false').default(true),
});

export type HazelcastSettings = z.output<typeof settings>;
