import { expect } from 'vitest';

/** Asserts that a sidecar serves the dashboard's script, styles, logo, editor chunk and license notices. */
export async function expectDashboardFiles(request) {
  async function fetchText(path) {
    const { status, body } = await request('GET', path);
    expect(status, path).toBe(200);
    return body;
  }
  const assetPaths = (await fetchText('/')).match(/\/_dashboard\/[^"]+/g);
  const assetTexts = await Promise.all(assetPaths.map(fetchText));
  const [editorChunk] = assetTexts.join('\n').match(/code-mirror-[\w-]+\.js/);

  expect(await fetchText(`/_dashboard/${editorChunk}`)).toContain('cm-content');
  expect(await fetchText('/_dashboard/licenses.txt')).toContain('preact');
}
