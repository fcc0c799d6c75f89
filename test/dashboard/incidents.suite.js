import { beforeAll, expect, test } from 'vitest';
import { until } from '../support/until.js';
import { button, page, seen, stage } from './stage.js';

beforeAll(() => stage.reset());

const statusOf = (name) => stage.api('GET', `/_river/${name}/_status`);
const documentsIn = async (name) => (await stage.search('GET', `/${stage.indexOf(name)}/_count`)).count;
const concern = (text) => page.getByRole('listitem').filter({ hasText: text });
const goTo = (hash) => page.goto(`${stage.sidecar.url}/#${hash}`);

test('held deletes are released by keyboard, and only after a yes', async () => {
  const document = await stage.addRiver('held', { 1: '{"a":1}', 2: '{"a":2}' });
  await seen(page.getByRole('heading', { name: 'Search is up to date' }));
  const redis = { ...document.redis, url: `${stage.redisServer.url}/3` };
  await stage.api('PUT', '/_river/held/_meta', { ...document, redis });
  const release = button(concern('2 deletes are held'), 'Release deletes');
  await seen(release);
  expect(await page.title()).toBe('Search is behind on held · grid-river');

  const sent = [];
  page.on('request', (request) => request.method() === 'POST' && sent.push(request.url()));
  const dialog = page.getByRole('dialog', { name: 'Delete 2 documents from search?' });
  for (const key of ['Escape', 'Enter']) {
    await release.press('Enter');
    await dialog.waitFor();
    await page.keyboard.press(key);
    await page.locator('dialog').waitFor({ state: 'detached' });
    expect(await page.locator(':focus').innerText()).toBe('Release deletes…');
  }
  expect(sent).toEqual([]);

  await page.keyboard.press('Enter');
  await dialog.waitFor();
  await page.keyboard.press('Tab');
  await page.keyboard.press('Enter');
  await seen(page.getByRole('heading', { name: 'Search is up to date' }));
  await stage.flush('held');
  expect(await documentsIn('held')).toBe(0);
});

test('a paused river says what waits, and is resumed from the overview', async () => {
  await stage.addRiver('shop', { 1: '{"price":1,"size":"large"}' });
  await goTo('river=shop');
  await seen(button(page, 'Pause'));
  const { x, y } = await button(page, 'Pause').boundingBox();
  await page.mouse.click(x + 20, y + 10);
  await seen(concern('Paused'));
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await stage.redis.set('shop:2', '{"price":2}');
  await button(page, 'Verify').click();
  await page.getByText('2 entries checked: 1 was not compared, as the river is paused').waitFor();
  expect(await page.getByRole('region', { name: 'Verification' }).locator('.good').count()).toBe(0);
  await seen(page.locator('.plot', { hasText: 'Backlog' }).getByText('Pending 1'));
  await goTo('');
  await seen(concern('Paused, with 1 change waiting'));
  await button(page, 'Resume').click();
  await seen(concern('Paused'), { gone: true });
  expect(await page.evaluate(() => document.activeElement.tagName)).not.toBe('BODY');
  await stage.flush('shop');
  expect(await documentsIn('shop')).toBe(2);
});

test('verify finds a document that was removed behind the river, and repair restores it', async () => {
  await stage.search('DELETE', `/${stage.indexOf('shop')}/_doc/shop:2?refresh`);
  await goTo('river=shop');
  await button(page, 'Verify').click();
  const report = page.getByRole('region', { name: 'Verification' });
  await report.getByText('2 entries checked: 1 missing').waitFor();
  await button(report, 'shop:2').click();
  await page.getByText('The index lacks this document.').waitFor();
  await button(report, 'Repair').click();
  await page.getByText('A reconcile of shop has started.').waitFor();
  await seen(page.getByText('The index agrees with the grid.'));
  await seen(report.getByText(/As of .* ago. A reconcile has ended since/));
  await stage.flush('shop');
  await button(report, 'Check again').click();
  await report.getByText('2 entries checked: no differences').waitFor();
});

test('explain tells a mistyped id from a right one, and takes any id', async () => {
  const explained = page.getByRole('region', { name: 'Explain' });
  await page.getByLabel('Id', { exact: true }).fill('shop:l');
  await page.keyboard.press('Enter');
  await explained.getByText('no such entry', { exact: true }).waitFor();
  expect(await explained.locator('.good').count()).toBe(0);

  const ids = ['.', '..', '.a\nb'];
  await stage.redis.mset(ids.flatMap((id) => [id, '{']));
  await stage.addRiver('dots', { 1: '{}' }, { redis: { keys: '.*' } });
  await goTo('river=dots');
  const listed = page.getByRole('region', { name: 'Failures' }).locator('button.id');
  await seen(listed.nth(2));
  for (const each of await listed.all()) {
    const id = await each.textContent();
    await each.click();
    await until(async () => (await explained.locator('.title code').textContent()) === id);
    await explained.getByText('The entry makes no valid document.').waitFor();
  }
  await stage.api('DELETE', '/_river/dots');
  await goTo('river=shop');
});

test('"Swap anyway" starts nothing if the rebuild was cancelled elsewhere', async () => {
  const document = await stage.api('GET', '/_river/shop/_meta');
  document.index.mappings = { properties: { size: { type: 'long' } } };
  await stage.api('POST', '/_river/shop/_reindex', document);
  await seen(concern('The swap is refused: 1 document that').getByText(/ fails in its new index$/));
  await button(page.getByRole('region', { name: 'Failures in the new index' }), 'shop:1').click();
  await page
    .getByRole('region', { name: 'Explain' })
    .getByText(/Failed at .*failed to parse field \[size\]/)
    .waitFor();

  await page.route('**/_swap*', async (route) => {
    await stage.api('DELETE', '/_river/shop/_reindex');
    await route.continue();
  });
  await button(page, 'Swap anyway').click();
  await button(page.getByRole('dialog'), 'Swap anyway').click();
  await page.getByText('No rebuild is running.').waitFor();
  await page.unrouteAll();
  await seen(page.getByText(/The reindex was cancelled at/));
  expect(await statusOf('shop')).toMatchObject({ rebuild: null, previous: 0 });
});

test('a refused swap can be cancelled, or forced', async () => {
  const document = await stage.api('GET', '/_river/shop/_meta');
  document.index.mappings = { properties: { size: { type: 'long' } } };
  const refused = concern('The swap is refused');
  for (const [label, previous, documents] of [
    ['Cancel reindex', 0, 2],
    ['Swap anyway', 1, 1],
  ]) {
    await stage.api('POST', '/_river/shop/_reindex', document);
    await seen(refused);
    await seen(button(page.getByRole('region', { name: 'Failures in the new index' }), 'shop:1'));
    await button(refused, label).click();
    await button(page.getByRole('dialog'), label).click();
    await until(async () => !(await statusOf('shop')).rebuild);
    await seen(refused, { gone: true });
    expect((await statusOf('shop')).previous).toBe(previous);
    expect(await documentsIn('shop')).toBe(documents);
  }
});

test('failures are paged, and retried once their cause is mended', async () => {
  const entries = Object.fromEntries(Array.from({ length: 12 }, (_, id) => [id, '{"colour":"red"}']));
  await stage.addRiver('strict', entries, { index: { mappings: { dynamic: 'strict' } } });
  await goTo('river=strict');
  const rows = page.getByRole('region', { name: 'Failures' }).locator('tbody tr');
  await seen(rows.nth(9));
  expect(await rows.first().innerText()).toContain('strict_dynamic_mapping_exception');
  await button(page, 'Older').click();
  await until(async () => (await rows.count()) === 2);

  await stage.search('PUT', `/${stage.indexOf('strict')}/_mapping`, { dynamic: true });
  await button(concern('12 entries cannot be indexed'), 'Retry failures').click();
  await seen(rows, { gone: true });
  await stage.flush('strict');
  expect(await documentsIn('strict')).toBe(12);
});

test('counts failures and differences by index, and says how old a scan is', async () => {
  const outputs = [{ index: { index: stage.indexOf('copy') } }];
  await stage.addRiver(
    'twice',
    { 1: '{', 2: '{', 3: '{}' },
    { outputs, redis: { keys: 'twice:*', feed: 'scan' }, reconcile: { every: '1h' } },
  );
  await goTo('river=twice');
  await seen(concern(`2 in ${stage.indexOf('twice')}, 2 in ${stage.indexOf('copy')}`).first());
  await button(page, 'Verify').click();
  await page.getByText(`${stage.indexOf('copy')}: 3 entries checked: 2 failed`).waitFor();
  await goTo('');
  await seen(
    page.getByRole('heading', {
      name: 'Search is as of the last scan on twice, except for failures in 3 indices',
    }),
  );
  await page.getByRole('row', { name: /^twice scanned .* ago/ }).waitFor();
  await stage.api('DELETE', '/_river/twice');
});

test('never shows green while a server or the sidecar is away, and recovers', async () => {
  await goTo('');
  const live = page.getByRole('row', { name: /^strict live/ });
  async function expectOutage(headline, detail) {
    await seen(page.locator('.verdict', { hasText: headline }).getByText(detail));
    expect(await page.locator('.page .good').count()).toBe(0);
    expect(await page.title()).toContain(headline);
  }
  await seen(live);
  for (const [fault, cause] of [
    ['swallow', /cannot be reached: no answer/],
    ['cut', /Elasticsearch at .* cannot be reached/],
  ]) {
    stage.searchProxy[fault]();
    await expectOutage('The sidecar cannot reach its servers', cause);
    await seen(concern('cannot be reached').filter({ hasText: /held.*shop.*strict/ }));
    expect(await page.innerText('main')).not.toMatch(/Local: |\.\. /);
    expect(await concern('cannot be reached').count()).toBe(1);
    stage.searchProxy.cut();
    stage.searchProxy.restore();
    await seen(live);
  }

  // A frozen process accepts connections and answers nothing, so only the age of the last answer tells.
  stage.sidecar.freeze();
  await until(async () => {
    await page.clock.setSystemTime((await page.evaluate(() => Date.now())) + 9000);
    return (await page.title()).includes('cannot be reached');
  });
  await expectOutage('The sidecar cannot be reached', /What is shown below is .* old/);
  stage.sidecar.thaw();
  await seen(live);

  await stage.redisServer.kill();
  await expectOutage('The sidecar cannot reach its servers', /Redis .* cannot be reached/);
  await seen(page.getByRole('row', { name: 'strict blocked Its figures cannot be read' }));
  await stage.sidecar.kill();
  await expectOutage('The sidecar cannot be reached', 'Whether search is behind is not known');
});
