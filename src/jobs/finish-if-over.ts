import type { JobList } from './state/job-list.ts';
import type { JobRecord, RecordFields } from './state/job-record.ts';

/** A local run keeps this key alive. */
export const heartbeatKey = (job: JobRecord) => job.part('pulse');

/**
 * Finishes a job that needs no master for that: one that has failed or been cancelled, a local run whose process
 * died, or one whose record was lost. Gives the record of a job that needs a master from the queue.
 */
export async function finishIfOver(list: JobList, job: JobRecord): Promise<RecordFields | undefined> {
  const fields = await job.read();
  // A record of another version is left to the sidecars that can read it.
  if (!fields && (await job.store.use((redis) => redis.exists(job.key)))) return undefined;
  if (fields?.local) {
    if (await job.store.use((redis) => redis.exists(heartbeatKey(job)))) return undefined;
    if (await job.decide('failed', { error: 'The process that ran it with --local died.' }))
      fields.verdict = 'failed';
  }
  if (fields && fields.verdict !== 'failed' && fields.verdict !== 'cancelled') return fields;
  await list.finish(job);
  return undefined;
}
