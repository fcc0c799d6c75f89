import type { GridContext } from '../../grid-listener/grid.ts';
import { modulePath } from '../../sandbox/module-path.ts';
import { chunks } from '../../support/batches.ts';
import type { JobKind } from '../job-kind.ts';
import type { Master } from '../master.ts';
import { JobRecord, type RecordFields, Superseded } from '../state/job-record.ts';
import { Staging } from '../state/staging.ts';
import type { Descriptor, ItemResult } from '../state/work-items.ts';
import { checkOutput } from './output-guard.ts';
import { publish } from './publish.ts';
import { openInput, parseRequest } from './request.ts';
import type { TaskOutput } from './task-host.ts';
import { TaskRunner } from './task-runner.ts';

/** Jobs take turns on a worker, and starting a thread for every item would cost more than most items. */
const MAX_IDLE_RUNNERS = 3;

async function resultChunks({ items }: Master): Promise<string[]> {
  const outputs = [
    ...(await items.outputs<TaskOutput>('map')),
    ...(await items.outputs<TaskOutput>('reduce')),
  ];
  return outputs.flatMap(({ results }) => results);
}

export class MapReduceJob implements JobKind {
  private idle: TaskRunner[] = [];
  private readonly gridContext: GridContext;
  private readonly modulesDirectory: string | undefined;

  constructor(gridContext: GridContext, modulesDirectory: string | undefined) {
    this.gridContext = gridContext;
    this.modulesDirectory = modulesDirectory;
  }

  async plan(master: Master): Promise<void> {
    const { job, signal } = master;
    const request = parseRequest(master.request);
    const shuffles = await this.withRunner(
      job,
      async (runner, fields) => fields.shuffles ?? String(await runner.reduces(signal)),
    );
    await job.updateOrStop('open', { shuffles });
    const grid = openInput(request, this.gridContext);
    try {
      await master.runPhase('map', () => grid.scan(), request.batchSize);
    } finally {
      await grid.close();
    }
    const partitions = Array.from({ length: request.partitions }, (_, at) => String(at));
    if (shuffles === 'true') await master.runPhase('reduce', () => [partitions], 1);

    // Whatever could stop the publishing halfway must fail the job now, while the earlier results are whole.
    await checkOutput(request, job.store, this.gridContext);
    for (const some of chunks(await resultChunks(master), 1000)) await new Staging(job).assertPresent(some);
  }

  async deliver(master: Master): Promise<object> {
    const { job, signal } = master;
    this.keepOnly(new Set(this.idle.map((runner) => runner.job.id).filter((id) => id !== job.id)));
    await job.updateOrStop('unfinished', { phase: 'publish' });
    const { prefix } = parseRequest(master.request).output;
    return { results: await publish(job, prefix, await resultChunks(master), signal) };
  }

  work(job: JobRecord, { phase, members }: Descriptor, signal: AbortSignal): Promise<ItemResult> {
    return this.withRunner(job, (runner, { shuffles }) =>
      phase === 'map'
        ? runner.map(members, shuffles === 'true', signal)
        : runner.reduce(Number(members[0]), signal),
    );
  }

  keepOnly(jobIds: Set<string>): void {
    for (const runner of this.idle) if (!jobIds.has(runner.job.id)) runner.close();
    this.idle = this.idle.filter(({ job }) => jobIds.has(job.id));
  }

  private async withRunner<T>(job: JobRecord, use: (runner: TaskRunner, fields: RecordFields) => Promise<T>) {
    const fields = await job.read();
    if (!fields?.request) throw new Superseded();
    const at = this.idle.findIndex((runner) => runner.job.id === job.id);
    const runner = (at >= 0 && this.idle.splice(at, 1)[0]) || this.build(job, fields.request);
    try {
      const result = await use(runner, fields);
      if (this.idle.push(runner) > MAX_IDLE_RUNNERS) this.idle.shift()?.close();
      return result;
    } catch (error) {
      runner.close();
      throw error;
    }
  }

  private build({ store, id }: JobRecord, requestJson: string): TaskRunner {
    const request = parseRequest(JSON.parse(requestJson));
    const path = modulePath(this.modulesDirectory, request.module);
    return new TaskRunner(new JobRecord(store, id), request, path, openInput(request, this.gridContext));
  }
}
