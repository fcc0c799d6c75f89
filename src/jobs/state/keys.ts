import { Script } from '../../redis/script.ts';
import type { StateStore } from '../../state-store/state-store.ts';

/** One tag for all jobs, so that a script may use any of their keys together on a Cluster. */
export const JOBS_TAG = 'jobs';

export function jobsKey(store: StateStore, name: string): string {
  return store.key(JOBS_TAG, name);
}

/** A script whose first key is a job's record. */
export function recordScript(file: URL): Script {
  return new Script(file, new URL('record.lua', import.meta.url));
}

/** A hash in pages, so that Redis is never held up by a large one. A field may come twice. */
export async function* scanHash(store: StateStore, key: string): AsyncGenerator<[string, string][]> {
  for (let cursor = ''; cursor !== '0';) {
    const [next, flat] = await store.use((redis) => redis.hscan(key, cursor || '0', 'COUNT', 1000));
    yield flat.flatMap((name, at) => (at % 2 === 0 ? [[name, flat[at + 1]] as [string, string]] : []));
    cursor = next;
  }
}
