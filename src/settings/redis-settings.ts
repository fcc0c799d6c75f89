import { parseRedisUrl, REDIS_URL_FORM, type RedisEndpoint } from '../redis/endpoint.ts';
import { DEFAULTS } from './defaults.ts';
import { givenAuthority, givenIdentity, givenSecret } from './given-files.ts';

export interface RedisOptions {
  /** The state store and the default grid. */
  redis?: string;
  /** This and the passwords take the place of those in the URL. */
  redisUsername?: string;
  redisPassword?: string;
  redisPasswordFile?: string;
  redisSentinelPassword?: string;
  redisSentinelPasswordFile?: string;
  /** The path of a PEM file with the CA of Redis's certificate. */
  redisCa?: string;
  /** The paths of a client certificate and its key, as PEM. */
  redisCert?: string;
  redisKey?: string;
  /** The name in Redis's certificate, if it is not the URL's host. */
  redisServername?: string;
}

export function redisEndpoint(options: RedisOptions): RedisEndpoint {
  const endpoint = parseRedisUrl(options.redis || DEFAULTS.redis);
  if (!endpoint)
    throw new Error(`--redis ${REDIS_URL_FORM}, with special characters of a password percent-encoded`);
  const password = givenSecret('--redis-password', options.redisPassword, options.redisPasswordFile);
  const sentinelPassword = givenSecret(
    '--redis-sentinel-password',
    options.redisSentinelPassword,
    options.redisSentinelPasswordFile,
  );
  const tls = Object.entries({
    ca: givenAuthority('--redis-ca', options.redisCa),
    ...givenIdentity('--redis', options.redisCert, options.redisKey),
    servername: options.redisServername,
  }).filter(([, value]) => value);
  const { sentinel } = endpoint;
  return {
    ...endpoint,
    username: options.redisUsername || endpoint.username,
    password: password ?? endpoint.password,
    sentinel: sentinel && { ...sentinel, password: sentinelPassword ?? sentinel.password },
    tls: tls.length > 0 ? Object.fromEntries(tls) : endpoint.tls,
  };
}
