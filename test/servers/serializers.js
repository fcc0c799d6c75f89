import { execFile } from 'node:child_process';
import { delimiter } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { compileJava, JVM_FLAGS } from './java.js';
import { mavenClasspath } from './maven.js';
import { requireProgram } from './programs.js';
import { toolProgram } from './tools.js';

const pathOf = (name) => fileURLToPath(new URL(`serializers/${name}`, import.meta.url));

/** Set GRID_RIVER_TEST_REDISSON_VERSION to run the tests on another release, such as 3.52.0. */
const REDISSON_VERSION = process.env.GRID_RIVER_TEST_REDISSON_VERSION ?? '4.8.0';

export const serializerJars = () =>
  mavenClasspath([
    'org.springframework.data:spring-data-redis:4.2.0',
    `org.redisson:redisson:${REDISSON_VERSION}`,
    // Jackson is an optional dependency of Redisson 4. The format decodes a fractional Instant before 1970 as
    // Jackson 2.20 writes it; 2.23 writes another number for the same Instant.
    'com.fasterxml.jackson.core:jackson-databind:2.20.0',
    'com.fasterxml.jackson.datatype:jackson-datatype-jsr310:2.20.0',
  ]);

/** Each program prints lines of a name, a tab and base64. They become a map of name to bytes. */
async function valuesFrom(program, args, input = []) {
  const running = promisify(execFile)(program, args, { maxBuffer: 2 ** 28 });
  running.child.stdin.end(input.map((each) => `${JSON.stringify(each)}\n`).join(''));
  const lines = (await running).stdout.split('\n').filter(Boolean);
  return new Map(
    lines.map((line) => line.split('\t')).map(([name, base64]) => [name, Buffer.from(base64, 'base64')]),
  );
}

async function java(main, args, input) {
  const jars = await serializerJars();
  const classpath = [await compileJava(pathOf('java'), jars), jars].join(delimiter);
  const flags = [...JVM_FLAGS, '-Duser.timezone=UTC', '-Djava.net.preferIPv4Stack=true'];
  return valuesFrom(requireProgram('java'), [...flags, '-cp', classpath, main, ...args], input);
}

// Each gives its own samples, and each JSON value of `input` as it serializes that, under names that end in its number.
export const fromJava = (input) => java('shop.Serializers', [], input);
export const fromPython = async (input) =>
  valuesFrom(await toolProgram('python'), ['-B', pathOf('samples.py')], input);
export const fromPhp = async (input) => valuesFrom(await toolProgram('php'), [pathOf('samples.php')], input);

/** Has Redisson itself write its maps to this Redis. */
export const writeRedissonMaps = (url) => java('shop.RedissonMaps', [url]);
