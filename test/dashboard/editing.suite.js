import { beforeAll, expect, test } from 'vitest';
import { STEP_EXAMPLES } from '../../src/dashboard/editor/step-examples.ts';
import { define } from '../../src/river/definition/definition.ts';
import { range } from '../support/rig.js';
import { button, page, seen, skipDebounce, stage, typedIn } from './stage.js';

beforeAll(() => stage.reset());

const goTo = (hash) => page.goto(`${stage.sidecar.url}/#${hash}`);
const preview = () => page.getByRole('region', { name: 'Preview' });
async function type(document) {
  await page
    .getByLabel('River document')
    .fill(typeof document === 'string' ? document : JSON.stringify(document, null, 2));
  await skipDebounce(page);
}
const stored = (name) => stage.api('GET', `/_river/${name}/_meta`);

async function confirm(label, yes = label) {
  await button(page, label).click();
  await button(page.getByRole('dialog'), yes).click();
}

test('a cast that loses entries is mended in the editor, whose preview shows the failures first', async () => {
  const cars = Object.fromEntries(
    range(400).map((n) => [n, JSON.stringify({ mpg: n < 14 ? 'None' : String(n) })]),
  );
  const redis = { keys: 'cars:*', url: stage.redisServer.url.replace('//', '//default:unchecked@') };
  const document = await stage.addRiver('cars', cars, { redis, pipeline: [{ cast: { mpg: 'integer' } }] });
  await seen(page.getByRole('link', { name: 'Mend the river' }));
  await page.getByRole('link', { name: 'Mend the river' }).click();
  await preview().getByText('14 of 400 keys would fail.').waitFor();
  expect(await preview().locator('.pill').allInnerTexts()).toEqual([
    'fails',
    'fails',
    'fails',
    'fails',
    'indexed',
  ]);
  await page.getByText('Nothing has changed yet.').waitFor();
  expect(await typedIn(page)).toContain('default:***@');

  const mended = { ...(await stored('cars')), pipeline: [{ cast: { mpg: 'integer' }, nulls: ['None'] }] };
  await type(mended);
  await page.reload();
  await page.getByText('This change needs no rebuild.').waitFor();
  await stage.api('PUT', '/_river/cars/_meta', { ...document, reconcile: { every: '2h' } });
  await button(page, 'Save').click();
  await page.getByText('Nothing was saved.').waitFor();
  await button(page, 'Keep my text').click();
  await button(page, 'Save').click();
  await page.getByRole('heading', { name: 'cars', exact: true }).waitFor();
  expect(await stage.flush('cars')).toMatchObject({ failures: 0 });
});

test('another mapping is tried on the entries, takes a rebuild, and is rolled back and forward', async () => {
  await page.getByRole('link', { name: 'Edit' }).click();
  const document = await stored('cars');
  const mapped = (mpg) => ({ ...document, index: { ...document.index, mappings: { properties: { mpg } } } });
  await type({ ...document, index: { ...document.index, settings: { number_of_shards: 2 } } });
  await page.getByText('takes its full effect only with a rebuild').waitFor();
  await type(mapped({ type: 'boolean' }));
  await preview().getByText('386 of 400 keys would fail.').waitFor();
  await preview()
    .getByText(/failed to parse field \[mpg\] of type \[boolean\]/)
    .first()
    .waitFor();
  await type(mapped({ type: 'short' }));
  await seen(preview().getByText('would fail'), { gone: true });
  await page.getByText('This change needs a rebuild: index.mappings cannot change').waitFor();
  expect(await button(page, 'Save').count()).toBe(0);
  await confirm('Rebuild with this document', 'Rebuild');
  await seen(page.getByText(/The reindex ended at .* Search now uses the new index/));

  for (const mappings of [undefined, { properties: { mpg: { type: 'short' } } }]) {
    const { lastRebuild: before } = await stage.api('GET', '/_river/cars/_status');
    await confirm('Roll back');
    await expect
      .poll(async () => (await stage.api('GET', '/_river/cars/_status')).lastRebuild, { timeout: 60_000 })
      .not.toEqual(before);
    await page.reload();
    await page.getByText('The rollback ended at').waitFor();
    expect((await stored('cars')).index.mappings).toEqual(mappings);
  }
  await stage.api('POST', '/_river/cars/_pause');
  await confirm('Rebuild');
  await seen(button(page, 'Cancel reindex'));
  expect((await stage.api('GET', '/_river/cars/_status')).rebuild.expected).toBe(400);
});

test('a river is deleted, and one of its name says that it takes the old index, also if the reply is lost', async () => {
  const { index } = await stored('cars');
  await confirm('Delete…', 'Delete river');
  await seen(page.getByText('No rivers yet'));

  await goTo('new');
  await type({ type: 'redis', redis: { keys: 'cars:*' }, index });
  await page.getByLabel('Name', { exact: true }).fill('cars');
  await button(page, 'Create river').click();
  await page.getByText('was filled by a river of this name before').waitFor();
  await page.getByRole('heading', { name: 'cars', exact: true }).waitFor();

  await goTo('new');
  await type({ type: 'push', index: { index: stage.indexOf('lost') } });
  await page.getByLabel('Name', { exact: true }).fill('lost');
  await page.route('**/lost/_meta', (route) => route.fetch().then(() => route.abort()));
  await button(page, 'Create river').click();
  await page.getByRole('heading', { name: 'lost', exact: true }).waitFor();
});

test('the editor numbers its lines, completes from the schema, adds steps, and keeps its draft', async () => {
  await goTo('new');
  await page.getByRole('combobox', { name: 'Source' }).selectOption('push');
  await preview().getByText('A push river has no entries to preview').waitFor();
  expect(await page.getByRole('alert').count()).toBe(0);
  await page.getByRole('combobox', { name: 'Source' }).selectOption('redis');

  await type(
    '{\n"type": "redis",\n"redis": {"keys": "cars:*"},\n"pipeline": [{"exclude": "a"}],\n  "pipeline": []\n}',
  );
  await preview()
    .getByText('the key "pipeline" is given twice, the second time at line 5, column 3')
    .waitFor();
  expect(await page.locator('.cm-lineNumbers').innerText()).toMatch(/1\s+2\s+3\s+4\s+5\s+6$/);

  await type('{"type": "redis", "redis": {"keys": "cars:*", }}');
  for (const _ of range(2)) await page.keyboard.press('ArrowLeft');
  for (const [typed, offered] of [
    ['"fe', 'feed'],
    ['": "keys', 'keyspace'],
  ]) {
    await page.keyboard.type(typed);
    await page.getByRole('option', { name: offered }).click();
  }
  for (const _ of range(2)) await button(page, 'Add step').click();
  await page.reload();
  const [example] = Object.values(STEP_EXAMPLES);
  expect(JSON.parse(await typedIn(page))).toEqual({
    type: 'redis',
    redis: { keys: 'cars:*', feed: 'keyspace' },
    pipeline: [example, example],
  });
  const pipeline = Object.values(STEP_EXAMPLES);
  expect(define('a', { type: 'redis', redis: { keys: '*' }, pipeline }).targets[0].pipeline).toHaveLength(10);
});

test('the preview of a new river tries the mapping that its name would bring', async () => {
  const name = stage.indexOf('strict');
  await stage.search('PUT', `/${name}`, {
    mappings: { dynamic: 'strict', properties: { other: { type: 'long' } } },
  });
  await type({ type: 'redis', redis: { keys: 'cars:1' } });
  await page.getByLabel('Name', { exact: true }).fill(name);
  await preview().getByText('strict_dynamic_mapping_exception').waitFor();
  await page.getByLabel('Name', { exact: true }).fill('');
});

test('an error goes when its cause does', async () => {
  await page.route('**/_preview*', (route) => route.abort());
  await type({ type: 'redis', redis: { keys: 'cars:*' }, index: { index: stage.indexOf('unused') } });
  await preview().getByText('The sidecar does not answer.').waitFor();
  await page.unrouteAll();
  // A request that received no response is retried after 3 s.
  await page.clock.runFor(3100);
  await preview().getByText('400 keys read').waitFor();
  expect(await preview().getByRole('alert').count()).toBe(0);

  await page.getByLabel('Name', { exact: true }).fill('cars');
  await button(page, 'Create river').click();
  await page.getByText('There is already a river named cars').waitFor();
  await page.getByLabel('Name', { exact: true }).fill('cars2');
  expect(await page.getByRole('alert').count()).toBe(0);
});
