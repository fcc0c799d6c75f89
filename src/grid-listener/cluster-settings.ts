import { z } from 'zod';
import { secretSetting } from '../support/secrets.ts';
import { oneOrMore } from '../support/settings.ts';

export const tlsSetting = z.union(
  [
    z.boolean(),
    z.strictObject({
      ca: secretSetting.optional(),
      cert: secretSetting.optional(),
      key: secretSetting.optional(),
      servername: z.string().optional(),
    }),
  ],
  'must be true, false or an object of ca, cert, key and servername',
);

const ADDRESS = /^(\[[\da-f:]+\]|[\w.-]+)(?::(\d{1,5}))?$/i;
const ADDRESS_FORM = 'must be "host:port" or a list of them';

/** The keys that Coherence, Hazelcast and Infinispan have in common. */
export function clusterSettings(defaultPort: number) {
  const address = z
    .string()
    .trim()
    .regex(ADDRESS, ADDRESS_FORM)
    .transform((text) => {
      const [, host = '', port = defaultPort] = ADDRESS.exec(text) ?? [];
      return { host: host.replace(/^\[|\]$/g, ''), port: Number(port) };
    })
    .refine(({ port }) => port >= 1 && port <= 65_535, 'must have a port from 1 to 65535');
  return {
    address: oneOrMore(address, ADDRESS_FORM).prefault('localhost'),
    keyType: z.enum(['auto', 'string', 'int', 'long']).default('auto'),
    tls: tlsSetting.default(false),
  };
}
