import { beforeAll, expect, test } from 'vitest';
import { recordAs } from '../history/record-as.js';
import { range } from '../support/rig.js';
import { until } from '../support/until.js';
import { button, nextPoll, page, seen, skipDebounce, stage, TOKEN, typedIn } from './stage.js';

const MARKUP = '<img src=x onerror=alert(1)></td><b>';
const ODD_ID = `odd:${MARKUP}/a?b#c%20 é`;
const LONG = '9223372036854775807';

beforeAll(() => stage.reset({ signedIn: false }));

const goTo = (hash) => page.goto(`${stage.sidecar.url}/#${hash}`);
const submit = (module, keys = 'odd:*', prefix = `${module}:`) =>
  stage.api('POST', '/_jobs', { type: 'mapreduce', module, input: { keys }, output: { prefix } });
const region = (name) => page.getByRole('region', { name, exact: true });

test('asks for the token, refuses a wrong one, and keeps the right one for the tab', async () => {
  async function enter(text) {
    await page.getByLabel('Token').fill(text);
    await page.keyboard.press('Enter');
  }
  await enter('wrong');
  await page.getByText('The sidecar refused that token.').waitFor();
  await enter(`“${TOKEN}”`);
  await page.getByText('not ASCII').waitFor();
  await enter(` Bearer ${TOKEN} `);
  await seen(page.getByText('No rivers yet'));
  await page.reload();
  await page.getByText('No rivers yet').waitFor();
  expect(page.url() + (await page.content())).not.toContain(TOKEN);
});

test('creates a river from a live preview, with 64-bit integers and markup as they are', async () => {
  await stage.redis.set(ODD_ID, `{"serial":${LONG},"price":1.50,"note":"${MARKUP}"}`);
  await page.getByRole('link', { name: 'Create a river' }).press('Enter');
  const editor = page.getByLabel('River document');
  await editor.fill('{"type":"redis","redis":{"kees":"odd:*"}}');
  await skipDebounce(page);
  await region('Preview').getByText('kees').waitFor();
  const index = `{"index":"${stage.indexOf('odd')}"}`;
  const text = `{"type":"redis","redis":{"keys":"odd:*"},"index":${index},"pipeline":[{"set":{"tenant":9007199254740993}}]}`;
  await editor.fill(text);
  await skipDebounce(page);
  const document = await region('Preview').getByRole('figure', { name: 'Document' }).innerText();
  for (const part of [`"serial": ${LONG}`, '"tenant": 9007199254740993', MARKUP])
    expect(document).toContain(part);
  expect(await region('Preview').locator('code').innerText()).toBe(ODD_ID);

  await goTo('jobs');
  await page.getByText('No jobs yet').waitFor();
  await goTo('new');
  await page.getByLabel('Name').fill(' odd ');
  expect(await typedIn(page)).toBe(text);
  await page.keyboard.press('Enter');
  await page.getByRole('heading', { name: 'odd', exact: true }).waitFor();
  await stage.flush('odd');
  await page.getByLabel('Id', { exact: true }).fill(ODD_ID);
  await page.keyboard.press('Enter');
  await page.getByText('The index agrees with the grid.').waitFor();
  await region('Explain')
    .getByText(/^Last written .*\d:\d\d:\d\d/)
    .waitFor();
  const indexed = await page.getByRole('figure', { name: 'Document in the index' }).innerText();
  expect(indexed).toBe(document.replace('Document', 'Document in the index'));
  await page.locator('summary').press('Enter');
  await page.locator('details').getByText('9007199254740993').waitFor();
});

test('explains which keys went into a joined document, and where it goes', async () => {
  await stage.redis.set(`maker:${MARKUP}`, '{"city":"Oulu"}');
  const pipeline = [{ lookup: { key: 'maker:${by}', into: 'makers' } }];
  const entries = { 7: JSON.stringify({ by: [MARKUP, 'none'], shop: 'north' }) };
  await stage.addRiver('joined', entries, { index: { id: '${$1}', routing: '${shop}' }, pipeline });
  await goTo('river=joined');
  await page.getByRole('heading', { name: 'joined', exact: true }).waitFor();
  await page.getByLabel('Id', { exact: true }).fill('7');
  await page.keyboard.press('Enter');
  await page.getByText('The index agrees with the grid.').waitFor();
  const shown = await region('Explain').innerText();
  for (const text of ['Document id: 7', 'Routing: north', `maker:${MARKUP}, maker:none (missing)`, 'Oulu'])
    expect(shown).toContain(text);
  await stage.api('DELETE', '/_river/joined');
});

test('neither replaces a river from the form, nor connects unasked to a server being typed', async () => {
  await goTo('new');
  const previews = [];
  page.on('request', (request) => request.url().includes('_preview') && previews.push(request.postData()));
  const redis = { keys: 'odd:*', url: stage.redisServer.url };
  await page
    .getByLabel('River document')
    .fill(JSON.stringify({ type: 'redis', redis, index: { index: stage.indexOf('odd') } }));
  await page.getByLabel('Name').fill('odd');
  await button(page, 'Create river').click();
  await page.getByText('There is already a river named odd').waitFor();
  expect((await stage.api('GET', '/_river/odd/_meta')).pipeline).toHaveLength(1);
  await button(page, 'Connect and preview').waitFor();
  await skipDebounce(page);
  expect(previews.filter((body) => body.includes('url'))).toEqual([]);
  await button(page, 'Connect and preview').click();
  await skipDebounce(page);
  await region('Preview').getByText(ODD_ID).waitFor();
});

test('polls update the flow and the failures without touching the focus or what is typed', async () => {
  await goTo('river=odd');
  await page.getByLabel('Id', { exact: true }).pressSequentially('odd:12');
  await page.keyboard.press('ArrowLeft');
  await stage.redis.set(`${ODD_ID}2`, JSON.stringify({ serial: MARKUP }));
  await seen(page.getByRole('listitem', { name: 'Grid' }).getByText(/^[\d.]*[1-9][\d.]*\/s$/));
  await seen(button(region('Failures'), `${ODD_ID}2`));
  await page.keyboard.type('x');
  expect(await page.getByLabel('Id', { exact: true }).inputValue()).toBe('odd:1x2');
  expect(await region('Failures').locator('tbody td').nth(1).innerText()).toContain(MARKUP);
  expect(await page.locator('main img').count()).toBe(0);
  for (const name of ['Grid', 'Writer'])
    expect(await page.getByRole('listitem', { name }).innerText()).toContain(stage.sidecar.nodeId);
  expect(await page.locator('.plot .events .line').getAttribute('d')).toMatch(/^M[\d.,LM]+h0$/);
});

test("shows a river's history, newest first and as text, and the older events on request", async () => {
  const rows = region('History').locator('tbody tr');
  const registered = rows.filter({ hasText: 'The river was registered' });
  const { namespace, search, redisServer: server } = stage;
  const problem = { kind: 'problem', message: MARKUP };
  const takeovers = Array(10).fill({ kind: 'takeover', message: 'Another sidecar listens' });
  await recordAs('other', { name: 'odd', namespace, search, server }, [...takeovers, problem, problem]);
  await seen(rows.filter({ hasText: MARKUP }));
  const [, kind, event, node] = await rows.filter({ hasText: MARKUP }).locator('td').allInnerTexts();
  expect([kind, node]).toEqual(['problem', 'other']);
  expect(event).toContain(`${MARKUP}\n2 times since`);
  expect(await page.locator('main img').count()).toBe(0);
  expect([await rows.count(), await registered.count()]).toEqual([10, 0]);

  await button(region('History'), 'Show all').press('Enter');
  await seen(registered);
  expect(await rows.last().innerText()).toContain(`The river was registered\t${stage.sidecar.nodeId}`);
  await page.keyboard.press('Enter');
  await seen(registered, { gone: true });
});

test('says why the last reconcile ran', async () => {
  const cause = page.getByRole('listitem', { name: 'Index' }).locator('dt:text-is("Its cause") + dd');
  await seen(cause.filter({ hasText: 'load' }));
  await stage.api('POST', '/_river/odd/_reconcile');
  await seen(cause.filter({ hasText: 'request' }));
});

test("shows a job's progress and outcome, and cancels one", async () => {
  await goTo('jobs');
  await submit('quick');
  await seen(page.getByRole('row', { name: /Map-reduce quick completed.*2 read, 2 results at quick:/ }));
  const { id } = await submit('endless');
  await goTo('');
  await seen(region('Jobs at work').getByText(/map: 0 of \d+ item/));
  expect(await region('Jobs at work').innerText()).toMatch(
    new RegExp(`${id} · odd:\\* into endless: · started .*\\d:\\d\\d`),
  );
  await button(page, 'Cancel job').click();
  await button(page.getByRole('dialog'), 'Cancel job').click();
  await until(async () => (await stage.api('GET', `/_jobs/${id}`)).state === 'cancelled');
});

test('a job that throws on every entry ends with its error before it has tried most items, and another goes on', async () => {
  await stage.redis.mset(range(3000).flatMap((n) => [`many:${n}`, '{}']));
  await goTo('jobs');
  const { id } = await submit('broken', 'many:*');
  await submit('quick', 'many:*', 'beside:');
  await seen(page.getByRole('row', { name: /Map-reduce broken failed.*TypeError/ }));
  await seen(page.getByRole('row', { name: /quick completed.*many:\* into beside:.*3,000 read/ }));
  const { items } = await stage.api('GET', `/_jobs/${id}/_items`);
  expect(items.filter(({ attempts }) => attempts > 0).length).toBeLessThan(items.length / 2);
});

test('follows the dark preference, and fits a narrow screen on every page', async () => {
  const ground = () =>
    page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)));
  expect(await ground()).toBeGreaterThan(200);
  await page.emulateMedia({ colorScheme: 'dark' });
  expect(await ground()).toBeLessThan(50);
  await page.setViewportSize({ width: 320, height: 640 });
  for (const [hash, content] of [
    ['river=odd', button(page, ODD_ID)],
    ['new', page.getByLabel('River document')],
    ['edit=odd', page.getByLabel('River document')],
    ['jobs', region('Ended jobs')],
    ['', region('Rivers')],
  ]) {
    await goTo(hash);
    await content.waitFor();
    expect(await page.evaluate(() => document.documentElement.scrollWidth), hash).toBe(320);
  }
  await page.setViewportSize({ width: 1280, height: 720 });
});

test('keeps the problems of 100 rivers on the first screen, and filters the rest', async () => {
  // One real status a hundred times over: a hundred indices would take longer than all these tests.
  const status = await stage.api('GET', '/_river/odd/_status');
  const rivers = Array.from({ length: 100 }, (_, at) => ({
    ...status,
    name: `river-${at}`,
    failures: at % 2,
  }));
  rivers[98].state = 'paused';
  await page.route('**/_river', (route) => route.fulfill({ json: { rivers } }));
  await seen(page.getByRole('heading', { name: 'Search is behind on river-98' }));
  expect(await region('Needs attention').getByRole('listitem').count()).toBe(6);
  expect((await button(page, 'Resume').boundingBox()).y).toBeLessThan(300);
  await button(page, 'Show 45 more').waitFor();

  const rows = region('Rivers').locator('tbody tr');
  expect(await rows.count()).toBe(100);
  await page.getByLabel('Only with problems').check();
  await page.getByLabel('Filter rivers').fill(' River-9');
  await nextPoll(page);
  expect(await rows.count()).toBe(7);
  expect(await page.locator(':focus').inputValue()).toBe(' River-9');

  await page.getByRole('link', { name: 'river-98' }).last().click();
  await page.goBack();
  expect([await page.getByLabel('Filter rivers').inputValue(), await rows.count()]).toEqual([' River-9', 7]);
});

test('follows a hash change that occurs between the first render and the first paint', async () => {
  await goTo('');
  // The paused clock defers every passive effect, as Preact schedules those by timers.
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 5000);
  await page.reload();
  await page.evaluate(async () => {
    location.hash = 'jobs';
    await new Promise((resolve) => addEventListener('hashchange', resolve));
  });
  await page.clock.resume();
  await region('Ended jobs').waitFor();
  expect(await page.locator('nav [aria-current]').innerText()).toBe('Jobs');
});

test('signing out forgets the token', async () => {
  await button(page, 'Sign out').click();
  await page.getByLabel('Token').waitFor();
  expect(await page.evaluate(() => sessionStorage.length + localStorage.length)).toBe(0);
});
