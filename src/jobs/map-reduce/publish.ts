import { Script } from '../../redis/script.ts';
import { type JobRecord, Superseded } from '../state/job-record.ts';
import { recordScript, scanHash } from '../state/keys.ts';
import { Staging } from '../state/staging.ts';
import { manifestKey, resultStart } from './output-guard.ts';
import type { StagedResult } from './result-buffer.ts';

const PUBLISH = recordScript(new URL('publish.lua', import.meta.url));
const WRITE_RESULT = new Script(new URL('write-result.lua', import.meta.url));

/**
 * Replaces the results under a prefix with a job's staged ones, and gives their number. A key is in the
 * manifest for as long as it may exist, so a successor can start over after a crash at any point.
 */
export async function publish(job: JobRecord, prefix: string, chunks: string[], signal: AbortSignal) {
  const { store } = job;
  const manifest = manifestKey(store, prefix);
  // Where a script cannot span slots, the results are written beside it.
  const isCluster = !(await store.spansSlots());

  async function apply(changes: [key: string, value: string][]): Promise<void> {
    signal.throwIfAborted();
    const keys = [job.key, manifest, ...(isCluster ? [] : changes.map(([key]) => key))];
    if (!(await store.run(PUBLISH, keys, [job.term, job.id, ...changes.flat()]))) throw new Superseded();
  }

  async function write(results: [key: string, value: string][]): Promise<void> {
    await apply(results);
    if (!isCluster) return;
    await Promise.all([...new Map(results)].map(([key, value]) => store.run(WRITE_RESULT, [key], [value])));
  }

  async function remove(keys: string[]): Promise<void> {
    if (isCluster) {
      await apply([]);
      await store.use((redis) => Promise.all(keys.map((key) => redis.unlink(key))));
    }
    await apply(keys.map((key) => [key, '']));
  }

  const staging = new Staging(job);
  for (const chunk of chunks) {
    const results: StagedResult[] = JSON.parse(await staging.text(chunk));
    await write(results.map(([key, json]) => [prefix + key, `${resultStart(key)}${json}}`]));
  }
  for await (const page of scanHash(store, manifest)) {
    const outdated = page.filter(([, writer]) => writer !== job.id).map(([key]) => key);
    if (outdated.length > 0) await remove(outdated);
  }
  return store.use((redis) => redis.hlen(manifest));
}
