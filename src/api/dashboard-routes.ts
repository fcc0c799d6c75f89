import { hash } from 'node:crypto';
import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import type { FastifyReply } from 'fastify';
import { Refusal } from '../support/refusal.ts';
import { bytes, route } from './route.ts';

/** The output of scripts/build.js. The path resolves to the same directory from src/api and from dist/api. */
const BUNDLE_DIRECTORY = new URL('../../dist/dashboard/', import.meta.url);
const ASSET_DIRECTORY = new URL('_dashboard/', BUNDLE_DIRECTORY);

/** The only asset without a content hash in its name. */
const LICENSE_FILE = 'licenses.txt';
const ASSET_MEDIA_TYPES: Record<string, string> = {
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.svg': 'image/svg+xml',
  '.txt': 'text/plain',
};

const CACHE_REVALIDATE = 'no-cache';
const CACHE_IMMUTABLE = 'max-age=31536000, immutable';

/** Trusted Types with no allowed policy disable every DOM API that parses a string as markup or code. */
const CONTENT_SECURITY_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
].join('; ');

/** Rethrows a file system error, as a 503 with the build command if the bundle is missing. */
function throwBundleError(error: NodeJS.ErrnoException): never {
  if (error.code !== 'ENOENT') throw error;
  throw new Refusal(
    503,
    'dashboard_not_built',
    'The dashboard bundle is missing from dist/dashboard. Run "npm run build" in the grid-river directory, then reload this page.',
  );
}

/** Compares weakly, as If-None-Match requires: a compressing proxy adds the prefix `W/` to an ETag. */
function matchesEtag(ifNoneMatch: string | undefined, etag: string): boolean {
  const candidates = ifNoneMatch?.split(',').map((candidate) => candidate.trim().replace(/^W\//, '')) ?? [];
  return candidates.includes(etag) || candidates.includes('*');
}

/** Sets the status and headers of `reply`, and returns the content of `file`. */
async function serveFile(reply: FastifyReply, file: URL, mediaType: string, cacheControl: string) {
  const content = await readFile(file).catch(throwBundleError);
  const etag = `"${hash('sha256', content, 'base64url')}"`;
  reply.type(`${mediaType}; charset=utf-8`);
  reply.headers({ etag, 'cache-control': cacheControl, 'x-content-type-options': 'nosniff' });
  // Node omits the body of a 304. An empty buffer would send Content-Length: 0, which HTTP forbids here.
  if (matchesEtag(reply.request.headers['if-none-match'], etag)) reply.code(304);
  return content;
}

/** The files hold no data, so they need no token: the page asks for one. */
export const dashboardRoutes = () => [
  route({
    method: 'GET',
    url: '/',
    summary: 'The dashboard',
    open: true,
    reply: bytes,
    mediaTypes: ['text/html'],
    handle({ reply }) {
      reply.header('content-security-policy', CONTENT_SECURITY_POLICY);
      return serveFile(reply, new URL('index.html', BUNDLE_DIRECTORY), 'text/html', CACHE_REVALIDATE);
    },
  }),
  route({
    method: 'GET',
    url: '/_dashboard/*',
    summary: "One of the dashboard's scripts, styles and images, or its license notices",
    open: true,
    reply: bytes,
    mediaTypes: Object.values(ASSET_MEDIA_TYPES),
    async handle({ params: { '*': name }, reply }) {
      // Only a name from the directory listing is served, which rules out path traversal.
      const assetNames = await readdir(ASSET_DIRECTORY).catch(throwBundleError);
      const mediaType = ASSET_MEDIA_TYPES[extname(name)];
      if (!mediaType || !assetNames.includes(name))
        throw new Refusal(404, 'no_such_route', 'The dashboard has no such file.');
      const cacheControl = name === LICENSE_FILE ? CACHE_REVALIDATE : CACHE_IMMUTABLE;
      return serveFile(reply, new URL(name, ASSET_DIRECTORY), mediaType, cacheControl);
    },
  }),
];
