import { coherenceJars } from './coherence.js';
import { dockerAnswers } from './containers.js';
import { hazelcastJar } from './hazelcast.js';
import { infinispanJars } from './infinispan.js';
import { buildRelease, missingHistory, RELEASES } from './released.js';
import { ELASTICSEARCH_8, installElasticsearch } from './search.js';
import { serializerJars } from './serializers.js';
import { describeTool, isAvailable, OLD_REDIS, toolProgram } from './tools.js';
import { installTransformers } from './transformers.js';

const JAVA = ['jdk', 'maven'];

/**
 * What a project of test/projects.js may need besides Node. `tools` are names in tools.js, and `download` fills the
 * cache with the rest. `isMet` returns whether the environment supplies the server, so that neither is required.
 * `alsoMissing` checks for what is not a tool.
 */
const NEEDS = {
  redis: { tools: ['redis8'] },
  // The quick tests skip what Redis 7 cannot do.
  anyRedis: { tools: ['redis'] },
  valkey: { tools: ['valkey'] },
  oldRedis: { tools: [`redis-${OLD_REDIS}`] },
  elasticsearch: {
    isMet: () => process.env.GRID_RIVER_TEST_ELASTICSEARCH || dockerAnswers(),
    tools: JAVA,
    download: installElasticsearch,
  },
  elasticsearch8: {
    isMet: () => process.env.GRID_RIVER_TEST_ELASTICSEARCH_8,
    tools: JAVA,
    download: () => installElasticsearch(ELASTICSEARCH_8),
  },
  opensearch: { isMet: () => process.env.GRID_RIVER_TEST_OPENSEARCH, tools: ['opensearch'] },
  privateElasticsearch: { tools: JAVA, download: installElasticsearch },
  javaGrids: {
    tools: [...JAVA, 'openssl'],
    async download() {
      // In turn, since Maven processes share one local repository.
      for (const downloadJars of [coherenceJars, hazelcastJar, infinispanJars]) await downloadJars();
    },
  },
  serializers: { tools: [...JAVA, 'python', 'php'], download: serializerJars },
  localModel: { tools: [], download: installTransformers },
  certificates: { tools: ['openssl'] },
  browser: { tools: ['chromium'] },
  prometheus: { tools: ['prometheus', 'promtool'] },
  compose: { tools: ['compose'] },
  curl: { tools: ['curl'] },
  releases: {
    tools: ['git'],
    alsoMissing: missingHistory,
    download: () => Promise.all(Object.values(RELEASES).map(buildRelease)),
  },
};

async function unmet(names) {
  const needs = names.map((name) => NEEDS[name]);
  const met = await Promise.all(needs.map((need) => need.isMet?.()));
  return needs.filter((_, at) => !met[at]);
}

const toolsOf = (needs) => [...new Set(needs.flatMap((need) => need.tools))];

/** What is neither here nor can be downloaded, as `installLine` takes it. This downloads nothing. */
export async function findMissing(names) {
  const needs = await unmet(names);
  const tools = toolsOf(needs).filter((name) => !isAvailable(name));
  const others = await Promise.all(needs.map((need) => need.alsoMissing?.() ?? []));
  return [...tools.map(describeTool), ...others.flat()];
}

/** Fills the cache ahead of the tests, so that no test's deadline includes a download. */
export async function downloadNeeds(names) {
  const needs = await unmet(names);
  for (const name of toolsOf(needs)) await toolProgram(name);
  for (const need of needs) await need.download?.();
}
