import { setMaxListeners } from 'node:events';
import { type ReplicaWait, usesSegmentReplication } from '../../search-index/segment-replication.ts';
import type { StateStore } from '../../state-store/state-store.ts';
import { messageOf } from '../../support/problem.ts';
import { Refusal } from '../../support/refusal.ts';
import { backoffMs, pause, ScopedAbortController, unlessAborted } from '../../support/waiting.ts';
import { notFlushed } from './flush-rounds.ts';
import type { Generation } from './generation.ts';
import { IdFlush } from './id-flush.ts';
import type { ParentRiver } from './parent-river.ts';

type FlushedRiver = Pick<ParentRiver, 'name' | 'record'> & { running: [Generation, ...Generation[]] };

export interface FlushRequest {
  /** Wait for these alone. */
  ids?: string[];
  store: StateStore;
  /** The river as stored now. Each attempt asks again, since it may be revised or swapped meanwhile. */
  findRiver(): Promise<FlushedRiver>;
  /** Says what holds the river up, when the time has run out. */
  explainDelay(lastError: unknown): Promise<string>;
  timeoutMs: number;
  /** Aborts if the caller goes away. */
  abandoned: AbortSignal;
}

/** Gives how many failures a generation's indices do not show. */
type FlushGeneration = (generation: Generation) => Promise<number>;

function checkCovered({ source }: Generation, ids: string[]): void {
  const at = ids
    .map((id) => source.resolve(id))
    .findIndex(({ key, related }) => key === undefined && related.length === 0);
  if (at < 0) return;
  throw new Refusal(
    400,
    'invalid_request',
    `ids[${at}] is ${JSON.stringify(ids[at])}: the river does not cover it. Name the whole key, as in the grid.`,
  );
}

async function flushSearched(
  river: FlushedRiver,
  replicaWait: ReplicaWait,
  flushGeneration: FlushGeneration,
) {
  const { name, record } = river;
  if (record.paused) throw notFlushed(`The river is paused. Resume it with POST /_river/${name}/_resume.`);
  const [live, rebuild] = river.running;
  const next = record.rebuild?.swapping ? rebuild : undefined;
  const failures = await Promise.all([flushGeneration(live), next ? flushGeneration(next) : 0]);
  // The river writes through aliases of its own, and users search through another.
  await Promise.all(
    live.targets.map(async ({ index, name }) => {
      const { settings } = await index.checkSearched(
        next?.targets.find((target) => target.name === name)?.index,
      );
      if (usesSegmentReplication(settings)) await index.replication.waitForReplicas(replicaWait);
    }),
  );
  return { failures: Math.max(...failures) };
}

/** `_flush`: tries until search shows every earlier change, bar the failures that it counts, or the time is up. */
export async function flush({ ids, store, findRiver, explainDelay, timeoutMs, abandoned }: FlushRequest) {
  using abortController = new ScopedAbortController();
  const abort = () => abortController.abort();
  using _timer = setTimeout(abort, timeoutMs);
  const signal = AbortSignal.any([abortController.signal, abandoned]);
  setMaxListeners(0, signal);
  using disposables = new DisposableStack();
  store.on('idle', abort);
  disposables.defer(() => store.off('idle', abort));
  const call = new IdFlush(store, signal);
  let lastError: unknown;
  const replicaWait: ReplicaWait = {
    signal,
    onLag(description) {
      lastError = description;
    },
  };
  const attempt = async () => {
    const river = await findRiver();
    if (!ids) return flushSearched(river, replicaWait, ({ flusher }) => flusher.flush(signal));
    checkCovered(river.running[0], ids);
    return flushSearched(river, replicaWait, (generation) => call.run(river.name, generation, ids));
  };
  for (let attempts = 0; !signal.aborted; attempts++) {
    try {
      return await unlessAborted(attempt(), signal);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (!signal.aborted) lastError = error;
      await pause(backoffMs(attempts, 500), signal);
    }
  }
  if (store.olderSidecars) throw store.olderSidecars.toRefusal();
  const cause = await explainDelay(lastError).catch(messageOf);
  throw notFlushed(`Not every change was searchable within ${timeoutMs / 1000} s: ${cause}`);
}
