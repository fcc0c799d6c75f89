import { once } from 'node:events';
import { createServer } from 'node:http';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import { pino } from 'pino';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { call } from '../../src/cli/client.ts';
import { Endpoint } from '../../src/client/endpoint.ts';
import { requestVectors } from '../../src/embedding/endpoint-request.ts';
import { coherence } from '../../src/grid-listener/coherence/index.ts';
import { hazelcast } from '../../src/grid-listener/hazelcast/index.ts';
import { infinispan } from '../../src/grid-listener/infinispan/index.ts';
import { JobQueues } from '../../src/jobs/queue/job-queues.ts';
import { RedisConnector } from '../../src/redis/connector.ts';
import { SearchClient } from '../../src/search-index/search-client.ts';
import { redisEndpoint } from '../../src/settings/redis-settings.ts';
import { searchOptions } from '../../src/settings/search-settings.ts';
import { StateStore } from '../../src/state-store/state-store.ts';
import { secretReader } from '../../src/support/secrets.ts';
import { scanAll } from '../grids/conformance.js';
import { createCertificates } from '../servers/certificates.js';
import { freePort } from '../servers/process.js';
import { startNode } from '../servers/redis-node.js';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';
import { startTlsTerminator } from './tls-terminator.js';

const IP_ADDRESSES = ['127.0.0.1', '::1'];
/** Each host, and the SNI value that a client must send for it. */
const HOSTS = [...IP_ADDRESSES.map((host) => [host, false]), ['localhost', 'localhost']];
const IDENTITY_MISMATCH = /altnames|ERR_TLS_CERT_ALTNAME_INVALID/;

let ca;
/** Certificates of `ca`, by their only subject name. */
const certificates = {};

beforeAll(async () => {
  const authority = await createCertificates({ names: ['localhost'] });
  ca = authority.ca;
  certificates.localhost = authority.server;
  for (const name of [...IP_ADDRESSES, '127.0.0.2']) certificates[name] = await authority.issue([name]);
});

const startTerminator = (host, subjectName, targetPort) =>
  startTlsTerminator({ host, targetPort, ...certificates[subjectName] });

/**
 * Defines the tests that every TLS client must pass. `connect(terminator)` makes one request through the terminator,
 * which forwards it to `getTargetPort()`.
 */
function defineIdentityTests(connect, getTargetPort = () => undefined) {
  it.each(HOSTS)('accepts a certificate for %s, and sends the server name %s', async (host, serverName) => {
    const terminator = await startTerminator(host, host, getTargetPort());
    await connect(terminator);
    expect(new Set(terminator.serverNames)).toEqual(new Set([serverName]));
  });

  it.each(IP_ADDRESSES)('at %s rejects a certificate for localhost only', async (host) => {
    const terminator = await startTerminator(host, 'localhost', getTargetPort());
    await expect(connect(terminator)).rejects.toThrow(IDENTITY_MISMATCH);
    expect(terminator.serverNames).toEqual([]);
  });
}

/** Defines the tests of a `servername` setting. `connect` is as for `defineIdentityTests`, with that setting added. */
function defineServerNameTests(connect, getTargetPort = () => undefined) {
  it.each([
    ['localhost', 'localhost'],
    ['127.0.0.2', false],
    ['::1', false],
  ])('verifies the certificate against the configured servername %s', async (servername, expectedSni) => {
    const terminator = await startTerminator('127.0.0.1', servername, getTargetPort());
    await connect(terminator, servername);
    expect(new Set(terminator.serverNames)).toEqual(new Set([expectedSni]));
  });

  it('rejects a certificate without the IP address that is configured as servername', async () => {
    const terminator = await startTerminator('127.0.0.1', 'localhost', getTargetPort());
    await expect(connect(terminator, '127.0.0.2')).rejects.toThrow(IDENTITY_MISMATCH);
    expect(terminator.serverNames).toEqual([]);
  });
}

// These tests cover the handshake only. The tests of each grid read from its real server over TLS.
describe.each(Object.entries({ coherence, hazelcast, infinispan }))('the %s client', (_name, gridType) => {
  async function connect({ address, serverNames }, servername) {
    const settings = gridType.settings.parse({ address, tls: { ca: ca.cert, servername } });
    const grid = gridType.open(settings, { reveal: secretReader() });
    onTestFinished(() => grid.close());
    // The terminator never responds, so the scan always fails. Only an error before the first request is a failure.
    let scanError;
    scanAll(grid).catch((error) => {
      scanError = error;
    });
    await until(() => serverNames.length > 0 || scanError);
    if (serverNames.length === 0) throw scanError;
  }

  defineIdentityTests(connect);
  defineServerNameTests(connect);
});

describe('HTTPS', () => {
  const defaultAuthorities = getCACertificates();
  const server = createServer((_request, response) =>
    response.setHeader('content-type', 'application/json').end('{"state":"live","data":[{"embedding":[1]}]}'),
  );
  const getPort = () => server.address().port;
  beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
  afterAll(() => void server.close());

  /** `fetch` has no option for a CA. This has the effect of NODE_EXTRA_CA_CERTS, until the running test ends. */
  function trustAuthority() {
    setDefaultCACertificates([ca.cert]);
    onTestFinished(() => setDefaultCACertificates(defaultAuthorities));
  }

  describe('the search client', () => {
    defineIdentityTests(async ({ address }) => {
      const client = new SearchClient(
        searchOptions({ elasticsearch: `https://${address}`, elasticsearchCa: ca.certFile }),
      );
      onTestFinished(() => client.close());
      expect(await client.json({ method: 'GET', path: ['_cluster', 'health'] })).toMatchObject({
        state: 'live',
      });
    }, getPort);
  });

  describe('the embedding client', () => {
    defineIdentityTests(async ({ address }) => {
      trustAuthority();
      const step = { url: `https://${address}`, model: 'test' };
      expect(await requestVectors(step, undefined, ['text'], new AbortController().signal)).toEqual([[1]]);
    }, getPort);
  });

  // RiverClient itself retries a rejected certificate until its timeout.
  describe("RiverClient's endpoint", () => {
    defineIdentityTests(async ({ address }) => {
      trustAuthority();
      const endpoint = new Endpoint(`https://${address}`, undefined);
      const { reply, error } = await endpoint.send(
        { method: 'GET', path: '/readyz' },
        new AbortController().signal,
      );
      if (error) throw error;
      expect(reply).toMatchObject({ state: 'live' });
    }, getPort);
  });

  describe('the CLI', () => {
    defineIdentityTests(async ({ address }) => {
      expect(await call({ url: address, ca: ca.certFile }, 'GET', '/_river')).toMatchObject({
        state: 'live',
      });
    }, getPort);
  });
});

describe('Redis', () => {
  let standalone;
  let clusterNode;
  let sentinel;
  beforeAll(async () => {
    [standalone, clusterNode, sentinel] = await Promise.all([
      startNode({}),
      startNode({ config: `cluster-enabled yes\ncluster-port ${await freePort()}` }),
      startNode({
        args: ['--sentinel'],
        config: 'sentinel resolve-hostnames yes\nsentinel announce-hostnames yes',
      }),
    ]);
    await clusterNode.call('CLUSTER', 'ADDSLOTSRANGE', 0, 16_383);
    await until(async () => (await clusterNode.call('CLUSTER', 'INFO')).includes('state:ok'));
  });
  afterAll(() => Promise.all([standalone, clusterNode, sentinel].map((node) => node?.kill())));

  const buildEndpoint = (redis, redisServername) =>
    redisEndpoint({ redis, redisCa: ca.certFile, redisServername });

  async function writeKey(url, servername) {
    const connector = new RedisConnector(() => buildEndpoint(url, servername), 'the state store');
    onTestFinished(() => connector.close());
    const link = await connector.link();
    // A connection error closes the link, and the pending command then reports only that it was closed.
    const reply = await link.client.set('key', '').catch((error) => Promise.reject(link.closedBy ?? error));
    expect(reply).toBe('OK');
  }

  /** Registers `primary` with the sentinel behind the terminator `seed`, and returns the URL of that primary. */
  async function buildSentinelUrl(seed, primary) {
    const masterName = uniqueName('primary');
    await sentinel.call('SENTINEL', 'MONITOR', masterName, primary.host, primary.port, 1);
    onTestFinished(() => sentinel.call('SENTINEL', 'REMOVE', masterName));
    return `rediss+sentinel://${seed.address}/${masterName}`;
  }

  // In a Cluster and behind Sentinel, the terminator under test is the node to which a valid seed redirects.
  const topologies = {
    'a single server': {
      getPort: () => standalone.port,
      buildUrl: async ({ address }) => `rediss://${address}`,
    },
    'a Cluster': {
      getPort: () => clusterNode.port,
      async buildUrl({ host, port }) {
        const isHostName = host === 'localhost';
        const settings = {
          'cluster-announce-ip': isHostName ? '127.0.0.1' : host,
          'cluster-announce-hostname': isHostName ? host : '',
          'cluster-preferred-endpoint-type': isHostName ? 'hostname' : 'ip',
          'cluster-announce-port': port,
        };
        await clusterNode.call('CONFIG', 'SET', ...Object.entries(settings).flat());
        return `rediss://${(await startTerminator('127.0.0.1', '127.0.0.1', clusterNode.port)).address}`;
      },
    },
    'a primary behind Sentinel': {
      getPort: () => standalone.port,
      buildUrl: async (primary) =>
        buildSentinelUrl(await startTerminator('127.0.0.1', '127.0.0.1', sentinel.port), primary),
    },
  };

  describe.each(Object.entries(topologies))('%s', (_name, { getPort, buildUrl }) => {
    defineIdentityTests(async (terminator) => writeKey(await buildUrl(terminator)), getPort);

    describe("BullMQ's connection", () => {
      async function openStore(terminator) {
        const store = new StateStore(
          buildEndpoint(await buildUrl(terminator)),
          uniqueName('jobs'),
          pino({ level: 'silent' }),
        );
        onTestFinished(() => store.close());
        await until(() => store.use((client) => client.get(store.key('jobs', 'probe')).then(() => true)));
        return store;
      }

      async function openQueues(store) {
        const queues = await JobQueues.open(store, 'mapreduce');
        onTestFinished(() => queues.close());
        return queues;
      }

      it.each(HOSTS)(
        'accepts a certificate for %s, and sends the server name %s',
        async (host, serverName) => {
          const terminator = await startTerminator(host, host, getPort());
          const store = await openStore(terminator);
          terminator.serverNames.length = 0;
          const queues = await openQueues(store);
          await queues.requestMaster('1');
          expect(await queues.masters.count()).toBe(1);
          expect(new Set(terminator.serverNames)).toEqual(new Set([serverName]));
        },
      );

      it.each(IP_ADDRESSES)('at %s rejects a certificate for localhost only', async (host) => {
        const terminator = await startTerminator(host, host, getPort());
        const store = await openStore(terminator);
        terminator.setCertificate(certificates.localhost);
        terminator.serverNames.length = 0;
        const { connection } = (await openQueues(store)).options;
        // A Cluster's error does not include the TLS error. The recovery below shows that the certificate caused it.
        const errors = [];
        connection.on('error', (error) => errors.push(error));
        await until(() => errors.length > 0);
        expect(terminator.serverNames).toEqual([]);

        terminator.setCertificate(certificates[host]);
        await until(() => connection.status === 'ready');
      });
    });
  });

  describe('a sentinel', () => {
    defineIdentityTests(
      async (terminator) => {
        const primary = await startTerminator('127.0.0.1', '127.0.0.1', standalone.port);
        await writeKey(await buildSentinelUrl(terminator, primary));
      },
      () => sentinel.port,
    );
  });

  describe('--redis-servername', () => {
    defineServerNameTests(
      ({ address }, servername) => writeKey(`rediss://${address}`, servername),
      () => standalone.port,
    );
  });
});
