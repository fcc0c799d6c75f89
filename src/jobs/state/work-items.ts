import type { ItemStatus } from '../../replies/jobs.ts';
import { type JobRecord, PHASES, type Phase, type Statistic, Superseded, stagingLost } from './job-record.ts';
import { recordScript, scanHash } from './keys.ts';
import { Staging } from './staging.ts';

export type { ItemStatus };

const ADD_ITEM = recordScript(new URL('add-item.lua', import.meta.url));
const NOTE_ITEM = recordScript(new URL('note-item.lua', import.meta.url));
const COMMIT = recordScript(new URL('commit.lua', import.meta.url));

/** All that a worker is told: some keys or ids, or the number of a partition. */
export interface Descriptor {
  phase: Phase;
  members: string[];
}

/** What one attempt at an item made. */
export interface ItemResult<Output = unknown> {
  output: Output;
  statistics: Partial<Record<Statistic, number>>;
  /** Staged batches of counter amounts. */
  amounts: string[];
}

/** The stored state of a job's items. It, not the queue, decides what is still to do and what counts. */
export class WorkItems {
  private readonly keys: [record: string, pending: string, statuses: string];
  private readonly job: JobRecord;

  constructor(job: JobRecord) {
    this.job = job;
    this.keys = [job.key, job.part('pending'), job.part('items')];
  }

  /** `item` is 0 if earlier items hold all of these members. `total` counts the phase's members. */
  async add(phase: Phase, members: string[]): Promise<{ item: number; total: number }> {
    const { job } = this;
    const [record, ...rest] = this.keys;
    const keys = [record, job.part(`seen:${phase}`), ...rest];
    const reply = await job.store.run<[number, number] | null>(ADD_ITEM, keys, [job.term, phase, ...members]);
    if (!reply) throw new Superseded();
    if (reply[0] < 0) throw stagingLost();
    return { item: reply[0], total: reply[1] };
  }

  async closeSplit(phase: Phase): Promise<void> {
    await this.job.updateOrStop('open', { [`${phase}:split`]: 'done' });
    await this.job.store.use((redis) => redis.unlink(this.job.part(`seen:${phase}`)));
  }

  async pending(): Promise<number[]> {
    const items = await this.job.store.use((redis) => redis.hkeys(this.keys[1]));
    return items.map(Number).sort((a, b) => a - b);
  }

  /** Undefined if the item is done or its job is over. */
  async note(item: number, state: ItemStatus['state'], worker: string, error = '') {
    const args = [item, state, worker, error];
    const descriptor = await this.job.store.run<string | null>(NOTE_ITEM, this.keys, args);
    return descriptor ? (JSON.parse(descriptor) as Descriptor) : undefined;
  }

  async commit(item: number, phase: Phase, worker: string, result: ItemResult): Promise<void> {
    const { job } = this;
    const staging = new Staging(job);
    await job.store.run(
      COMMIT,
      [...this.keys, job.part(`outputs:${phase}`), job.part('uncounted')],
      [
        item,
        worker,
        JSON.stringify(result.output),
        JSON.stringify(result.statistics),
        ...result.amounts.map((chunk) => staging.keyOf(chunk)),
      ],
    );
    job.store.bus.tell(job.key);
    if (result.amounts.length > 0) await this.count(worker);
  }

  /** Adds committed amounts to the job's counters, also those that a dead worker left behind. */
  count(worker: string): Promise<void> {
    return this.job.counters(worker).addStaged(this.job.part('uncounted'));
  }

  /** The outputs of a finished phase, in the order of its items. */
  async outputs<Output>(phase: Phase): Promise<Output[]> {
    return (await inOrder(this.eachOutput<Output>(phase))).map(([, output]) => output);
  }

  /** The same in any order, without holding them all. */
  async *eachOutput<Output>(phase: Phase): AsyncGenerator<[item: number, Output]> {
    let count = 0;
    for await (const output of this.eachItem<Output>(this.job.part(`outputs:${phase}`))) {
      count++;
      yield output;
    }
    if (count !== Number((await this.job.read())?.[`${phase}:items`] ?? 0)) throw stagingLost();
  }

  async statuses(): Promise<ItemStatus[]> {
    const statuses = await inOrder(this.eachItem<Omit<ItemStatus, 'item'>>(this.keys[2]));
    return statuses.map(([item, status]) => ({ item, ...status }));
  }

  /** The statuses stay, with the record. */
  async removeWorkingKeys(): Promise<void> {
    const names = [
      'pending',
      'uncounted',
      ...PHASES.flatMap((phase) => [`seen:${phase}`, `outputs:${phase}`]),
    ];
    await this.job.store.use((redis) => redis.unlink(names.map((name) => this.job.part(name))));
  }

  /** Each once, though a scan may repeat a field. */
  private async *eachItem<T>(key: string): AsyncGenerator<[item: number, T]> {
    const seen = new Set<string>();
    for await (const page of scanHash(this.job.store, key)) {
      for (const [item, json] of page) {
        if (!seen.has(item)) yield [Number(item), JSON.parse(json)];
        seen.add(item);
      }
    }
  }
}

async function inOrder<T>(items: AsyncIterable<[item: number, T]>): Promise<[item: number, T][]> {
  const all: [number, T][] = [];
  for await (const item of items) all.push(item);
  return all.sort(([a], [b]) => a - b);
}
