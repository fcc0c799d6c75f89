import { readdirSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { diagnose } from '../../src/doctor/doctor.ts';
import { STATE_COMMANDS } from '../../src/doctor/state-store-checks.ts';
import { settingsOf } from '../../src/settings.ts';
import { freePort } from '../servers/process.js';
import { startNode } from '../servers/redis-node.js';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';
import {
  ask,
  deleteIndicesNamed,
  directoryWith,
  elasticsearch,
  gridRiver,
  indicesNamed,
  readySidecar,
} from './stage.js';

const namespace = uniqueName('doctor');
const river = (index, section) => ({
  type: 'redis',
  redis: { keys: 'item:*', ...section },
  index: { index: `${namespace}-${index}` },
});

let redis;

const doctor = (...args) =>
  gridRiver(
    'doctor',
    '--redis',
    redis.url,
    '--elasticsearch',
    elasticsearch,
    '--namespace',
    namespace,
    ...args,
  );

/** The findings, each under `SUBJECT CHECK`. */
async function findings(options, rivers = {}) {
  const diagnosis = await diagnose(
    settingsOf({ redis: redis.url, elasticsearch, namespace, ...options }),
    Object.entries(rivers).map(([name, document]) => ({ name, read: async () => document })),
  );
  return Object.fromEntries(diagnosis.findings.map((each) => [`${each.subject} ${each.check}`, each]));
}

const finding = (result, detail, fix = /^/) => ({
  result,
  detail: expect.stringMatching(detail),
  ...(result === 'ok' ? {} : { fix: expect.stringMatching(fix) }),
});

async function asUser(...rules) {
  await redis.call('ACL', 'SETUSER', 'river', 'reset', 'on', '>pass-word', ...rules);
  return { redis: redis.url.replace('//', '//river:pass-word@') };
}

beforeAll(async () => {
  redis = await startNode({});
  await redis.call('MSET', 'item:1', '{"n":1}', 'broken:1', 'no JSON');
});

afterAll(() => Promise.all([redis.stop(), deleteIndicesNamed(namespace)]));

test('before any sidecar runs, it passes a sound setup and leaves nothing behind', async () => {
  const { code, stdout } = await doctor(directoryWith({ 'items.json': river('items') }));

  expect(stdout).toMatch(
    /^river items\n +ok +document.*\n +ok +feed +changes arrive by tracking\n +ok +entries/m,
  );
  // Other tests close indices, which turns the shared cluster red for a moment.
  expect(stdout).toContain(`0 failed, ${/WARN .* is red/.test(stdout) ? 1 : 0} with a warning`);
  expect(code).toBe(0);
  expect(await indicesNamed(namespace)).toEqual([]);
  await until(async () => (await redis.call('DBSIZE')) === 2);
});

test('with both servers away it names each, exits with 1 and shows no password', async () => {
  const away = `river:pass-word@127.0.0.1:${await freePort()}`;
  const { code, stdout } = await doctor('--redis', `redis://${away}`, '--elasticsearch', `http://${away}`);

  expect(stdout.match(/FAIL +connection .*ECONNREFUSED.*\n +fix: Check that/g)).toHaveLength(2);
  expect(stdout).not.toMatch(/pass-word|keeps trying/);
  expect(code).toBe(1);
});

test('an evicting policy is a warning, which --strict makes a failure', async () => {
  await redis.call('CONFIG', 'SET', 'maxmemory-policy', 'allkeys-lru');
  onTestFinished(() => redis.call('CONFIG', 'SET', 'maxmemory-policy', 'noeviction'));
  const { code, stdout } = await doctor('--strict', '--json');

  expect(JSON.parse(stdout)).toMatchObject({
    passed: true,
    findings: expect.arrayContaining([expect.objectContaining(finding('warn', /allkeys-lru/, /noeviction/))]),
  });
  expect(code).toBe(1);
});

test('it lists the commands that the Redis user lacks, and its fix mends that', async () => {
  const user = await asUser('~*', '&*', '+@all', '-zadd', '-publish');
  const { 'Redis permissions': lacking } = await findings(user);
  expect(lacking).toMatchObject(finding('fail', /may not run PUBLISH, ZADD on/));

  await redis.call(...lacking.fix.slice(lacking.fix.indexOf('ACL')).split(' '));
  expect((await findings(user))['Redis permissions'].result).toBe('ok');
});

test.each([
  [['~item:*', '&*', '+@all'], /NOPERM/],
  [['~*', '+@all'], /PUBLISH/],
  [['~*', '&*', '+@all', '-@scripting'], /NOPERM.*evalsha/],
  [['~*', '&*', '+@all', '-subscribe'], /NOPERM.*subscribe/],
])('the Redis user %j fails', async (rules, detail) => {
  expect((await findings(await asUser(...rules)))['Redis permissions']).toMatchObject(
    finding('fail', detail),
  );
});

test("it asks for every command of a river's scripts", () => {
  const scripts = ['change-map/lua', 'writer-election'].flatMap((folder) => {
    const directory = new URL(`../../src/${folder}/`, import.meta.url);
    const names = readdirSync(directory).filter((name) => name.endsWith('.lua'));
    return names.map((name) => readFileSync(new URL(name, directory), 'utf8'));
  });
  const used = [...new Set(scripts.join().match(/(?<=call\(')[A-Z]+/g))];
  expect(STATE_COMMANDS.map(([name]) => name)).toEqual(expect.arrayContaining(used));
});

test('a feed that sends nothing fails, with the setting to change', async () => {
  const user = await asUser('~*', '&*', '+@all', '-client|tracking');
  const silent = finding('fail', /sends no change events/, /notify-keyspace-events/);
  expect((await findings(user, { a: river('a') }))['river a feed']).toMatchObject(silent);
  expect((await findings(user))['Redis feed']).toMatchObject({ ...silent, result: 'warn' });

  await redis.call('CONFIG', 'SET', 'notify-keyspace-events', 'KA');
  expect((await findings(user, { a: river('a') }))['river a feed']).toMatchObject(finding('ok', /keyspace/));
});

test("it finds each river's own problem", async () => {
  await ask('PUT', `/${namespace}-foreign/_doc/1`, { n: 1 });
  await ask('PUT', `/${namespace}-blocked`, { settings: { 'index.blocks.write': true } });
  const rivers = {
    misspelt: river('a', { kyes: 'a' }),
    secret: river('b', { password: { env: 'GRID_RIVER_SECRET_UNSET' } }),
    empty: river('c', { keys: 'nothing:*' }),
    broken: river('d', { keys: 'broken:*' }),
    filtered: river('e', { query: 'n > 1' }),
    foreign: river('foreign'),
    blocked: river('blocked'),
  };

  expect(await findings({}, rivers)).toMatchObject({
    'river misspelt document': { result: 'fail', detail: expect.stringContaining('redis.kyes') },
    'river secret feed': finding('fail', /GRID_RIVER_SECRET_UNSET is not set/),
    'river empty entries': finding('warn', /no entry/),
    'river broken entries': finding('warn', /"broken:1" cannot be indexed/),
    'river filtered entries': finding('warn', /makes a document/, /redis.query/),
    'river foreign index': finding('fail', /already holds 1 document that/, /index.adopt/),
    'river blocked index': finding('fail', /index.blocks.write/, /_settings/),
  });
});

test('without files it checks the registered rivers, as does POST /_doctor', async () => {
  const sidecar = await readySidecar({ redis, namespace });
  onTestFinished(sidecar.stop);
  await sidecar.request('PUT', '/_river/live/_meta', river('live'));
  const [{ stdout }, { body }] = await Promise.all([doctor('--json'), sidecar.request('POST', '/_doctor')]);

  for (const diagnosis of [JSON.parse(stdout), body]) {
    expect(diagnosis.passed).toBe(true);
    expect(diagnosis.findings.at(-1)).toMatchObject({ subject: 'river live', ...finding('ok', /may write/) });
  }
});
