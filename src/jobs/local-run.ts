import { hostname } from 'node:os';
import { basename, dirname } from 'node:path';
import { pino } from 'pino';
import type { GridContext } from '../grid-listener/grid.ts';
import { parseRedisUrl, REDIS_URL_FORM, type RedisEndpoint } from '../redis/endpoint.ts';
import { modulePath } from '../sandbox/module-path.ts';
import { DEFAULTS } from '../settings/defaults.ts';
import { StateStore } from '../state-store/state-store.ts';
import { Refusal } from '../support/refusal.ts';
import { secretReader } from '../support/secrets.ts';
import { pollUntil } from '../support/waiting.ts';
import { attemptItem, ITEM_ATTEMPTS } from './attempt-item.ts';
import { finishIfOver, heartbeatKey } from './finish-if-over.ts';
import { type JobStatus, statusOf } from './job-status.ts';
import { leadJob } from './lead-job.ts';
import { MapReduceJob } from './map-reduce/map-reduce-job.ts';
import { checkOutput } from './map-reduce/output-guard.ts';
import { type JobRequest, parseRequest } from './map-reduce/request.ts';
import { JobList, newJobId } from './state/job-list.ts';
import { JobRecord } from './state/job-record.ts';
import { JOBS_TAG } from './state/keys.ts';

const HEARTBEAT_MS = 1000;
const HEARTBEAT_TTL_MS = 5000;

export interface LocalRunOptions {
  /** Holds the staging and the results, and is the default input. */
  redis: string | RedisEndpoint;
  /** Runs on the workers of the same namespace replace this run's results, and the other way round. */
  namespace?: string | undefined;
  /** Without it, the job's `module` is a path. */
  modules?: string | undefined;
  secrets?: string | undefined;
  /** Cancels the job. */
  signal?: AbortSignal | undefined;
}

async function connect({ redis, namespace = DEFAULTS.namespace }: LocalRunOptions): Promise<StateStore> {
  const endpoint = typeof redis === 'string' ? parseRedisUrl(redis) : redis;
  if (!endpoint) throw new Refusal(400, 'invalid_job', `The Redis URL ${REDIS_URL_FORM}`);
  const store = new StateStore(endpoint, namespace, pino({ enabled: false }));
  const connecting = store.problem;
  await pollUntil(async () => store.problem !== connecting, new AbortController().signal);
  return store;
}

/** Leads the job and does each item as soon as it is split off. */
async function runAlone(
  job: JobRecord,
  kind: MapReduceJob,
  cancelled: AbortSignal | undefined,
): Promise<void> {
  const nodeId = `${hostname()}-${process.pid}`;
  const working = new AbortController();
  const { signal } = working;

  async function dispatch(items: number[]): Promise<void> {
    for (const item of items) {
      for (let attempt = 1; attempt <= ITEM_ATTEMPTS; attempt++) {
        const isLast = attempt === ITEM_ATTEMPTS;
        if ((await attemptItem(job, { kind, nodeId, item, isLast, signal })) !== 'failed') break;
      }
    }
  }

  async function stopIfCancelled(): Promise<void> {
    if (cancelled?.aborted) await job.decide('cancelled');
    if ((await job.read())?.verdict === 'cancelled') working.abort();
  }

  const check = () => void stopIfCancelled().catch(() => {});
  job.store.bus.on(JOBS_TAG, check, signal);
  cancelled?.addEventListener('abort', check, { signal });
  job.store.once('down', () => working.abort());
  try {
    await stopIfCancelled();
    await leadJob(job, { kind, nodeId, dispatch, signal });
    if (signal.aborted && (await job.read())?.verdict === 'cancelled')
      await new JobList(job.store).finish(job);
  } finally {
    working.abort();
    kind.keepOnly(new Set());
  }
}

/** Runs a map-reduce job in this process, with no sidecar or worker. Gives its final status, whatever its state. */
export async function runJobLocally(body: JobRequest, options: LocalRunOptions): Promise<JobStatus> {
  const given = parseRequest(body).module;
  const [modules, module] = options.modules ? [options.modules, given] : [dirname(given), basename(given)];
  modulePath(modules, module);
  const request = parseRequest({ ...body, module });
  await using cleanup = new AsyncDisposableStack();
  const store = cleanup.adopt(await connect(options), (connected) => connected.close());
  const { endpoint: defaultRedis, namespace } = store;
  const gridContext: GridContext = { reveal: secretReader(options.secrets), defaultRedis, namespace };
  const kind = new MapReduceJob(gridContext, modules);
  const job = new JobRecord(store, newJobId());
  const heartbeat = () => store.use((redis) => redis.set(heartbeatKey(job), '', 'PX', HEARTBEAT_TTL_MS));
  cleanup.defer(async () => {
    await store.use((redis) => redis.unlink(heartbeatKey(job))).catch(() => {});
  });
  cleanup.use(setInterval(() => heartbeat().catch(() => {}), HEARTBEAT_MS));
  const list = new JobList(store);
  // With no worker about, nobody else would clear up after a local run that died.
  for (const other of await list.unfinished()) {
    if ((await finishIfOver(list, other))?.local) await runAlone(other, kind, undefined);
  }
  await checkOutput(request, store, gridContext);
  await heartbeat();
  const { summary, output } = request;
  await list.create({
    id: job.id,
    type: 'mapreduce',
    request: { ...body, module },
    summary,
    outputPrefix: output.prefix,
    local: true,
  });
  await runAlone(job, kind, options.signal);
  const status = await statusOf(job);
  if (!status?.finishedAt) throw new Error('The job was cut off from its state in Redis. Run it again.');
  return status;
}
