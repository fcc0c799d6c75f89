/** Whether a `HELLO` reply is that of Redis `major.minor` or later. Valkey has version numbers of its own. */
export function isRedisAtLeast(server: Map<string, unknown>, major: number, minor: number): boolean {
  const [actualMajor = 0, actualMinor = 0] = String(server.get('version')).split('.').map(Number);
  return server.get('server') === 'redis' && (actualMajor - major || actualMinor - minor) >= 0;
}
