import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Redis } from 'ioredis';
import { chromium } from 'playwright-core';
import { findOnPath, temporaryDirectory } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { startSidecar } from '../servers/sidecar.js';
import { uniqueName } from '../support/names.js';
import { searchClient } from '../support/search-client.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';

const QUIET = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

export const TOKEN = 'the-token-of-the-dashboard-tests';

/** The `map` expression of each job module, by module name. */
const JOB_MAP_EXPRESSIONS = {
  quick: 'context.write(key, 1)',
  broken: 'value.no.such',
  endless: 'new Promise((end) => setTimeout(end, 600_000))',
};
const REDUCE = 'export function reduce(key, values, context) { context.write(key, 1); }';

/** The fixture and the browser tab that all suites share. `startSharedFixture` assigns both. */
export let stage;
export let page;

export async function startSharedFixture() {
  stage = await startStage();
  page = stage.page;
}

export const stopSharedFixture = () => stage?.stop();

/** Returns the directory that contains the modules. */
function writeJobModules() {
  const directory = temporaryDirectory('modules');
  for (const [name, expression] of Object.entries(JOB_MAP_EXPRESSIONS)) {
    const source = `export const map = (key, value, context) => ${expression};\n${REDUCE}`;
    writeFileSync(join(directory, `${name}.mjs`), source);
  }
  return directory;
}

/** `page.faults` collects uncaught errors, security policy violations and requests to other origins than `url`. */
async function openPage(browser, url) {
  const page = await browser.newPage();
  const faults = [];
  page.setDefaultTimeout(45_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on('console', (line) => /Content.Security|Trusted/.test(line.text()) && faults.push(line.text()));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  await page.clock.install();
  return Object.assign(page, { faults });
}

function launchChromium() {
  const executablePath = findOnPath('chromium');
  if (!executablePath) throw new Error('The dashboard is tested in Chromium: put `chromium` on the PATH.');
  return chromium.launch({ executablePath, args: QUIET });
}

/** A browser, and a sidecar with a token, a Redis of its own, and the search server behind a proxy. */
async function startStage() {
  const searchUrl = process.env.GRID_RIVER_TEST_ELASTICSEARCH;
  const search = searchClient(searchUrl);
  const namespace = uniqueName('dashboard');
  const [browser, redisServer, searchProxy] = await Promise.all([
    launchChromium(),
    startRedis(),
    startTcpProxy(Number(new URL(searchUrl).port)),
  ]);
  const sidecar = await startSidecar({
    redis: redisServer,
    elasticsearch: `http://127.0.0.1:${searchProxy.port}`,
    namespace,
    // On a busy machine a preview must still read every key, since tests assert its counts.
    timings: { previewScanTimeoutMs: 120_000 },
    args: [`--token=${TOKEN}`, `--modules=${writeJobModules()}`],
  });
  const page = await openPage(browser, sidecar.url);
  const redis = new Redis(redisServer.url).on('error', () => {});
  // A deleted river leaves its index, so each suite has index names of its own.
  let suiteNumber = 0;
  const indexOf = (name) => `${namespace}-${suiteNumber}-${name}`;

  async function api(method, path, body) {
    const reply = await sidecar.request(method, path, body, {
      headers: { authorization: `Bearer ${TOKEN}` },
    });
    if (reply.status >= 400) throw new Error(`${method} ${path}: ${JSON.stringify(reply.body)}`);
    return reply.body;
  }

  const flush = (name) => api('POST', `/_river/${name}/_flush?timeout=60s`);

  /** A loaded river over the keys `NAME:*`, which get the values of `entries`. */
  async function addRiver(name, entries, { index, ...rest } = {}) {
    await redis.mset(Object.entries(entries).flatMap(([id, value]) => [`${name}:${id}`, value]));
    const document = {
      type: 'redis',
      redis: { keys: `${name}:*` },
      index: { index: indexOf(name), ...index },
      ...rest,
    };
    await api('PUT', `/_river/${name}/_meta`, document);
    await flush(name);
    return document;
  }

  /** Deletes all rivers and grid keys, and loads the overview with no state from the previous suite. */
  async function reset({ signedIn = true } = {}) {
    suiteNumber++;
    await page.unrouteAll();
    // This document has the dashboard's origin and runs no script that could write to the session storage.
    await page.goto(`${sidecar.url}/_dashboard/licenses.txt`);
    await page.evaluate((token) => {
      sessionStorage.clear();
      if (token) sessionStorage.setItem('grid-river-token', token);
    }, signedIn && TOKEN);
    const { rivers } = await until(() => api('GET', '/_river'));
    for (const { name } of rivers) await api('DELETE', `/_river/${name}`);
    const gridKeys = (await redis.keys('*')).filter((key) => !key.includes(namespace));
    if (gridKeys.length > 0) await redis.del(gridKeys);
    await page.emulateMedia({ colorScheme: 'light' });
    await page.clock.setSystemTime(Date.now());
    await page.goto(sidecar.url);
  }

  async function stop() {
    redis.disconnect();
    await Promise.all([browser.close(), sidecar.stop()]);
    await Promise.all([redisServer.stop(), searchProxy.stop()]);
    for (const index of Object.keys(await search('GET', `/${namespace}*/_alias?expand_wildcards=all`)))
      await search('DELETE', `/${index}`);
  }

  return {
    sidecar,
    namespace,
    redis,
    redisServer,
    search,
    searchProxy,
    indexOf,
    api,
    flush,
    addRiver,
    page,
    reset,
    stop,
  };
}

/** What the editor of a river document shows. */
export async function typedIn(page) {
  await page.getByLabel('River document').waitFor();
  return (await page.locator('.cm-line').allInnerTexts()).join('\n');
}

export const button = (within, name) => within.getByRole('button', { name });

/** Has the page poll at once, as it does when its tab comes back into view. */
const hurry = (page) => page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));

/** Polls until something is on the page, or is `gone` from it. */
export const seen = (locator, { gone = false } = {}) =>
  until(
    async () => {
      if ((await locator.count()) > 0 !== gone) return true;
      await hurry(locator.page());
    },
    { interval: 200, timeout: 60_000 },
  ).catch(async (cause) => {
    throw new Error(`Waited for ${locator} on:\n${await locator.page().innerText('body')}`, { cause });
  });

/** Advances the page's clock past the 500 ms debounce of the preview and the plan. */
export const skipDebounce = (page) => page.clock.runFor(600);

/** Waits for a poll that the page's own timer starts, and advances the clock to that timer. */
export const nextPoll = (page) => Promise.all([page.waitForResponse('**/_river'), page.clock.runFor(2000)]);
