import { delimiter } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { uniqueName } from '../support/names.js';
import { until } from '../support/until.js';
import { createCertificates } from './certificates.js';
import { compileJava, SERVER_JVM_FLAGS } from './java.js';
import { mavenClasspath } from './maven.js';
import { freePort, startProcess } from './process.js';
import { requireProgram } from './programs.js';

/** Set GRID_RIVER_TEST_COHERENCE_VERSION to run the tests on another release, such as 25.03.2. */
export const COHERENCE_VERSION = process.env.GRID_RIVER_TEST_COHERENCE_VERSION ?? '26.07';
const SOURCES = fileURLToPath(new URL('coherence', import.meta.url));

export const coherenceJars = () =>
  mavenClasspath(
    ['coherence', 'coherence-grpc-proxy', 'coherence-json'].map(
      (name) => `com.oracle.coherence.ce:${name}:${COHERENCE_VERSION}`,
    ),
  );

/** A Java value that JSON has no word for; JavaValues.java lists the types. */
export const java = (type, of) => ({ $: type, of });

/**
 * A Coherence member with three gRPC proxies: plain at `port`, TLS at `tlsPort`, mutual TLS at `mutualPort`.
 * With `join`, another such server, it becomes a member of that cluster; without `storage` it holds no data.
 */
export async function startCoherence({ join, storage = true, charset = 'UTF-8' } = {}) {
  const jars = await coherenceJars();
  const classes = await compileJava(SOURCES, jars);
  const certificates = join?.certificates ?? (await createCertificates());
  const cluster = join?.cluster ?? { name: uniqueName('cluster'), port: await freePort() };
  const ports = { port: await freePort(), tlsPort: await freePort(), mutualPort: await freePort() };
  const properties = {
    'java.net.preferIPv4Stack': true,
    'file.encoding': charset,
    'coherence.cluster': cluster.name,
    'coherence.clusterport': cluster.port,
    'coherence.wka': '127.0.0.1',
    'coherence.localhost': '127.0.0.1',
    'coherence.ttl': 0,
    'coherence.discovery.address': '127.0.0.1',
    'coherence.health.http.address': '127.0.0.1',
    'coherence.management': 'local-only',
    'coherence.management.remote': false,
    'coherence.proxy.enabled': false,
    'coherence.grpc.enabled': false,
    'coherence.distributed.localstorage': storage,
    'coherence.cacheconfig': 'cache-config.xml',
    'coherence.pof.config': 'pof-config.xml',
    'test.plain.port': ports.port,
    'test.tls.port': ports.tlsPort,
    'test.mutual.port': ports.mutualPort,
    'test.key': pathToFileURL(certificates.server.keyFile),
    'test.cert': pathToFileURL(certificates.server.certFile),
    'test.ca': pathToFileURL(certificates.ca.certFile),
  };
  const server = await startProcess({
    command: requireProgram('java'),
    args: [
      ...SERVER_JVM_FLAGS,
      ...['-cp', classes + delimiter + jars],
      ...Object.entries(properties).map(([name, value]) => `-D${name}=${value}`),
      'CoherenceServer',
    ],
    ready: (output) => output.includes('coherence is ready'),
  });

  async function command(fields) {
    const id = uniqueName('reply');
    server.stdin.write(`${JSON.stringify({ id, ...fields })}\n`);
    const reply = new RegExp(`${id} (.*)\n`);
    const [, text] = await until(() => reply.exec(server.output()), { interval: 5, timeout: 60_000 });
    const { result, error } = JSON.parse(text);
    if (error) throw new Error(error);
    return result;
  }

  /** A cache as a Java program in the member uses it. cache-config.xml picks its kind by its name. */
  function cache(name = uniqueName('cache'), scope = '') {
    const run = (op, fields) => command({ op, cache: name, scope, ...fields });
    return {
      name,
      put: (entries) => run('put', { entries }),
      // In a cache that is stored as JSON, putAll loses the values of small Long keys.
      putEach: (entries) => run('putEach', { entries }),
      remove: (key) => run('remove', { key }),
      expire: (key, ms) => run('expire', { key, ms }),
      clear: () => run('clear'),
      truncate: () => run('truncate'),
      destroy: () => run('destroy'),
      size: () => run('size'),
      ownedPartitions: () => run('ownedPartitions'),
    };
  }

  return {
    ...server,
    ...ports,
    cluster,
    certificates,
    cache,
    stopProxy: () => command({ op: 'stopProxy' }),
    startProxy: () => command({ op: 'startProxy' }),
  };
}
