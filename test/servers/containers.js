import { run } from './process.js';

export const dockerAnswers = () =>
  run('docker', ['info', '--format', '{{.ServerVersion}}'], { timeout: 10_000 }).then(
    (version) => version.trim() !== '',
    () => false,
  );

async function startContainer({ image, scheme, port, environment = {}, wait }) {
  const { GenericContainer, Wait } = await import('testcontainers');
  // These servers have no password, and Docker would publish them on every interface.
  class LoopbackContainer extends GenericContainer {
    async beforeContainerCreated() {
      for (const [binding] of Object.values(this.hostConfig.PortBindings)) binding.HostIp = '127.0.0.1';
    }
  }
  const container = await new LoopbackContainer(image)
    .withEnvironment(environment)
    .withExposedPorts(port)
    .withWaitStrategy(wait(Wait))
    .withStartupTimeout(180_000)
    .start();
  return {
    url: `${scheme}://127.0.0.1:${container.getMappedPort(port)}`,
    stop: () => container.stop(),
  };
}

export const startRedisContainer = () =>
  startContainer({
    image: process.env.GRID_RIVER_TEST_REDIS_IMAGE ?? 'redis:8',
    scheme: 'redis',
    port: 6379,
    wait: (Wait) => Wait.forLogMessage('Ready to accept connections'),
  });

export const startElasticsearchContainer = () =>
  startContainer({
    image: process.env.GRID_RIVER_TEST_ELASTICSEARCH_IMAGE ?? 'elasticsearch:9.5.2',
    scheme: 'http',
    port: 9200,
    environment: {
      'discovery.type': 'single-node',
      'xpack.security.enabled': 'false',
      'cluster.routing.allocation.disk.threshold_enabled': 'false',
      ES_JAVA_OPTS: '-Xms1g -Xmx1g',
    },
    wait: (Wait) => Wait.forHttp('/_cluster/health?wait_for_status=yellow', 9200),
  });
