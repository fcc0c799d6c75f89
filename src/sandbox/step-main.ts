// The entry point of a process that runs users' steps.

import { once } from 'node:events';
import { registerHooks } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { Worker } from 'node:worker_threads';
import type { StepModule } from '../document/step-module.ts';
import { resolveEntryPoint } from '../support/entry-point.ts';
import type { StepFunction } from './apply-step.ts';
import { CONCURRENCY, RESULTS_PER_REPLY, type Reply, type Request, type Setup } from './protocol.ts';

/** After this long a request starts no more documents, and other steps get their turn. */
const TURN_MS = 1000;
const REPLY_EVERY_MS = 20;

const setup: Setup = JSON.parse(process.argv[2] as string);
const send = (reply: Reply) => process.send?.(reply);

const watchdog = new Worker(resolveEntryPoint('watchdog', import.meta.url), {
  workerData: { memoryMb: setup.memoryMb, sidecarPid: process.ppid },
});
const watchdogStarted = once(watchdog, 'message');
process.on('disconnect', () => process.exit());
// Ctrl-C reaches the whole process group, and the sidecar may still have documents to finish.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
// A stray error belongs to no document; ending the process would blame whichever one is running.
process.on('uncaughtException', (error) => console.error('Uncaught in a pipeline module:', error));

// The sidecar resolves the packages of a restricted process, because a search here would need read access to every
// node_modules directory and symbolic link on the way to them. The hook applies only to later, dynamic imports.
const packageUrls = new Map<string, string>(Object.entries(JSON.parse(process.argv[3] as string)));
if (packageUrls.size > 0)
  registerHooks({
    resolve: (specifier, context, nextResolve) =>
      nextResolve(packageUrls.get(specifier) ?? specifier, context),
  });
const { applyStep, explain } = await import('./apply-step.ts');

/** Loads JSONata, and then drops the permissions that only the start of this process needs. */
async function loadJsonata(): Promise<(request: Request) => StepFunction> {
  const [{ compileJsonata }] = await Promise.all([import('./jsonata.ts'), watchdogStarted]);
  process.permission.drop('worker');
  process.permission.drop('fs.read');
  return (request) => compileJsonata(request.jsonata as string);
}

async function load(): Promise<(request: Request) => StepFunction> {
  if (setup.moduleUrl === undefined) return loadJsonata();
  const { default: step }: { default?: StepModule } = await import(setup.moduleUrl);
  if (typeof step !== 'function') throw new Error('its default export must be a function of the document');
  return () => step;
}

async function serve({ inputs }: Request, step: StepFunction): Promise<void> {
  const started = performance.now();
  const queue = inputs.entries();
  const results: Reply['results'] = [];
  let repliedAt = started;

  async function work(): Promise<void> {
    for (const [index, input] of queue) {
      results.push([index, await applyStep(step, input, setup)]);
      const now = performance.now();
      if (results.length >= RESULTS_PER_REPLY || now - repliedAt > REPLY_EVERY_MS) {
        send({ results: results.splice(0), done: false });
        repliedAt = now;
      }
      if (now - started > TURN_MS) return;
    }
  }

  // The event loop turns only while every document in hand waits, so work for the CPU is never interleaved.
  const workers = [work()];
  while (workers.length < Math.min(CONCURRENCY, inputs.length)) {
    await nextTurn();
    if (performance.now() - started > TURN_MS) break;
    workers.push(work());
  }
  await Promise.all(workers);
  send({ results, done: true });
}

try {
  const stepFor = await load();
  process.on('message', (request: Request) => serve(request, stepFor(request)));
  send({ results: [], done: true });
} catch (error) {
  send({ results: [], done: true, loadError: explain(error) });
}
