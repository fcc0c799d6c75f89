import type { Queue, QueueOptions } from 'bullmq';
import { Cluster, type Redis } from 'ioredis';
import { hangUp } from '../../redis/dial.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import { ITEM_ATTEMPTS } from '../attempt-item.ts';
import type { JobType } from '../state/job-record.ts';
import { jobsKey } from '../state/keys.ts';

export type BullMq = typeof import('bullmq');

/** What travels through the queues. The job's record and its WorkItems have the rest. */
export interface Message {
  job?: string;
  item?: number;
  schedule?: string;
}

const RECONNECT_MS = 500;
/** Longer than a BullMQ worker ever blocks. */
const SILENCE_MS = 20_000;
export const REMOVE_WHEN_DONE = { removeOnComplete: true, removeOnFail: true };

/** Goes where the store's link goes, which has followed any sentinel and knows a Cluster's nodes, but reconnects. */
function reconnectingCopy(client: Redis | Cluster, db: number): Redis | Cluster {
  const options = { socketTimeout: SILENCE_MS, maxRetriesPerRequest: null };
  if (!(client instanceof Cluster))
    return client.duplicate({ ...options, db, enableOfflineQueue: true, retryStrategy: () => RECONNECT_MS });
  const nodes = client.nodes().map(({ options: { host, port } }) => ({ host, port }));
  return client.duplicate(nodes, {
    clusterRetryStrategy: () => RECONNECT_MS,
    redisOptions: { ...client.options.redisOptions, ...options },
  });
}

/** The two BullMQ queues of one type of job. A worker only listens to the types that it can do. */
export class JobQueues {
  readonly masters: Queue<Message>;
  readonly items: Queue<Message>;
  readonly options: QueueOptions;
  readonly bullMq: BullMq;
  private readonly connection: Redis | Cluster;

  private constructor(bullMq: BullMq, connection: Redis | Cluster, prefix: string, type: JobType) {
    this.bullMq = bullMq;
    this.connection = connection;
    // The version check needs INFO, which a least-privileged user lacks.
    this.options = { connection, prefix, skipVersionCheck: true };
    const options = { ...this.options, streams: { events: { maxLen: 10 } } };
    this.masters = new bullMq.Queue(`${type}-masters`, options);
    this.items = new bullMq.Queue(`${type}-items`, options);
    // The state store reports the same outages, and a failed command rejects to its caller.
    for (const emitter of [connection, this.masters, this.items]) (emitter as Redis).on('error', () => {});
  }

  static async open(store: StateStore, type: JobType): Promise<JobQueues> {
    // Loaded here, so that a sidecar that never runs a job never pays for it.
    const bullMq = await import('bullmq');
    const connection = await store.use(async (client) => reconnectingCopy(client, store.endpoint.db));
    return new JobQueues(bullMq, connection, jobsKey(store, 'queue'), type);
  }

  /** Does nothing while the job's master is queued or at work. */
  async requestMaster(job: string): Promise<void> {
    await this.masters.add('lead', { job }, { ...REMOVE_WHEN_DONE, jobId: `job-${job}` });
  }

  async dispatch(job: string, items: number[]): Promise<void> {
    if (items.length === 0) return;
    const opts = {
      ...REMOVE_WHEN_DONE,
      // Any priority goes after none, which a failed item gets: see `JobWorker`.
      priority: 1,
      attempts: ITEM_ATTEMPTS,
      backoff: { type: 'exponential', delay: 250 },
    };
    await this.items.addBulk(
      items.map((item) => ({
        name: 'work',
        data: { job, item },
        opts: { ...opts, jobId: `job-${job}-${item}` },
      })),
    );
  }

  close(): void {
    for (const queue of [this.masters, this.items]) queue.close().catch(() => {});
    hangUp(this.connection);
  }

  [Symbol.dispose](): void {
    this.close();
  }
}
