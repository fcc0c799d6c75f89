import { BlockList, isIP } from 'node:net';
import { DEFAULTS } from './defaults.ts';
import { givenIdentity, givenToken } from './given-files.ts';

export interface ApiOptions {
  /** 0 takes any free port. */
  port?: number;
  host?: string;
  /** The bearer token that every request must carry. Required beyond loopback. */
  token?: string;
  tokenFile?: string;
  /** The paths of the API's certificate and its key, as PEM. With them it speaks HTTPS. */
  tlsCert?: string;
  tlsKey?: string;
  /** The most requests a second from one address; 0 for no limit. */
  rateLimit?: number;
}

const LOOPBACK = new BlockList();
LOOPBACK.addSubnet('127.0.0.0', 8);
LOOPBACK.addAddress('::1', 'ipv6');

export function isLoopback(host: string): boolean {
  return host === 'localhost' || (isIP(host) > 0 && LOOPBACK.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4'));
}

export function apiSettings(options: ApiOptions) {
  const { port = DEFAULTS.port, rateLimit = DEFAULTS.rateLimit } = options;
  const host = (options.host || DEFAULTS.host).replace(/^\[(.*)\]$/, '$1');
  const token = givenToken(options);
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw new Error('--port must be a whole number from 0 to 65535');
  if (!Number.isInteger(rateLimit) || rateLimit < 0)
    throw new Error('--rate-limit must be a whole number of requests a second, or 0 for no limit');
  if (!isIP(host) && !/^[\w.-]+$/.test(host))
    throw new Error('--host must be an IP address or a host name, without a scheme or a port');
  if (!token && !isLoopback(host)) {
    throw new Error(
      `--host is ${host}, which others can reach: give a --token (or GRID_RIVER_TOKEN) for requests to carry`,
    );
  }
  return { port, host, token, rateLimit, tls: givenIdentity('--tls', options.tlsCert, options.tlsKey) };
}
