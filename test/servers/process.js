import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { accessSync, constants, existsSync, mkdtempSync, rmSync, statfsSync } from 'node:fs';
import { createServer } from 'node:net';
import { constants as os, tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

const KEPT_OUTPUT = 4_000_000;
const CLEANUP_MS = 30_000;
const FIRST_PORT = 20_000;
const FIRST_EPHEMERAL_PORT = 32_768;
const PORT_RANGE_SIZE = 100;
const cleanups = [];
const running = new Set();
const directories = [];
const reservedPorts = [];

process.on('exit', () => {
  for (const pid of running) signalGroup(pid, 'SIGKILL');
  for (const directory of directories) rmSync(directory, { recursive: true, force: true, maxRetries: 5 });
});
for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(name, () => {
    const patience = sleep(CLEANUP_MS);
    const cleaned = Promise.allSettled(cleanups.map((cleanup) => cleanup()));
    Promise.race([cleaned, patience]).then(() => process.exit(128 + os.signals[name]));
  });
}

/** Gives `cleanup` its turn on Ctrl-C, before the servers are killed. npm repeats the signal, so it may run twice. */
export const onInterrupt = (cleanup) => cleanups.push(cleanup);

// Each server leads a process group, since a launcher's children must go with it.
function signalGroup(pid, signal) {
  try {
    process.kill(-pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

const MEMORY_DIRECTORY = '/dev/shm';
/** A container's /dev/shm may have only 64 MB. */
const MIN_FREE_MEMORY_BYTES = 2 ** 31;

function hasMemoryDirectory() {
  if (!existsSync(MEMORY_DIRECTORY)) return false;
  const { bavail, bsize } = statfsSync(MEMORY_DIRECTORY);
  return bavail * bsize >= MIN_FREE_MEMORY_BYTES;
}

/** A directory that is removed when this process ends. `inMemory` prefers a tmpfs, where `fsync` costs nothing. */
export function temporaryDirectory(name, { inMemory = false } = {}) {
  const parent = inMemory && hasMemoryDirectory() ? MEMORY_DIRECTORY : tmpdir();
  directories.push(mkdtempSync(join(parent, `grid-river-${name}-`)));
  return directories.at(-1);
}

/** Returns a server that listens on `port`, or undefined if the port is in use. */
function tryListen(port) {
  return new Promise((resolve) => {
    const server = createServer().on('error', () => resolve(undefined));
    server.listen(port, '127.0.0.1', () => resolve(server));
  });
}

/** Reserves a range of ports until this process ends, by listening on the first. Returns the others. */
async function reservePortRange() {
  for (let first = FIRST_PORT; first + PORT_RANGE_SIZE <= FIRST_EPHEMERAL_PORT; first += PORT_RANGE_SIZE) {
    const lock = await tryListen(first);
    if (!lock) continue;
    lock.unref();
    return Array.from({ length: PORT_RANGE_SIZE - 1 }, (_, offset) => first + 1 + offset);
  }
  throw new Error(`Every range of ports from ${FIRST_PORT} to ${FIRST_EPHEMERAL_PORT} is reserved.`);
}

/**
 * A port below the ephemeral range, so that no outgoing connection takes it while its server restarts.
 * Each process has its own ranges, since another cannot see that a port is given out but not yet bound.
 */
export async function freePort() {
  for (;;) {
    if (reservedPorts.length === 0) reservedPorts.push(...(await reservePortRange()));
    const port = reservedPorts.shift();
    const probe = await tryListen(port);
    if (probe) return once(probe.close(), 'close').then(() => port);
  }
}

export function findOnPath(program) {
  return (process.env.PATH ?? '')
    .split(delimiter)
    .map((directory) => join(directory, program))
    .find((path) => {
      try {
        accessSync(path, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** Runs a program to its end and gives its standard output. */
export async function run(command, args, options = {}) {
  try {
    return (await promisify(execFile)(command, args, { maxBuffer: 2 ** 26, ...options })).stdout;
  } catch (error) {
    error.message += error.stdout?.slice(-4000) ?? '';
    throw error;
  }
}

/**
 * Starts a server and waits until `ready(output)` is truthy; one that throws is not ready yet. `env` adds
 * to this process's; other options go to `spawn`. The server ends with this process at the latest.
 */
export async function startProcess({ command, args = [], env, ready, timeout = 180_000, ...options }) {
  const child = spawn(command, args, { ...options, env: { ...process.env, ...env }, detached: true });
  const { pid } = child;
  let output = '';
  let ended = false;
  const record = (text) => {
    output += text;
    if (output.length > 2 * KEPT_OUTPUT) output = output.slice(-KEPT_OUTPUT);
  };
  if (pid) running.add(pid);
  child.on('error', (error) => record(error.message));
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding('utf8').on('data', record);
  const exited = new Promise((resolve) => {
    child.on('close', (code, signal) => {
      ended = true;
      running.delete(pid);
      resolve({ code, signal });
    });
  });
  const signal = (name) => {
    if (running.has(pid)) signalGroup(pid, name);
  };

  const server = {
    pid,
    stdin: child.stdin,
    exited,
    output: () => output,
    isRunning: () => !ended,
    freeze: () => signal('SIGSTOP'),
    thaw: () => signal('SIGCONT'),
    kill() {
      signal('SIGKILL');
      return exited;
    },
    /** SIGTERM, and SIGKILL for a process that ignores it. Gives `{code, signal}`. */
    stop() {
      signal('SIGTERM');
      signal('SIGCONT');
      const patience = setTimeout(server.kill, 30_000);
      return exited.finally(() => clearTimeout(patience));
    },
  };

  const deadline = performance.now() + timeout;
  let attempt = 2;
  const isReady = async () => ready(output);
  while (!(await isReady().catch(() => false))) {
    if (ended || performance.now() > deadline) {
      const outcome = ended ? 'ended before it was ready' : `was not ready within ${timeout} ms`;
      await server.kill();
      throw new Error(`${command} ${outcome}:\n${output.slice(-6000)}`);
    }
    await sleep(Math.min(50, 2 ** attempt++));
  }
  return server;
}

/** Like `startProcess`, with a `restart()` that kills the process if it runs and starts it the same way. */
export async function startRestartable(options) {
  let current = await startProcess(options);
  return {
    get pid() {
      return current.pid;
    },
    output: () => current.output(),
    isRunning: () => current.isRunning(),
    freeze: () => current.freeze(),
    thaw: () => current.thaw(),
    kill: () => current.kill(),
    stop: () => current.stop(),
    async restart() {
      await current.kill();
      current = await startProcess(options);
    },
  };
}
