import { z } from 'zod';
import { secretSetting } from '../../support/secrets.ts';
import { clusterSettings } from '../cluster-settings.ts';

/** Strongest first. */
export const MECHANISMS = [
  'SCRAM-SHA-512',
  'SCRAM-SHA-384',
  'SCRAM-SHA-256',
  'SCRAM-SHA-1',
  'PLAIN',
] as const;
const MECHANISM_FORM = `must be one of ${MECHANISMS.join(', ')}`;

export const settings = z.strictObject({
  ...clusterSettings(11222),
  cache: z.string().min(1, 'must name a cache').default('default'),
  username: z.string().optional(),
  password: secretSetting.optional(),
  saslMechanism: z.string(MECHANISM_FORM).toUpperCase().pipe(z.enum(MECHANISMS, MECHANISM_FORM)).optional(),
});

export type InfinispanSettings = z.output<typeof settings>;
