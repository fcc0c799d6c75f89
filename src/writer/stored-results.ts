import type { MakeResults, ObtainResults, Result, ResultValidator } from '../document/results.ts';
import type { ResultIndex } from '../search-index/result-index.ts';
import { problemOf } from '../support/problem.ts';
import { shareRuns } from '../support/waiting.ts';
import { ResultRun } from './result-run.ts';

type ResultStore = Pick<ResultIndex, 'get' | 'create' | 'remove' | 'markUnused'>;

export interface RunRequest<Input> {
  inputs: Map<string, Input>;
  /** Undefined to compute nothing. */
  make: MakeResults<Input> | undefined;
  validator: ResultValidator | undefined;
  /** Returns the initial `progressAt` of the computation. */
  getProgressTime(): number;
}

/** One river's results on this sidecar, for all its targets and generations, so that none is made twice here. */
export class StoredResults {
  private readonly runsByKey = new Map<string, ResultRun>();
  /** Made, and not yet in the index. Nothing more is made while that takes no writes, which bounds these. */
  private readonly unstored = new Map<string, string>();
  private readonly index: ResultStore;

  constructor(index: ResultStore) {
    this.index = index;
  }

  /** It makes and writes nothing. */
  readonly lookUp: ObtainResults = async (inputs) => (await this.index.get([...inputs.keys()])).results;

  /** Returns the incomplete run that has `key`, if there is one. */
  getRun(key: string): ResultRun | undefined {
    return this.runsByKey.get(key);
  }

  /** No key of `request.inputs` may have a run. An input that an outage prevents has that outage as its result. */
  startRun<Input>(request: RunRequest<Input>): ResultRun {
    const keys = [...request.inputs.keys()];
    const startedRun = new ResultRun((run) =>
      this.findOrMake(run, request).finally(() => {
        for (const key of keys) this.runsByKey.delete(key);
      }),
    );
    for (const key of keys) this.runsByKey.set(key, startedRun);
    return startedRun;
  }

  /** Once all that was paid for is stored, or cannot be. */
  async settled(): Promise<void> {
    await Promise.allSettled(this.runsByKey.values().map(({ completion }) => completion));
  }

  private async findOrMake<Input>(run: ResultRun, request: RunRequest<Input>): Promise<void> {
    const { inputs, make, validator } = request;
    const { results } = run;
    await this.store([...this.unstored]);
    const { results: found, unused } = await this.index.get([...inputs.keys()]);
    await this.index.markUnused(unused, null);
    const missing = new Map(inputs);
    const acceptValidResults = () => {
      for (const [key, result] of found) {
        if (!missing.has(key) || validator?.isValid(result) === false) continue;
        results.set(key, result);
        missing.delete(key);
      }
    };
    acceptValidResults();
    if (missing.size === 0 || !make) return;

    const made: [string, string][] = [];
    const storeMade = shareRuns(async () => {
      const entries = made.splice(0);
      // An invalid result is removed only when its replacement exists.
      await this.index.remove(entries.map(([key]) => key).filter((key) => found.has(key)));
      const existing = await this.store(entries);
      for (const [key, result] of entries) results.set(key, existing.get(key) ?? result);
    });
    const stores = new Set<Promise<void>>();
    run.startComputation(missing.size, request.getProgressTime());
    try {
      await validator?.prepare();
      acceptValidResults();
      const keys = [...missing.keys()];
      const deliver = (index: number, result: Result) => {
        const key = keys[index] as string;
        missing.delete(key);
        if (typeof result !== 'string') return void results.set(key, result);
        made.push([key, result]);
        // At once, since this sidecar may stop before the others come.
        const stored = storeMade();
        if (!stores.has(stored)) stored.catch(() => {});
        stores.add(stored);
      };
      if (keys.length > 0) await make([...missing.values()], deliver);
    } catch (error) {
      const outage = problemOf(error, 'A pipeline step cannot run', 'The river keeps trying.');
      for (const key of missing.keys()) results.set(key, { error: outage.cause, isDeferred: true, outage });
    }
    run.progressAt = undefined;
    await Promise.all(stores);
  }

  /** Gives the results that another sidecar stored first. Those count, since a model may answer differently each time. */
  private async store(made: [key: string, result: string][]): Promise<Map<string, string>> {
    const taken = await this.index.create(made).catch((error) => {
      for (const [key, result] of made) this.unstored.set(key, result);
      throw error;
    });
    for (const [key] of made) this.unstored.delete(key);
    return (await this.index.get(taken)).results;
  }
}
