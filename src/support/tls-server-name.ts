import { isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';

/**
 * Returns the SNI value for `host`: the host name itself, or undefined for an IP address, which Node rejects as a
 * `servername`. Without a `servername`, Node verifies the certificate against the host that it connects to.
 */
export function getServerName(host: string): string | undefined {
  return isIP(host) ? undefined : host;
}

/**
 * Returns the `tls.connect` options for one host. The certificate is verified against `options.servername` if that is
 * set and against `host` otherwise; either may be an IP address. A custom `options.checkServerIdentity` is retained.
 */
export function buildTlsOptions(host: string, options: ConnectionOptions): ConnectionOptions {
  const expectedIdentity = options.servername || host;
  const checkIdentity = options.checkServerIdentity ?? checkServerIdentity;
  return {
    ...options,
    host,
    servername: getServerName(expectedIdentity),
    checkServerIdentity: (_host, certificate) => checkIdentity(expectedIdentity, certificate),
  };
}
