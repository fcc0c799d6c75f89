import { createHash } from 'node:crypto';

/** 132 bits of SHA-256, as 22 characters that are safe in an id. Only the last part may hold a line break. */
export function digestOf(...parts: (string | Buffer)[]): string {
  const hash = createHash('sha256');
  for (const part of parts) hash.update(part).update('\n');
  return hash.digest('base64url').slice(0, 22);
}
