import { writeFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../servers/process.js';
import { startHttpProxy } from '../support/http-proxy.js';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';
import { CANARY, fileWith, sidecarForThisTest } from './clients.js';
import { usePlainServers } from './plain-servers.js';
import { expectedAuthorization } from './signature-v4.js';

const servers = usePlainServers();
const region = 'eu-west-1';
const awsKeys = (id) => ({
  id,
  secret: `${CANARY}/secret+${id}`,
  session: `${CANARY}/session+${id}`,
  region,
});

/** Stands before the real server as a hosted one's front door does, and records what it turned away. */
async function startGate(accepts, prefix = '') {
  const proxy = await startHttpProxy(servers.elasticsearch);
  onTestFinished(proxy.stop);
  const gate = { url: proxy.url + prefix, refused: [], accepts };
  proxy.intercept((request, forward) => {
    if (gate.accepts(request)) return forward({ path: request.path.slice(prefix.length) });
    gate.refused.push(request);
    const message = `The signature does not match. x-amz-security-token:${request.headers['x-amz-security-token']}`;
    return { status: 403, body: { message } };
  });
  return gate;
}

const signedWith = (keys) => (request) =>
  request.headers.authorization === expectedAuthorization(request, keys) &&
  request.headers['x-amz-security-token'] === keys.session;

/**
 * The only way that these tests start a signing sidecar. It inherits no AWS variable or file, so it knows of
 * no container endpoint. Instance metadata is off, and its address is a local gate besides.
 */
async function signingSidecar(gate, given) {
  const metadata = await startGate(() => false);
  const inherited = Object.keys(process.env).filter((name) => name.startsWith('AWS_'));
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    HOME: temporaryDirectory('home'),
    AWS_CONFIG_FILE: fileWith(''),
    AWS_SHARED_CREDENTIALS_FILE: fileWith(''),
    ...given,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_EC2_METADATA_SERVICE_ENDPOINT: metadata.url,
  };
  onTestFinished(() => expect(metadata.refused).toEqual([]));
  const options = { ...servers.options(), elasticsearch: gate.url, elasticsearchAwsRegion: region };
  return sidecarForThisTest(options, { env });
}

async function expectARiverToRun(sidecar) {
  const index = uniqueName(`${servers.name}-é+(x)`);
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);
  const river = `/_river/${uniqueName()}`;
  await sidecar.request('PUT', `${river}/_meta`, { type: 'push', index: { index } });
  await sidecar.request('POST', `${river}/_changes`, { op: 'add', id: 'a b/ü', doc: { name: 'Küche' } });
  expect((await sidecar.request('POST', `${river}/_flush?timeout=40s`)).status).toBe(200);
  expect((await servers.search('GET', `/${encodeURIComponent(index)}/_count`)).count).toBe(1);
}

const expectProblem = (sidecar, pattern) =>
  expect
    .poll(async () => (await sidecar.request('GET', '/readyz')).body.error?.reason, { timeout: 30_000 })
    .toMatch(pattern);

test('an API key goes with every request', async () => {
  const gate = await startGate(({ headers }) => headers.authorization === `ApiKey ${btoa(`id:${CANARY}`)}`);
  const sidecar = await sidecarForThisTest({
    ...servers.options(),
    elasticsearch: gate.url,
    elasticsearchApiKeyFile: fileWith(`id:${CANARY}\n`),
  });

  await expectARiverToRun(sidecar);

  expect(gate.refused).toEqual([]);
  expect(sidecar.transcript()).not.toContain(CANARY);
});

test('every request is signed, and a refusal does not repeat the session token', async () => {
  const keys = awsKeys('FIRST');
  const gate = await startGate(signedWith(keys), '/behind/proxy');
  const sidecar = await signingSidecar(gate, {
    AWS_ACCESS_KEY_ID: keys.id,
    AWS_SECRET_ACCESS_KEY: keys.secret,
    AWS_SESSION_TOKEN: keys.session,
  });

  await expectARiverToRun(sidecar);
  expect(gate.refused).toEqual([]);

  gate.accepts = signedWith({ ...keys, secret: 'another' });
  await expectProblem(sidecar, /HTTP 403.*signature does not match/);
  expect(sidecar.transcript()).not.toContain(CANARY);
});

test('credentials that are about to expire are renewed', async () => {
  const file = fileWith('');
  const hand = ({ id, secret, session }, lifeMs) => {
    const Expiration = new Date(Date.now() + lifeMs).toISOString();
    const keys = { AccessKeyId: id, SecretAccessKey: secret, SessionToken: session };
    writeFileSync(file, JSON.stringify({ Version: 1, ...keys, Expiration }));
  };
  const [first, second] = [awsKeys('FIRST'), awsKeys('SECOND')];
  hand(first, 240_000);
  const gate = await startGate(signedWith(first));
  const sidecar = await signingSidecar(gate, {
    AWS_CONFIG_FILE: fileWith(`[default]\ncredential_process = cat ${file}\n`),
  });
  await until(async () => (await sidecar.request('GET', '/readyz')).status === 200);

  hand(second, 3_600_000);
  gate.accepts = signedWith(second);

  await until(
    async () =>
      (await sidecar.request('PUT', `/_river/${servers.name}/_meta`, { type: 'push' })).status < 300,
  );
  expect(sidecar.transcript()).not.toContain(CANARY);
});

test('without credentials it sends nothing, and says so', async () => {
  const gate = await startGate(() => false);
  const sidecar = await signingSidecar(gate, {});

  await expectProblem(sidecar, /no AWS credentials/);

  expect(gate.refused).toEqual([]);
});
