import { buildRelease } from '../servers/released.js';
import { startSidecar } from '../servers/sidecar.js';
import { refuseItems, UNHEARD_OF } from '../support/bulk-faults.js';
import { startModelServer } from '../support/model-server.js';
import { uniqueName } from '../support/names.js';
import { startTcpProxy } from '../support/tcp-proxy.js';
import { readIndex } from './checker.js';
import { startDeployment } from './deployment.js';
import { entryOfHit } from './join.js';
import { buildRiverDocuments } from './rivers.js';
import { startSearchAccess } from './search-access.js';
import { hashSource } from './sources/hash.js';
import { infinispanSource } from './sources/infinispan.js';
import { pushSource } from './sources/push.js';
import { redisSource } from './sources/redis.js';
import { withoutVector } from './vectors.js';
import { FAILING_KEY, numbered, Workload } from './workload.js';

const SIDECARS = ['a', 'b', 'c'];
export const SOURCES = {
  redis: redisSource,
  hash: hashSource,
  infinispan: infinispanSource,
  push: pushSource,
};

/** Whatever else a fault does to a request, the search server then refuses the failing key in it. */
function refusingFailingKey(handler) {
  return (request, forward) =>
    handler(request, (changes) => {
      const changed = { ...request, ...changes };
      if (!/-writes-\w+\/_bulk/.test(changed.path) || !changed.body.includes(FAILING_KEY))
        return forward(changes);
      const refusalOf = ({ id }) => id.startsWith(FAILING_KEY) && UNHEARD_OF;
      return refuseItems(changed, (more) => forward({ ...changes, ...more }), refusalOf);
    });
}

/** Everything that one seed runs on: a source, a state store, three sidecars, and proxies between them and the servers. */
export async function startStage(search, options) {
  const { topology, flavour, feed, outputs, release, joined, embedded } = options;
  const name = uniqueName('chaos');
  const namespace = uniqueName('group');
  const searchAccess = await startSearchAccess(search);
  const ask = searchAccess.request;
  const otherRiverNames = numbered(options.rivers - 1, (index) => `${name}.river${index + 2}`);
  const mainIndices = outputs ? [name, `${name}.copy`] : [name];
  const main = release && (await buildRelease(release));
  const model = embedded && (await startModelServer());
  const stops = [searchAccess.stop, ...(model ? [model.stop] : [])];
  const entryOf = (found) => {
    const hit = embedded ? withoutVector(found) : found;
    return joined ? entryOfHit(hit) : [hit._id, hit._source];
  };

  async function startMember(nodeId) {
    const redis = await stage.routeTo(stage.state);
    const member = {
      nodeId,
      /** Every process that has had this node id, the present one last. */
      lives: [],
      async start() {
        member.process = await startSidecar({
          redis,
          elasticsearch: searchAccess.url,
          namespace,
          nodeId,
          main,
        });
        member.lives.push(member.process);
      },
    };
    await member.start();
    return member;
  }

  const stage = {
    name,
    namespace,
    /** The aliases that users search. All should hold the same documents. */
    indices: [...mainIndices, ...otherRiverNames],
    /** The aliases of the main river, `name`. Only that river is edited and rebuilt. */
    mainIndices,
    riverNames: [name, ...otherRiverNames],
    search,
    searchAccess,
    ask,
    model,
    tcpProxies: [],
    /** The main river's latest `_status`. */
    status: undefined,
    onStop: (stop) => stops.push(stop),

    async deploy() {
      const args =
        feed === 'keyspace' ? ['--notify-keyspace-events', options.source === 'hash' ? 'KAS' : 'KA'] : [];
      const deployment = await startDeployment(topology, { flavour, args });
      stage.onStop(deployment.stop);
      return deployment;
    },

    async proxyTo(port) {
      const proxy = await startTcpProxy(port);
      stage.tcpProxies.push(proxy);
      stage.onStop(proxy.stop);
      return proxy;
    },

    /** Clusters and sentinels tell clients their real addresses, so only a lone server can be proxied. */
    routeTo: async ({ url, nodes }) =>
      topology === 'standalone' ? `redis://127.0.0.1:${(await stage.proxyTo(nodes[0].port)).port}` : url,

    /** As the proxy's own `intercept`. */
    interceptSearch: (handler = (_request, forward) => forward()) =>
      searchAccess.intercept(refusingFailingKey(handler)),

    readIndices: async () =>
      new Map(
        await Promise.all(stage.indices.map(async (index) => [index, await readIndex(ask, index, entryOf)])),
      ),

    /** Calls a river through a sidecar that no fault holds just now. */
    callRiver(riverName, random, method, path, body, signal = AbortSignal.timeout(30_000)) {
      const available = stage.members.filter((member) => !member.busy);
      const { process } = random.pick(available.length > 0 ? available : stage.members);
      return process.request(method, `/_river/${riverName}${path && `/${path}`}`, body, { signal });
    },

    call: (...args) => stage.callRiver(name, ...args),

    /** Calls `_flush` of every river at once. Returns the responses. */
    flushRivers: (random, timeout, body, signal) =>
      Promise.all(
        stage.riverNames.map((riverName) =>
          stage.callRiver(riverName, random, 'POST', `_flush?timeout=${timeout}`, body, signal),
        ),
      ),

    async stop() {
      await Promise.all(stage.members.map((member) => member.process.kill()));
      await Promise.all(stops.map((stop) => stop()));
      const indices = await ask('GET', `/${name}*,*${namespace}*/_settings?expand_wildcards=all`);
      for (const index of Object.keys(indices)) await ask('DELETE', `/${index}`);
    },
  };

  stage.interceptSearch();
  stage.state = await stage.deploy();
  stage.source = await SOURCES[options.source](stage, options);
  stage.otherWorkload = stage.source.otherDatabase && new Workload(stage.source.otherDatabase);
  stage.riverDocuments = buildRiverDocuments(stage, options);
  stage.members = await Promise.all(SIDECARS.map(startMember));
  return stage;
}
