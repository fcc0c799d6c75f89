import { createHash, timingSafeEqual } from 'node:crypto';
import type { FastifyRequest } from 'fastify';
import { isLoopback } from '../settings/api-settings.ts';
import { Refusal } from '../support/refusal.ts';

/** Equal lengths whatever was sent, so that the comparison's time tells nothing. */
const digest = (text: string) => createHash('sha256').update(text).digest();

const parse = (url: string) => (URL.canParse(url) ? new URL(url) : undefined);

/**
 * Loopback is no wall: any web page can have a browser send a request there. Such a request names the page's
 * origin, or, after DNS rebinding, the page's host.
 */
export function accessCheck(token: string | undefined) {
  const expected = token === undefined ? undefined : digest(token);
  return async ({ headers, routeOptions }: FastifyRequest): Promise<void> => {
    const { origin, host = '', authorization = '' } = headers;
    if (
      origin !== undefined &&
      (!parse(origin)?.host || parse(origin)?.host !== parse(`${parse(origin)?.protocol}//${host}`)?.host)
    ) {
      throw new Refusal(403, 'foreign_origin', 'Requests from the pages of another origin are refused.');
    }
    if (!expected) {
      if (isLoopback(parse(`http://${host}`)?.hostname.replace(/^\[|\]$/g, '') ?? '')) return;
      throw new Refusal(
        403,
        'unknown_host',
        'Without --token, only requests to localhost or a loopback address are answered.',
      );
    }
    if ((routeOptions.config as { open?: boolean }).open) return;
    if (!timingSafeEqual(digest(/^Bearer +(.*)$/i.exec(authorization)?.[1] ?? ''), expected)) {
      throw new Refusal(
        401,
        'unauthorized',
        'Send the token as the header "Authorization: Bearer TOKEN", or give it to the CLI with --token.',
      );
    }
  };
}
