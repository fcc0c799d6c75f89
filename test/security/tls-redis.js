import { Cluster, Redis } from 'ioredis';
import { freePort } from '../servers/process.js';
import { startRedis } from '../servers/redis.js';
import { until } from '../support/until.js';

const ADMIN = { username: 'admin', password: 'admin-password' };

/** A Redis that speaks only TLS, wants a client certificate, and has no default user. `admin` may do all. */
export async function startTlsRedis(certificates, { identity = certificates.server, config = '' } = {}) {
  const port = await freePort();
  const server = await startRedis({
    config: `port 0\ntls-port ${port}\ntls-cert-file ${identity.certFile}\ntls-key-file ${identity.keyFile}
tls-ca-cert-file ${certificates.ca.certFile}
user default off\nuser admin on >${ADMIN.password} ~* &* +@all\n${config}`,
  });
  const { cert, key } = certificates.client;
  const options = { ...ADMIN, tls: { ca: certificates.ca.cert, cert, key, checkServerIdentity() {} } };
  const admin = new Redis({ host: '127.0.0.1', port, ...options });
  return {
    port,
    admin,
    options,
    async stop() {
      admin.disconnect();
      await server.kill();
    },
  };
}

/** One primary for each of `members`, which are options of `startTlsRedis`. It redirects to IP addresses. */
export async function startTlsCluster(certificates, members) {
  const nodes = [];
  const boundary = (at) => Math.floor((at * 16_384) / members.length);
  for (const [at, { identity, config = '' }] of members.entries()) {
    const busPort = await freePort();
    const node = await startTlsRedis(certificates, {
      identity,
      config: `cluster-enabled yes\ntls-cluster yes\ncluster-port ${busPort}\ncluster-node-timeout 5000\n${config}`,
    });
    await node.admin.cluster('SET-CONFIG-EPOCH', at + 1);
    await node.admin.cluster('ADDSLOTSRANGE', boundary(at), boundary(at + 1) - 1);
    for (const other of nodes) await other.admin.cluster('MEET', '127.0.0.1', node.port, busPort);
    nodes.push(node);
  }
  for (const { admin } of nodes) await until(async () => (await admin.cluster('INFO')).includes('state:ok'));
  const [{ port, options }] = nodes;
  const admin = new Cluster([{ host: '127.0.0.1', port }], { redisOptions: options });
  return {
    port,
    nodes,
    admin,
    async stop() {
      admin.disconnect();
      await Promise.all(nodes.map((node) => node.stop()));
    },
  };
}

/** The commands, keys and channels that the server's ACLs have refused. */
export async function denials({ admin }) {
  const entries = await admin.call('ACL', 'LOG', 128);
  const field = (entry, name) => entry[name] ?? entry[entry.indexOf(name) + 1];
  return [...new Set(entries.map((entry) => field(entry, 'object')))].sort();
}
