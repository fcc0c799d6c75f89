import { hostname } from 'node:os';
import type { Command } from 'commander';
import type { Logger } from 'pino';
import { z } from 'zod';
import { type ServeOptions, type Settings, settingsOf } from '../settings.ts';
import { secretReader } from '../support/secrets.ts';
import { wholeNumber } from '../support/settings.ts';
import { checked } from '../support/validation.ts';
import { collectGarbageEarly } from './heap.ts';
import { setting } from './options.ts';
import { closeOnSignal, withServeOptions } from './serve-command.ts';

/** Accepted, so that a worker can be started with a sidecar's flags. */
const UNUSED_FLAGS = ['port', 'host', 'token', 'token-file', 'tls-cert', 'tls-key', 'rate-limit'];

// Each kind loads its code only when it starts, which keeps the other commands quick and a plain worker small.

async function startMapReducer(settings: Settings, log: Logger, concurrency: number) {
  const { JobSystem } = await import('../jobs/job-system.ts');
  const { StateStore } = await import('../state-store/state-store.ts');
  const { redis, namespace, nodeId, modules, secrets } = settings;
  const store = new StateStore(redis, namespace, log);
  const jobs = new JobSystem({
    store,
    gridContext: { reveal: secretReader(secrets), defaultRedis: redis, namespace },
    modulesDirectory: modules,
    nodeId,
    log,
    work: true,
    concurrency,
  });
  return { close: () => jobs.close().finally(() => store.close()) };
}

async function startVerifierToo(settings: Settings, log: Logger, jobConcurrency: number) {
  const { Sidecar } = await import('../sidecar.ts');
  return new Sidecar({ ...settings, worker: true }, log, { runsRivers: false, jobConcurrency });
}

async function work(options: ServeOptions & { concurrency: string }, command: Command): Promise<void> {
  const settings = settingsOf({ nodeId: `${hostname()}-${process.pid}`, ...options, host: undefined });
  const verifies =
    command.getOptionValueSource('elasticsearch') !== 'default' || options.elasticsearchCloudId;
  if (!settings.modules && !verifies) {
    throw new Error(
      'A worker needs --modules DIR for map-reduce jobs, or --elasticsearch URL for verify jobs',
    );
  }
  const limits = checked(z.object({ '--concurrency': wholeNumber(1, 64) }), {
    '--concurrency': options.concurrency,
  });
  collectGarbageEarly();
  const log = (await import('../log.ts')).createLog(options.logLevel);
  const worker = await (verifies ? startVerifierToo : startMapReducer)(
    settings,
    log,
    limits['--concurrency'],
  );
  closeOnSignal(() => worker.close());
  log.info({ nodeId: settings.nodeId, namespace: settings.namespace }, 'waiting for jobs');
}

export function addWorkerCommand(program: Command): void {
  const command = withServeOptions(program.command('worker').description('work on jobs, and nothing else'))
    .addOption(setting('--concurrency <count>', 'items at once, each in a thread of its own').default('1'))
    .action(work);
  for (const option of command.options) {
    if (UNUSED_FLAGS.includes(option.name())) option.hideHelp();
    if (option.name() === 'node-id') option.description = 'its name in status (default: HOSTNAME-PID)';
  }
}
