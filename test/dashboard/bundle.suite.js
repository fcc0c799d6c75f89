import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { page, stage } from './stage.js';

beforeAll(() => stage.reset());

const fetchFile = (path, headers) => stage.sidecar.request('GET', path, undefined, { headers });

/** Returns the paths of the assets that the page's HTML refers to. */
async function listAssetPaths() {
  const { body } = await fetchFile('/');
  return body.match(/\/_dashboard\/[^"]+/g);
}

test('serves its own files without a token, under a strict policy, and no others', async () => {
  const { headers } = await fetchFile('/');
  expect(headers['content-security-policy']).toMatch(/^default-src 'none';.*frame-ancestors 'none'/);
  expect(headers['content-security-policy']).not.toContain('unsafe');
  expect(headers['content-security-policy'].split('; ')).toEqual(
    expect.arrayContaining(["script-src 'self'", "trusted-types 'none'"]),
  );
  for (const name of [
    '..%2Fsidecar.js',
    '..%2F..%2Fsidecar.js',
    'api/..%2F..%2Fsidecar.js',
    'index.html',
    '..%2Findex.html',
    'api/..%2Findex.html',
    'nothing.js',
    'api',
    'tsconfig.json',
  ])
    expect((await fetchFile(`/_dashboard/${name}`)).status, name).toBe(404);
});

test('only content-hashed assets are immutable, and every file responds with 304 to its ETag', async () => {
  const assetPaths = await listAssetPaths();
  expect(assetPaths.map((path) => path.replace(/-[\w-]{8}\./, '-HASH.')).sort()).toEqual([
    '/_dashboard/index-HASH.css',
    '/_dashboard/index-HASH.js',
    '/_dashboard/logo-HASH.svg',
  ]);
  const previousEtags = ['"outdated"'];
  for (const path of ['/', '/_dashboard/licenses.txt', ...assetPaths]) {
    const response = await fetchFile(path, { 'if-none-match': previousEtags.join(', ') });
    const { etag } = response.headers;
    const cacheControl = assetPaths.includes(path) ? 'max-age=31536000, immutable' : 'no-cache';
    const headers = {
      etag,
      'cache-control': cacheControl,
      'content-length': response.headers['content-length'],
    };
    expect(response, path).toMatchObject({ status: 200, headers });

    for (const validator of [etag, `W/${etag}`, `"outdated", ${etag}`, '*']) {
      const revalidation = await fetchFile(path, { 'if-none-match': validator });
      expect(revalidation, `${path} ${validator}`).toMatchObject({ status: 304, body: '', headers });
    }
    previousEtags.push(etag);
  }
});

test('the license notices cover the bundled libraries, and the script refers to them', async () => {
  const { body: notices } = await fetchFile('/_dashboard/licenses.txt');
  for (const library of ['preact', '@codemirror/view', '@lezer/lr'])
    expect(notices).toMatch(new RegExp(`^## ${library} .*\\s+[^#]*Copyright`, 'm'));
  const scriptPath = (await listAssetPaths()).find((path) => path.endsWith('.js'));
  expect((await fetchFile(scriptPath)).body).toMatch(/^\/\*!.*licenses\.txt/);
});

test('works under a path prefix, and loads the editor chunk only for a page with an editor', async () => {
  const prefixedUrl = `${stage.sidecar.url}/tools/river/`;
  const requestedUrls = [];
  // Stops the polls of the unprefixed page.
  await page.goto('about:blank');
  await page.route('**/*', (route) => {
    const url = route.request().url();
    requestedUrls.push(url);
    return route.continue({ url: url.replace(prefixedUrl, `${stage.sidecar.url}/`) });
  });
  onTestFinished(() => page.unrouteAll());
  const countEditorRequests = () => requestedUrls.filter((url) => url.includes('code-mirror')).length;

  await page.goto(prefixedUrl);
  await page.getByText('No rivers yet').waitFor();
  await page.locator('.brand img').evaluate((logo) => logo.decode());
  expect(await page.locator('header').evaluate((header) => getComputedStyle(header).display)).toBe('flex');
  expect(countEditorRequests()).toBe(0);

  await page.getByRole('link', { name: 'New river' }).click();
  await page.getByLabel('River document').waitFor();
  expect(countEditorRequests()).toBe(1);
  expect(page.url()).toBe(`${prefixedUrl}#new`);
  expect(requestedUrls.filter((url) => !url.startsWith(prefixedUrl))).toEqual([]);
});
