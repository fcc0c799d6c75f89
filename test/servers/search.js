import { chmodSync, cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cached, isRoot } from './cache.js';
import { dockerAnswers, startElasticsearchContainer } from './containers.js';
import { mavenFile } from './maven.js';
import { freePort, run, startRestartable, temporaryDirectory } from './process.js';
import { requireProgram, useJdk } from './programs.js';
import { toolProgram } from './tools.js';

const ELASTICSEARCH = '9.5.2';
export const ELASTICSEARCH_8 = '8.19.21';
const NOBODY = 65_534;
/** In a run of minutes, the optimizing compiler and the concurrent collector use more CPU than they save. */
const SHORT_RUN_JVM_OPTIONS = [
  '-XX:TieredStopAtLevel=1',
  '-XX:ReservedCodeCacheSize=240m',
  '-XX:+UseSerialGC',
  '-XX:-AlwaysPreTouch',
  '-XX:+UseTransparentHugePages',
];
/** Tests create and delete thousands of small indices, and read replies over loopback. */
const SHORT_RUN_SETTINGS = {
  'cluster.indices.tombstones.size': 0,
  'http.compression': false,
  'logger.org.elasticsearch.cluster': 'WARN',
  'logger.org.opensearch.cluster': 'WARN',
};

export async function installElasticsearch(version = ELASTICSEARCH) {
  const javaHome = await useJdk();
  const zip = await mavenFile(`org.elasticsearch.distribution.integ-test-zip:elasticsearch:${version}:zip`);
  const unpacked = await cached(`elasticsearch-${version}`, async (into) => {
    await run(requireProgram('jar'), ['xf', zip], { cwd: into });
    const bin = join(into, `elasticsearch-${version}/bin`);
    for (const name of readdirSync(bin)) chmodSync(join(bin, name), 0o755);
  });
  const home = join(unpacked, `elasticsearch-${version}`);
  return { home, javaHome };
}

export async function installOpenSearch() {
  const environment = join(await toolProgram('opensearch'), '../..');
  const home = join(environment, 'libexec/opensearch');
  mkdirSync(join(home, 'plugins'), { recursive: true });
  const javaHome = join(environment, 'lib/jvm');
  return { home, javaHome };
}

const borrowed = (url) => url && { url, stop: async () => {} };

/** The Elasticsearch that a run shares. It may be the user's own: use unique names, and never stop it. */
export async function searchServer() {
  return (
    borrowed(process.env.GRID_RIVER_TEST_ELASTICSEARCH) ||
    ((await dockerAnswers()) ? startElasticsearchContainer() : startElasticsearch())
  );
}

/** Starts or borrows each search server that test projects share, by its name in needs.js. */
export const SHARED_SEARCH_SERVERS = {
  elasticsearch: searchServer,
  elasticsearch8: () =>
    borrowed(process.env.GRID_RIVER_TEST_ELASTICSEARCH_8) || startElasticsearch({ version: ELASTICSEARCH_8 }),
  opensearch: () => borrowed(process.env.GRID_RIVER_TEST_OPENSEARCH) || startOpenSearch(),
};

/**
 * A private Elasticsearch. `settings` add to its configuration and `files` (name to text) go beside that.
 * `security` is `{users: {name: {password, roles}}, roles: {name: definition}, tls: {cert, key}}`.
 * `isBenchmark` keeps the JVM options of a production server. `isClusterNode` returns without waiting for a master.
 */
export async function startElasticsearch({
  version,
  settings,
  files,
  security,
  heap,
  isBenchmark,
  isClusterNode,
} = {}) {
  const { home, javaHome } = await installElasticsearch(version);
  const { users = {}, roles = {}, tls } = security ?? {};
  const tlsSettings = tls && {
    'xpack.security.http.ssl.enabled': true,
    'xpack.security.http.ssl.certificate': 'http.crt',
    'xpack.security.http.ssl.key': 'http.key',
  };

  return startNative({
    product: 'elasticsearch',
    prefix: 'ES',
    home,
    javaHome,
    heap,
    isBenchmark,
    isClusterNode,
    settings: { 'xpack.security.enabled': Boolean(security), ...tlsSettings, ...settings },
    files: {
      // The server reads one role from each line that is not indented.
      'roles.yml': Object.entries(roles)
        .map(([name, role]) => `${name}: ${JSON.stringify(role)}\n`)
        .join(''),
      ...(tls && { 'http.crt': tls.cert, 'http.key': tls.key }),
      ...files,
    },
    async prepare(env) {
      for (const [name, user] of Object.entries(users)) {
        const args = ['useradd', name, '-p', user.password, '-r', user.roles.join()];
        await run(join(home, 'bin/elasticsearch-users'), args, { env: { ...process.env, ...env } });
      }
    },
  });
}

/** A private OpenSearch, without its security plugin. It takes `settings`, `files`, `heap` and `isClusterNode`. */
export async function startOpenSearch(options) {
  const { home, javaHome } = await installOpenSearch();
  return startNative({ product: 'opensearch', prefix: 'OPENSEARCH', home, javaHome, ...options });
}

async function startNative({
  product,
  prefix,
  home,
  javaHome,
  heap = '1g',
  isBenchmark,
  isClusterNode,
  settings,
  files,
  prepare,
}) {
  const directory = temporaryDirectory(product, { inMemory: !isBenchmark });
  const config = join(directory, 'config');
  const port = await freePort();
  const allSettings = {
    'discovery.type': 'single-node',
    'network.host': '127.0.0.1',
    'http.port': port,
    'transport.port': await freePort(),
    'path.data': join(directory, 'data'),
    'path.logs': join(directory, 'logs'),
    'cluster.routing.allocation.disk.threshold_enabled': false,
    ...(!isBenchmark && SHORT_RUN_SETTINGS),
    ...settings,
  };
  cpSync(join(home, 'config'), config, { recursive: true });
  // The installation is shared and read-only, so the JVM must write nothing into it.
  let jvmOptions = readFileSync(join(config, 'jvm.options'), 'utf8').replace(
    /^.*(gc\.log|HeapDump).*$/gm,
    '',
  );
  if (!isBenchmark) jvmOptions = [jvmOptions.replace(/^.*G1.*$/gm, ''), ...SHORT_RUN_JVM_OPTIONS].join('\n');
  const allFiles = { [`${product}.yml`]: JSON.stringify(allSettings), 'jvm.options': jvmOptions, ...files };
  for (const [name, text] of Object.entries(allFiles)) writeFileSync(join(config, name), text);
  mkdirSync(join(directory, 'logs'));
  // The server loads native libraries from here, which a tmpfs may forbid.
  const libraryDirectory = temporaryDirectory(`${product}-tmp`);

  const env = {
    [`${prefix}_JAVA_HOME`]: javaHome,
    [`${prefix}_PATH_CONF`]: config,
    [`${prefix}_TMPDIR`]: libraryDirectory,
    [`${prefix}_JAVA_OPTS`]: `-Xms${heap} -Xmx${heap}`,
  };
  await prepare?.(env);
  if (isRoot) await run('chown', ['-R', `${NOBODY}:${NOBODY}`, directory, libraryDirectory]);

  const server = await startRestartable({
    command: join(home, 'bin', product),
    cwd: directory,
    env,
    ...(isRoot && { uid: NOBODY, gid: NOBODY }),
    timeout: 300_000,
    // The log, not a request, which the settings may put behind TLS or a password.
    // Only the first master of a cluster logs the recovery.
    ready: (output) =>
      /\] started\b/.test(output) && (isClusterNode || /recovered \[\d+\] indices/.test(output)),
  });
  const scheme = allSettings['xpack.security.http.ssl.enabled'] ? 'https' : 'http';
  return Object.assign(server, { url: `${scheme}://127.0.0.1:${port}`, port, config });
}
