import { expect, test } from 'vitest';
import { jdkOfVersion, machineWith, redisOfVersion } from '../servers/machine.js';

const JAVA = { ...jdkOfVersion(25), mvn: '' };

test.each([
  ['Docker', { docker: 'echo 28.0.0' }],
  ['micromamba', { micromamba: '' }],
  ['a JDK and Maven on Debian', { ...JAVA, 'apt-get': '', 'dpkg-deb': '' }],
  ['a JDK, Maven and Redis', { ...JAVA, ...redisOfVersion('8.0.0') }],
  ['micromamba and a JDK without Maven', { ...jdkOfVersion(25), micromamba: '' }],
])('the demo finds its servers with only %s', async (_, programs) => {
  expect(await machineWith(programs).node('demo/check-machine.js')).toMatchObject({ code: 0, stderr: '' });
});

test("the demo needs nothing else with the user's own servers", async () => {
  const urls = {
    GRID_RIVER_TEST_REDIS: 'redis://unused.invalid',
    GRID_RIVER_TEST_ELASTICSEARCH: 'http://unused.invalid',
  };
  expect(await machineWith({}, urls).node('demo/check-machine.js')).toMatchObject({ code: 0, stderr: '' });
});

test.each([
  ['nothing', {}, /Docker.*micromamba.*JDK/s],
  ['a Docker that does not run', { docker: 'exit 1' }, /Docker, running/],
  ['a JDK and Maven, but no way to get Redis', { ...JAVA, brew: '' }, /brew install redis/],
])('with %s, the demo says what to install', async (_, programs, advice) => {
  expect(await machineWith(programs).node('demo/check-machine.js')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(advice),
  });
});
