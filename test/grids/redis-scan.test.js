import { Cluster, Redis } from 'ioredis';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { redis } from '../../src/grid-listener/redis/index.ts';
import { startRedis } from '../servers/redis.js';
import { startCluster, startSentinel } from '../servers/redis-topologies.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { until } from '../support/until.js';
import { scanAll } from './conformance.js';
import { missing, scanConformance, scanPart } from './scan-conformance.js';

const IDS = Array.from({ length: 6000 }, (_, n) => `p:${n}`);

function open(url) {
  const grid = redis.open(redis.settings.parse({ url, keys: 'p:*' }), { namespace: 'test' });
  onTestFinished(() => grid.close());
  return grid;
}

function connect(url, isCluster) {
  const client = isCluster ? new Cluster([url]) : new Redis(url);
  onTestFinished(() => client.disconnect());
  return client.on('error', () => {});
}

const fill = (client, ids = IDS) => Promise.all(ids.map((id) => client.set(id, '{}')));

async function emptied(url, client) {
  await Promise.all((client.isCluster ? client.nodes('master') : [client]).map((node) => node.flushall()));
  return {
    open: () => open(url),
    id: (n) => `p:${n}`,
    put: (entries) => Promise.all(entries.map(([id, value]) => client.set(id, JSON.stringify(value)))),
    remove: (id) => client.del(id),
  };
}

describe('a lone server', () => {
  let server;
  beforeAll(async () => {
    server = await startRedis();
  });
  afterAll(() => server.kill());

  scanConformance('Redis', () => emptied(server.url, connect(server.url)));

  async function halfScanned(url = server.url) {
    const client = connect(server.url);
    await client.flushall();
    await fill(client);
    return { client, ...(await scanPart(open(url), 3000)) };
  }

  it('goes on under another address', async () => {
    const { ids, position } = await halfScanned();
    const proxy = await startTcpProxy(server.port);
    onTestFinished(proxy.stop);
    const rest = await scanAll(open(`redis://127.0.0.1:${proxy.port}`), { position });
    expect(rest).toEqual(new Set(missing(IDS, ids)));
  });

  it('goes on for a user who may not call INFO', async () => {
    await connect(server.url).acl('SETUSER', 'reader', 'on', '>secret', '~p:*', '+@all', '-info');
    const url = `redis://reader:secret@127.0.0.1:${server.port}`;
    const { ids, position } = await halfScanned(url);
    expect(await scanAll(open(url), { position })).toEqual(new Set(missing(IDS, ids)));
  });

  it('starts again in another database', async () => {
    const { position } = await halfScanned();
    await fill(connect(`${server.url}/1`));
    expect(await scanAll(open(`${server.url}/1`), { position })).toEqual(new Set(IDS));
  });

  it('starts again after a restart, which orders the same keys differently', async () => {
    const { client, position } = await halfScanned();
    await client.save();
    await server.restart();
    expect(await scanAll(open(server.url), { position })).toEqual(new Set(IDS));
  });
});

describe('a Cluster', () => {
  let cluster;
  beforeAll(async () => {
    cluster = await startCluster();
  });
  afterAll(() => cluster.stop());

  async function fresh() {
    const client = connect(cluster.url, true);
    await client.ping();
    return { client, cache: await emptied(cluster.url, client) };
  }

  scanConformance('Redis', async () => (await fresh()).cache);

  it('goes on from another seed, and starts again once a slot has moved', async () => {
    await fill((await fresh()).client);
    const { ids, position } = await scanPart(open(cluster.url), 3000);
    const standby = open(cluster.nodes[1].url);
    expect(await scanAll(standby, { position })).toEqual(new Set(missing(IDS, ids)));
    await cluster.moveSlots({ from: cluster.nodes[0], to: cluster.nodes[1], count: 1 });
    expect(await scanAll(standby, { position })).toEqual(new Set(IDS));
  });
});

it('goes on behind Sentinel, and starts again after a failover', async () => {
  const group = await startSentinel();
  onTestFinished(group.stop);
  await fill(connect(group.nodes[0].url));
  await until(async () => (await group.nodes[1].call('DBSIZE')) === IDS.length);
  const { ids, position } = await scanPart(open(group.url), 3000);
  expect(await scanAll(open(group.url), { position })).toEqual(new Set(missing(IDS, ids)));
  await group.nodes[0].kill();
  await group.failover();
  expect(await scanAll(open(group.url), { position })).toEqual(new Set(IDS));
});
