import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { recordAs } from '../history/record-as.js';
import { freePort, temporaryDirectory } from '../servers/process.js';
import { MAIN } from '../servers/sidecar.js';
import { startHttpProxy } from '../support/http-proxy.js';
import { documentsOf, range, startRig } from '../support/rig.js';
import { until } from '../support/until.js';

function run(command, args, { input = '', env } = {}) {
  return new Promise((resolve) => {
    const done = (error, out, err) => resolve({ code: error?.code ?? 0, out, err });
    execFile(command, args, { env: { ...process.env, ...env } }, done).stdin.end(input);
  });
}

async function cliRig(options) {
  const rig = await startRig(options);
  const env = { GRID_RIVER_URL: (await rig.sidecar()).url };
  const cli = (args, input) => run(process.execPath, [MAIN, ...args], { input, env });
  const file = (name, text) => {
    const path = join(temporaryDirectory('cli'), name);
    writeFileSync(path, text);
    return path;
  };
  return { rig, cli, file, env, name: rig.name };
}

test('put, list, status and delete, for people and as JSON', async () => {
  const { rig, cli, file, name } = await cliRig();
  await rig.fill(range(3));
  expect((await cli(['list'])).out).toContain('No rivers yet');
  const yaml = file('river.yml', '\uFEFF# products\r\ntype: redis\r\nredis:\r\n  keys: "p:*"\r\n');
  expect((await cli(['preview', yaml])).out).toMatch(/p:1\n {2}entry +{"n":1}\n {2}document +{"n":1}/);
  expect(await cli(['put', name, yaml, '--wait'])).toMatchObject({
    code: 0,
    out: expect.stringMatching(/created\n.*live/),
  });
  expect((await cli(['put', name, '--json'], JSON.stringify(rig.document()))).out).toContain(
    '"result": "unchanged"',
  );
  expect((await cli(['list'])).out).toMatch(new RegExp(`${name} +redis +live`));
  expect(JSON.parse((await cli(['status', name, '--json'])).out)).toMatchObject({
    state: 'live',
    counters: { indexed: 3 },
  });
  expect((await cli(['delete', name])).out).toBe(`${name}: deleted\n`);
  expect(await cli(['status', name])).toMatchObject({ code: 2, err: expect.stringContaining('no river') });
});

test('verify exits with 1 on a difference, and the repair commands mend it', async () => {
  const { rig, cli, name } = await cliRig();
  await rig.fill(range(3));
  await rig.start();
  expect((await cli(['verify', name])).code).toBe(0);
  await rig.search('DELETE', `/${name}/_doc/p:1`);
  expect(await cli(['verify', name])).toMatchObject({
    code: 1,
    out: expect.stringMatching(/missing +1 +p:1/),
  });
  expect((await cli(['explain', name, 'p:1'])).out).toMatch(/verdict +missing/);
  expect((await cli(['changes', name], '{"op":"add","id":"p:1"}')).out).toContain('1 request accepted');
  await rig.redis.set('p:\x1b[2J', 'broken');
  expect((await cli(['flush', name])).code).toBe(0);
  expect(await rig.indexed()).toEqual(documentsOf(range(3)));
  expect((await cli(['failures', name])).out).toContain('p:\\u001b[2J: The value');
  expect((await cli(['retry', name])).out).toContain('1 entry again');

  await rig.fill(range(200));
  await rig.flush();
  await rig.redis.flushdb();
  await rig.problem(/held/);
  expect((await cli(['status', name])).out).toMatch(/blocked.*problem.*fix/s);
  await cli(['reconcile', name, '--allow-deletes']);
  await rig.reaches({});
});

test('status says why the running and the last reconcile ran', async () => {
  const { rig, cli, name } = await cliRig({ proxied: true });
  await rig.fill(range(3));
  await rig.start();
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  onTestFinished(() => release());
  rig.proxy.intercept(async ({ path }, forward) => {
    if (path.includes('/_refresh')) await released;
    return forward();
  });
  await rig.ok('POST', '/_reconcile');
  await until(async () => (await rig.status()).progress);
  expect((await cli(['status', name])).out).toMatch(
    /reconciled +[\d-]+ [\d:]+ \(cause load\)\n +progress .* reconciling \(cause request\): /,
  );
  release();
  await rig.flush();
  await until(async () => (await rig.status()).reconciles.request);
  expect((await cli(['status', name])).out).toMatch(
    /reconciles .*1 request.*\n +reconciled .* \(cause request\)\n$/,
  );
});

test('history reads like a log, in local time and with users’ text made harmless', async () => {
  const { rig, cli, env, name } = await cliRig();
  await rig.start();
  await rig.ok('POST', '/_pause');
  const problem = { kind: 'problem', message: 'Bad \x1b[2J\nkey', index: 'shop', cause: 'state' };
  await recordAs('other', rig, [problem, problem]);
  const { events } = JSON.parse((await cli(['history', name, '--json'])).out);
  const { timestamp, firstTimestamp } = events.find(({ node }) => node === 'other');

  env.TZ = 'Asia/Tokyo';
  const inTokyo = (time) => new Date(time + 9 * 3_600_000).toISOString().slice(0, 19).replace('T', ' ');
  const { out } = await cli(['history', name]);
  expect(out).toMatch(/^TIME \(Asia\/Tokyo\) +SIDECAR +KIND +EVENT\n.*was registered\n.*was paused\n.*Bad/s);
  expect(out.replace(/ +/g, ' ').split('\n')).toContain(
    `${inTokyo(timestamp)} other problem Bad \\u001b[2J\\nkey (index shop, cause state, 2 times since ${inTokyo(firstTimestamp)})`,
  );
  expect((await cli(['history', name, '--size', '1'])).out.trim().split('\n')).toHaveLength(2);
  expect(await cli(['history', name, '--size', 'all'])).toMatchObject({
    code: 2,
    err: expect.stringContaining('size'),
  });
});

test('explain says when each index was last written', async () => {
  const { rig, cli, env, name } = await cliRig();
  await rig.fill([1]);
  await rig.start({ outputs: [{ index: { index: `${name}.copy` } }] });
  const reply = await rig.ok('GET', '/_explain/p:1');
  env.TZ = 'UTC';
  const shown = (await cli(['explain', name, 'p:1'])).out.matchAll(/^writtenAt +(\S+) (\S+) \(UTC\)$/gm);
  expect([...shown].map(([, day, time]) => Date.parse(`${day}T${time}Z`))).toEqual(
    [reply, ...reply.outputs].map(({ writtenAt }) => writtenAt - (writtenAt % 1000)),
  );
  expect((await cli(['explain', name, 'p:2'])).out).toMatch(/^writtenAt +-$/m);
});

test('flush sends the ids that it is given, and no body without any', async () => {
  const { rig, cli, env, name } = await cliRig();
  await rig.start();
  const proxy = await startHttpProxy(env.GRID_RIVER_URL);
  onTestFinished(proxy.stop);
  const bodies = [];
  proxy.intercept((request, forward) => {
    bodies.push(request.body);
    return forward();
  });
  env.GRID_RIVER_URL = proxy.url;
  // Both values are text, so the mapping does not depend on which entry is indexed first.
  const createValue = (n) => ({ n: String(n) });
  await rig.fill([1, '"é 2'], createValue);
  expect(await cli(['flush', name, 'p:1', 'p:"é 2', '--timeout', '60s'])).toMatchObject({
    code: 0,
    out: `${name}: flushed\n`,
  });
  expect(await rig.indexed()).toEqual(documentsOf([1, '"é 2'], createValue));
  await cli(['flush', name]);
  expect(bodies).toEqual(['{"ids":["p:1","p:\\"é 2"]}', '']);
});

test('reindex and rollback wait for their swap', async () => {
  const { rig, cli, file, name } = await cliRig();
  await rig.fill([1]);
  await rig.start();
  expect(
    (
      await cli([
        'reindex',
        name,
        file('next.json', JSON.stringify(rig.document({ pipeline: [{ set: { a: 1 } }] }))),
      ])
    ).code,
  ).toBe(0);
  expect(await rig.indexed()).toEqual({ 'p:1': { n: 1, a: 1 } });
  expect((await cli(['rollback', name])).code).toBe(0);
  expect(await rig.indexed()).toEqual({ 'p:1': { n: 1 } });
  expect((await cli(['prune', name])).out).toContain('removed 1');
});

test('a reindex does not pass for done when the state store goes away', async () => {
  const { rig, cli, file, name } = await cliRig();
  await rig.fill(range(1000));
  await rig.start();
  const slow = file('slow.json', JSON.stringify(rig.document({ index: { maxDocsPerSecond: 4 } })));
  const reindex = cli(['reindex', name, slow]);
  await until(async () => (await rig.status()).rebuild?.progress);
  await rig.server.kill();
  expect(await reindex).toMatchObject({ code: 1, out: expect.stringMatching(/reindex .*problem .*Redis/s) });
});

test('on a terminal, put draws a progress bar until the load ends', async () => {
  const { rig, file, env, name } = await cliRig();
  await rig.fill(range(3000));
  const path = file('river.json', JSON.stringify(rig.document({ index: { maxDocsPerSecond: 1000 } })));
  const command = `'${process.execPath}' '${MAIN}' put ${name} '${path}'`;
  const { out } = await run('script', ['--quiet', '--command', command, '/dev/null'], { env });
  expect(out).toMatch(/\[[ =]{24}\] loading: .*: live/s);
  await until(async () => (await rig.status()).counters.indexed === 3000);
});

test.each([
  [['serve', '--host', '0.0.0.0'], /--token/],
  [['verify'], /missing required argument/],
  [['serve', '--port', 'http'], /--port/],
  [['serve', '--namespace', 'Shop'], /--namespace is "Shop"/],
  [['serve', '--modules', 'no-such-folder'], /--modules .* not a directory/],
])('%j is refused with the flag at fault', async (args, reason) => {
  expect(await run(process.execPath, [MAIN, ...args])).toMatchObject({
    code: 2,
    err: expect.stringMatching(reason),
  });
});

test('a client says so when no sidecar answers', async () => {
  const reply = await run(process.execPath, [MAIN, 'list', '--url', `127.0.0.1:${await freePort()}`]);
  expect(reply).toMatchObject({ code: 2, err: expect.stringContaining('No sidecar answers') });
});

test('discover shows the families, and gives one river to put', async () => {
  const { rig, cli, name } = await cliRig();
  await rig.fill(range(3));
  await rig.redis.set('lock:1', '1');
  expect((await cli(['discover'])).out).toMatch(
    /^p:\* {2}3 entries, string, json\n {2}n {2}integer.*not proposed: These look like locks/s,
  );
  expect(await cli(['discover', '--river', 'lock:*'])).toMatchObject({
    code: 2,
    err: expect.stringContaining('locks'),
  });
  await cli(['put', name, '--wait'], (await cli(['discover', '--river', 'p'])).out);
  await rig.reaches(documentsOf(range(3)));
});
