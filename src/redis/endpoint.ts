import { isIP } from 'node:net';
import type { ConnectionOptions } from 'node:tls';

export interface Address {
  host: string;
  port: number;
}

export interface RedisEndpoint {
  /** The server, any nodes of a Cluster, or the sentinels. */
  addresses: Address[];
  sentinel?: { masterName: string; username?: string; password?: string };
  db: number;
  /** In place of `db`, for the keys that are read and written through a Cluster's client. */
  clusterDb?: number;
  username?: string;
  password?: string;
  tls?: Pick<ConnectionOptions, 'ca' | 'cert' | 'key' | 'servername'>;
}

export const REDIS_URL_FORM =
  'must look like redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss:// for TLS, or redis+sentinel://HOST:PORT[,HOST:PORT]/MASTER[/DB]';

// Not the URL class, which refuses a list of hosts.
const URL_PARTS =
  /^(?:(?:redis|valkey)(s?)(\+sentinel)?:\/\/|(?![\w+]+:\/\/))(?:([^:]*)(?::(.*))?@)?([^@/?]+)(?:\/([^?]*))?(?:\?(.*))?$/i;
const ADDRESS = /^(?:\[([\da-f:]+)\]|([\w.-]+))(?::(\d{1,5}))?$/i;

/** Undefined if the text is no Redis URL. It may hold a password, so callers must not repeat it. */
export function parseRedisUrl(url: string): RedisEndpoint | undefined {
  const [, secure, sentinel, username, password, hosts = '', path = '', query] =
    URL_PARTS.exec(url.trim()) ?? [];
  const addresses = hosts.split(',').map((text) => {
    const [, ipv6, name, port] = ADDRESS.exec(text) ?? [];
    return { host: ipv6 ?? name ?? '', port: Number(port ?? (sentinel ? 26_379 : 6379)) };
  });
  const segments = path.split('/').filter(Boolean);
  const masterName = sentinel ? segments.shift() : undefined;
  const db = segments.join('/') || '0';
  if (addresses.some(({ host, port }) => !host || port < 1 || port > 65_535)) return undefined;
  if (!/^\d+$/.test(db) || (sentinel && !masterName)) return undefined;
  const parameters = new URLSearchParams(query);
  try {
    return {
      addresses,
      db: Number(db),
      username: username ? decodeURIComponent(username) : undefined,
      password: password ? decodeURIComponent(password) : undefined,
      tls: secure ? {} : undefined,
      sentinel: masterName
        ? {
            masterName,
            username: parameters.get('sentinelUsername') ?? undefined,
            password: parameters.get('sentinelPassword') ?? undefined,
          }
        : undefined,
    };
  } catch {
    return undefined;
  }
}

export function addressText({ host, port }: Address): string {
  return isIP(host) === 6 ? `[${host}]:${port}` : `${host}:${port}`;
}

/** Where the endpoint is, without its credentials. */
export function endpointText({ addresses, sentinel }: RedisEndpoint): string {
  return addresses.map(addressText).join(',') + (sentinel ? `/${sentinel.masterName}` : '');
}
