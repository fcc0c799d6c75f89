import { checkServerIdentity } from 'node:tls';
import type { RedisOptions } from 'ioredis';
import type { Address, RedisEndpoint } from './endpoint.ts';
import { TlsConnector } from './tls-connector.ts';

/** The credentials and protocol for any data node behind the endpoint. `announced` are a Cluster's own names. */
export function buildNodeOptions(
  { addresses, username, password, tls }: RedisEndpoint,
  announced: Address[] = [],
) {
  const names = [tls?.servername, ...[...addresses, ...announced].map(({ host }) => host)].filter(
    (name) => name !== undefined,
  );
  return {
    username,
    password,
    // RESP3 would drop the tracking feed's pushes.
    protocol: 2,
    connectionName: 'grid-river',
    disableClientInfo: true,
    // The ready check needs INFO, which a least-privileged user lacks.
    enableReadyCheck: false,
    Connector: tls && TlsConnector,
    tls: tls && {
      ...tls,
      // Clusters and sentinels redirect to IP addresses, while certificates carry names.
      checkServerIdentity(host, certificate) {
        const mismatch = checkServerIdentity(host, certificate);
        return mismatch && names.every((name) => checkServerIdentity(name, certificate))
          ? mismatch
          : undefined;
      },
    },
  } satisfies RedisOptions;
}
