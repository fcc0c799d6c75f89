import { readFileSync } from 'node:fs';
import { describeMissing } from './install-line.js';
import { debianChromium } from './sources/chromium.js';
import { condaForge } from './sources/conda.js';
import { debianPackages } from './sources/debian.js';
import { installedJdk, onPath, outputOf } from './sources/installed.js';

/** The last line of Redis whose scripts have no flags. */
export const OLD_REDIS = '6.2.6';

const JAVA_PACKAGES = ['openjdk=25', 'maven'];
/** lz4 has no build for a later Python yet. */
const PYTHON_VERSION = readFileSync(new URL('../../.python-version', import.meta.url), 'utf8').trim();
const PYTHON_PACKAGES = [`python=${PYTHON_VERSION}`, 'django-redis', 'lz4', 'pyzstd', 'pytz'];
const isRedisFrom = (oldest) => (path) => Number(/ v=(\d+)/.exec(outputOf(path, '--version'))?.[1]) >= oldest;
const REDIS_8 = [onPath('redis-server', isRedisFrom(8)), condaForge(['redis-server'], 'bin/redis-server')];
const debianRedis = debianPackages({
  packages: ['redis-server', 'redis-tools'],
  programs: ['usr/bin/redis-server', 'usr/bin/redis-cli'],
  // Older distributions package Redis 6.
  accepts: isRedisFrom(7),
});
const debianPrometheus = debianPackages({
  packages: ['prometheus'],
  programs: ['usr/bin/prometheus', 'usr/bin/promtool'],
});
const fromPrometheus = (program) => [
  onPath(program),
  debianPrometheus(program),
  condaForge(['prometheus'], `bin/${program}`),
];

/**
 * The programs that the tests run, and where each may come from. A source has `isInstalled()`, `canDownload()`
 * and `get()`, which gives the program's path. The first installed source wins, or else the first that can download.
 */
const TOOLS = {
  // What `startRedis` runs. It is the same as `redis8` once that is installed.
  redis: {
    title: 'Redis 7 or later',
    sources: [...REDIS_8, onPath('redis-server', isRedisFrom(7)), debianRedis('redis-server')],
  },
  redis8: { title: 'Redis 8 or later', sources: REDIS_8 },
  [`redis-${OLD_REDIS}`]: {
    title: `Redis ${OLD_REDIS}`,
    sources: [condaForge([`redis-server=${OLD_REDIS}`], 'bin/redis-server')],
  },
  valkey: {
    title: 'Valkey',
    sources: [onPath('valkey-server'), condaForge(['valkey-server'], 'bin/valkey-server')],
  },
  opensearch: { title: 'OpenSearch', sources: [condaForge(['opensearch=3.5.0'], 'bin/opensearch')] },
  jdk: {
    title: 'a JDK (25 or later)',
    sources: [installedJdk(25), condaForge(JAVA_PACKAGES, 'lib/jvm/bin/javac')],
  },
  maven: { title: 'Maven', sources: [onPath('mvn'), condaForge(JAVA_PACKAGES, 'bin/mvn')] },
  python: { title: 'Python with django-redis', sources: [condaForge(PYTHON_PACKAGES, 'bin/python')] },
  php: { title: 'PHP 8', sources: [condaForge(['php=8'], 'bin/php')] },
  openssl: { title: 'OpenSSL', sources: [onPath('openssl'), condaForge(['openssl'], 'bin/openssl')] },
  prometheus: { title: 'Prometheus', sources: fromPrometheus('prometheus') },
  promtool: { title: 'promtool', sources: fromPrometheus('promtool') },
  compose: {
    title: 'Docker Compose',
    sources: [onPath('docker-compose'), condaForge(['docker-compose'], 'bin/docker-compose')],
  },
  chromium: { title: 'Chromium', sources: [onPath('chromium'), debianChromium], systemPackage: 'chromium' },
  git: { title: 'Git', sources: [onPath('git')], systemPackage: 'git' },
  curl: { title: 'curl', sources: [onPath('curl')], systemPackage: 'curl' },
};

const programs = new Map();

function sourceOf(name) {
  const { sources } = TOOLS[name];
  return sources.find((each) => each.isInstalled()) ?? sources.find((each) => each.canDownload());
}

/** Whether the tool is on this machine or in the cache. */
export const isInstalled = (name) => TOOLS[name].sources.some((each) => each.isInstalled());

/** Whether the tool is installed or can be downloaded. */
export const isAvailable = (name) => sourceOf(name) !== undefined;

/** What the user must install for this tool: `{title, systemPackage}`, or `{title}` if micromamba can get it. */
export const describeTool = (name) => ({
  title: TOOLS[name].title,
  systemPackage: TOOLS[name].systemPackage,
});

/** The path of a tool's program, which is downloaded into the cache if need be. */
export function toolProgram(name) {
  if (!programs.has(name)) programs.set(name, findOrDownload(name));
  return programs.get(name);
}

async function findOrDownload(name) {
  const source = sourceOf(name);
  if (source) return source.get();
  throw new Error(describeMissing([describeTool(name)]));
}
