import { dockerAnswers } from '../test/servers/containers.js';
import { INSTALL_MICROMAMBA, installLine } from '../test/servers/install-line.js';
import { isAvailable } from '../test/servers/tools.js';

/** Throws an error that says what to install, unless this machine can run or reach Redis and Elasticsearch. */
export async function checkServersAvailable() {
  const { GRID_RIVER_TEST_REDIS, GRID_RIVER_TEST_ELASTICSEARCH } = process.env;
  if ((GRID_RIVER_TEST_REDIS && GRID_RIVER_TEST_ELASTICSEARCH) || (await dockerAnswers())) return;
  if (!GRID_RIVER_TEST_ELASTICSEARCH && !['jdk', 'maven'].every(isAvailable))
    throw new Error(noSearchServer());
  if (!GRID_RIVER_TEST_REDIS && !isAvailable('redis')) throw new Error(noRedis());
}

const noSearchServer = () => `The demo needs one of these to get its servers:

  Docker, running        https://docs.docker.com/get-docker/
  micromamba             ${INSTALL_MICROMAMBA}
  a JDK (25+) and Maven  https://adoptium.net and https://maven.apache.org

Or name your own servers in GRID_RIVER_TEST_REDIS and GRID_RIVER_TEST_ELASTICSEARCH.`;

const noRedis =
  () => `The demo needs Redis 7 or later, and cannot download it without Docker, micromamba or apt-get. Run this:

  ${installLine([{ systemPackage: 'redis' }])}

Or name your own server in GRID_RIVER_TEST_REDIS.`;
