import { cpSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { cached, digest } from './cache.js';
import { run } from './process.js';
import { requireProgram, useJdk } from './programs.js';

/** Flags that minimize the CPU time of a short-lived JVM: no optimizing compiler, GC threads or bytecode verification. */
export const JVM_FLAGS = [
  '-XX:TieredStopAtLevel=1',
  '-XX:+UseSerialGC',
  '-XX:-UsePerfData',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:-BytecodeVerificationRemote',
];

/** `JVM_FLAGS` for a grid server. Its heap starts large, because each expansion follows a full collection. */
export const SERVER_JVM_FLAGS = [...JVM_FLAGS, '-Xms512m', '-Xmx768m'];

/** Compiles a directory and gives the directory of its classes. Other files, such as META-INF, go beside them. */
export async function compileJava(sourceDirectory, classpath) {
  await useJdk();
  const files = readdirSync(sourceDirectory, { recursive: true })
    .filter((name) => statSync(join(sourceDirectory, name)).isFile())
    .sort();
  const contents = files.map((name) => [name, readFileSync(join(sourceDirectory, name), 'base64')]);
  return cached(`classes-${digest([contents, classpath])}`, (into) => {
    cpSync(sourceDirectory, into, { recursive: true });
    const sources = files.filter((name) => name.endsWith('.java'));
    const args = [
      ...JVM_FLAGS.map((flag) => `-J${flag}`),
      '-proc:full',
      '-cp',
      classpath,
      '-d',
      '.',
      ...sources,
    ];
    return run(requireProgram('javac'), args, { cwd: into });
  });
}
