import { request as httpRequest } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { hasEnded, MODULES } from '../jobs/job-group.js';
import { readReservedBytes } from '../support/memory-budget.js';
import { startModelServer } from '../support/model-server.js';
import { isBulk, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';
import { describedApi } from './described-api.js';

/** Like `until`, which would swallow a reply that fails its check and ask again. */
async function untilReply(call, condition) {
  const { body, error } = await until(
    () =>
      call().then(
        (body) => condition(body) && { body },
        (error) => ({ error }),
      ),
    { timeout: 60_000 },
  );
  if (error) throw error;
  return body;
}

/** Keeps the search server from answering some requests. Gives a function that lets them go on. */
function hold(rig, isHeld) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  rig.proxy.intercept((request, forward) => (isHeld(request) ? released.then(() => forward()) : forward()));
  return release;
}

/** One unfinished upload of the maximum size fills the river's share of the memory budget. */
async function visitMemoryRefusals({ rig, river }) {
  const options = { method: 'POST', headers: { 'content-length': 20 * 2 ** 20 } };
  const upload = httpRequest(`${rig.api.url}/_river/${rig.name}/_changes`, options).on('error', () => {});
  upload.flushHeaders();
  await until(async () => (await readReservedBytes(rig.api, 'calls')) > 0);
  await river(429, 'POST', '/_flush');
  await river(429, 'POST', '/_changes', { op: 'add', id: 'p:1' });
  upload.destroy();
  await until(async () => (await readReservedBytes(rig.api, 'calls')) === 0);
}

async function visitSidecar({ call }) {
  for (const path of ['/', '/healthz', '/readyz', '/metrics', '/openapi.json', '/river.schema.json'])
    await call(200, 'GET', path);
  await call(200, 'GET', '/_dashboard/licenses.txt');
  await call(200, 'POST', '/_doctor');
  expect((await call(200, 'POST', '/_discover')).families[0].fields).not.toEqual([]);
}

/** In states that fill the fields which are null or empty on a quiet river. */
async function visitRiver({ rig, call, river }) {
  const status = () => river(200, 'GET', '/_status');
  const model = await startModelServer();
  onTestFinished(model.stop);
  const document = rig.document({
    pipeline: [{ filter: 'n >= 0' }, { embed: { text: '${n}', into: 'v', model: 'm', url: model.url } }],
    outputs: [{ index: { index: `${rig.name}-copy` } }],
  });
  await rig.fill(range(5, -1));
  await rig.redis.set('p:broken', '{broken');
  expect((await call(200, 'POST', '/_river/_preview', document)).entries).toHaveLength(6);

  let release = hold(rig, isBulk);
  await river(201, 'PUT', '/_meta', document);
  await untilReply(status, ({ pending }) => pending > 0);
  await river(408, 'POST', '/_flush?timeout=1ms');
  release();
  await river(200, 'POST', '/_flush?timeout=60s');
  await river(200, 'PUT', '/_meta', document);
  await river(200, 'GET', '/_meta');
  await river(200, 'POST', '/_plan', document);
  await river(200, 'GET', '/_explain?id=..');
  expect((await river(200, 'GET', '/_search?q=n:1')).hits).toHaveLength(1);
  await river(200, 'POST', '/_embed', { text: 'a' });
  expect((await river(200, 'GET', '/_failures')).failures).not.toEqual([]);
  expect((await river(200, 'GET', '/_explain/p:broken')).failure).not.toBeNull();
  for (const id of ['p:1', 'p:-1', 'p:absent']) await river(200, 'GET', `/_explain/${id}`);
  expect(await river(200, 'POST', '/_verify')).toHaveProperty('indices');
  await river(200, 'POST', '/_failures/_retry');
  await river(200, 'POST', '/_flush?timeout=60s', { ids: ['p:1'] });

  await river(200, 'POST', '/_pause');
  await river(200, 'POST', '/_changes', { op: 'add', id: 'p:1' });
  expect((await river(200, 'GET', '/_explain/p:1')).pending).not.toBeNull();
  await status();
  await river(200, 'POST', '/_resume');
  await river(200, 'POST', '/_flush?timeout=60s');

  release = hold(rig, ({ path }) => path.includes('/_count'));
  await river(202, 'POST', '/_reconcile');
  await untilReply(status, ({ progress }) => progress !== null);
  release();
  await river(200, 'POST', '/_flush?timeout=60s');

  await rig.block('write', true);
  await rig.fill([9]);
  await untilReply(status, ({ problem }) => problem !== null);
  await rig.block('write', false);
  await river(200, 'POST', '/_flush?timeout=60s');
  expect((await call(200, 'GET', '/_river')).rivers).toHaveLength(1);
}

async function visitRebuilds({ rig, river }) {
  const status = () => river(200, 'GET', '/_status');
  const release = hold(rig, isBulk);
  await river(202, 'POST', '/_reindex');
  expect((await status()).rebuild).not.toBeNull();
  await river(409, 'POST', '/_swap?revision=1');
  await river(202, 'POST', '/_swap');
  await river(200, 'DELETE', '/_reindex');
  await river(409, 'POST', '/_swap');
  release();
  await river(409, 'POST', '/_rollback');
  for (const route of ['/_reindex', '/_rollback']) {
    await river(202, 'POST', route);
    await untilReply(status, ({ rebuild }) => rebuild === null);
  }
  await river(200, 'DELETE', '/_previous');
  await river(200, 'GET', '/_history');
}

async function visitJobs({ rig, call, river }) {
  async function ended({ id }) {
    const { state } = await untilReply(() => call(200, 'GET', `/_jobs/${id}`), hasEnded);
    expect((await call(200, 'GET', `/_jobs/${id}/_items`)).items).not.toEqual([]);
    await call(200, 'DELETE', `/_jobs/${id}`);
    return state;
  }
  const job = (name) => ({
    type: 'mapreduce',
    module: 'scripted',
    input: { keys: `${name}:*` },
    output: { prefix: `counts-of-${name}:` },
  });
  await rig.redis.mset('good:1', '{"text":"a b"}', 'bad:1', '{"text":"poison"}');
  expect(await ended(await call(202, 'POST', '/_jobs', job('good')))).toBe('completed');
  expect(await ended(await call(202, 'POST', '/_jobs', job('bad')))).toBe('failed');
  expect(await ended(await river(202, 'POST', '/_verify?wait=false'))).toBe('completed');

  const schedule = '/_jobs/_schedules/counts';
  const schedules = async () => (await call(200, 'GET', '/_jobs/_schedules')).schedules;
  await call(201, 'PUT', schedule, { ...job('good'), every: '1h' });
  expect(await schedules()).toHaveLength(1);
  await untilReply(
    () => call(200, 'GET', '/_jobs'),
    ({ jobs }) => jobs.some((each) => each.schedule),
  );
  await call(200, 'PUT', schedule, { ...job('good'), cron: '0 3 * * *', timezone: 'Europe/Paris' });
  expect(await schedules()).toHaveLength(1);
  await call(200, 'DELETE', schedule);
}

async function visitErrors({ rig, call, river, api }) {
  for (const route of api.routes) {
    const [method, path] = route.split(' ');
    await call(400, method, `${path.replace(/\{\w+\}/g, 'x')}?unknown`);
  }
  await river(400, 'PUT', '/_meta', '{broken');
  await call(403, 'GET', '/_river', undefined, { headers: { origin: 'http://127.0.0.1:1' } });
  await river(200, 'DELETE', '');
  await river(404, 'GET', '/_status');
  await rig.server.kill();
  await until(async () => (await rig.api.request('GET', '/readyz')).status === 503);
  await call(503, 'GET', '/readyz');
  await call(503, 'GET', '/_jobs');
}

test('every reply that /openapi.json describes is given, and fits its schema', {
  timeout: 240_000,
}, async () => {
  const rig = await startRig({ proxied: true });
  const { request } = await rig.process({ args: ['--modules', MODULES] });
  const api = describedApi((await request('GET', '/openapi.json')).body);
  async function call(status, method, path, ...rest) {
    const reply = await request(method, path, ...rest);
    expect(reply.status, `${method} ${path}: ${JSON.stringify(reply.body)}`).toBe(status);
    api.check(method, path, reply);
    return reply.body;
  }
  const river = (status, method, route, body) => call(status, method, `/_river/${rig.name}${route}`, body);

  for (const visit of [visitRiver, visitMemoryRefusals, visitSidecar, visitRebuilds, visitJobs, visitErrors])
    await visit({ rig, call, river, api });

  expect(api.unseen()).toEqual([]);
});

test('the check notices a wrong reply, a missing schema and a route that was not called', async () => {
  const { request } = await (await startRig()).sidecar();
  const document = (await request('GET', '/openapi.json')).body;
  const reply = await request('GET', '/healthz');
  const check = (change) => () => describedApi(document).check('GET', '/healthz', { ...reply, ...change });

  const api = describedApi(document);
  api.check('GET', '/healthz', reply);
  expect(api.unseen()).not.toContain('GET /healthz 200');
  expect(api.unseen()).toEqual(expect.arrayContaining(['GET /healthz default', 'GET /readyz 200']));

  expect(check({ body: {} })).toThrow('required property');
  expect(check({ body: { status: 1 } })).toThrow('must be string');
  expect(check({ body: { ...reply.body, more: 1 } })).toThrow('additional properties');
  expect(check({ status: 202 })).toThrow('not described');
  expect(check({ status: 500 })).toThrow("required property 'error'");
  for (const schema of [undefined, {}, { type: 'object' }]) {
    document.paths['/healthz'].get.responses[200].content['application/json'] = { schema };
    expect(check()).toThrow('has no schema');
  }
});
