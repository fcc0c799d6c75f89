import type {
  MakeResults,
  ObtainResults,
  Result,
  ResultFailure,
  ResultValidator,
} from '../document/results.ts';
import type { ResultRun } from './result-run.ts';
import type { StoredResults } from './stored-results.ts';

/** No computation starts while this many inputs are in runs that have outlasted their batch. */
const MAX_DETACHED_INPUTS = 512;
const MAX_RETAINED_FAILURES = 10_000;
const PENDING: ResultFailure = { error: 'the result is still being computed', isDeferred: true };

/**
 * Obtains the results of one pipeline step for one writer. A batch waits for its results only while the step makes
 * progress. After that its unfinished inputs are deferred, so that a hung model blocks no other id. Their computation
 * continues, and a retry finds the results in the result index.
 */
export class StepResults {
  /** The incomplete runs that this step started, oldest first. */
  private readonly runs: ResultRun[] = [];
  /** The failures and outages of detached runs by key, for the retry. The result index stores neither. */
  private readonly failures = new Map<string, ResultFailure>();
  private readonly store: StoredResults;

  constructor(store: StoredResults) {
    this.store = store;
  }

  readonly obtain: ObtainResults = async (inputs, make, validator) => {
    const results = new Map<string, Result>();
    if (inputs.size === 0) return results;
    const hasCapacity = await this.waitForCapacity();
    const keys = [...inputs.keys()].filter((key) => !this.hasFinalFailure(key));
    const newKeys = new Set(keys.filter((key) => !this.store.getRun(key)));
    const newInputs = new Map([...inputs].filter(([key]) => newKeys.has(key)));
    if (newInputs.size > 0) this.startRun(newInputs, hasCapacity ? make : undefined, validator);
    const runsByKey = new Map(keys.map((key) => [key, this.store.getRun(key) as ResultRun]));
    await Promise.all([...new Set(runsByKey.values())].map((run) => run.waitForCompletion()));
    for (const key of inputs.keys()) results.set(key, this.takeResult(key, runsByKey.get(key), validator));
    return results;
  };

  private hasFinalFailure(key: string): boolean {
    return this.failures.has(key) && !this.failures.get(key)?.isDeferred;
  }

  /** A failure is returned once, so that the next attempt computes the input again. An outage stays until it ends. */
  private takeResult(key: string, run: ResultRun | undefined, validator?: ResultValidator): Result {
    const result = run?.results.get(key) ?? this.failures.get(key) ?? PENDING;
    if (typeof result === 'object' && result.isDeferred) return result;
    this.failures.delete(key);
    // The result may be from another sidecar, or from the run of a generation that expects another vector size.
    if (typeof result === 'string') return validator?.isValid(result) === false ? PENDING : result;
    if (run?.isDetached) run.results.delete(key);
    return result;
  }

  /** Returns false if the detached inputs are at their limit and their computation has stalled. */
  private async waitForCapacity(): Promise<boolean> {
    for (;;) {
      const detachedRuns = this.runs.filter(({ isDetached }) => isDetached);
      const inputCount = detachedRuns.reduce((sum, { missingCount }) => sum + missingCount, 0);
      if (inputCount < MAX_DETACHED_INPUTS) return true;
      if (!(await detachedRuns[0]?.waitForCompletion())) return false;
    }
  }

  private startRun<Input>(
    inputs: Map<string, Input>,
    make: MakeResults<Input> | undefined,
    validator: ResultValidator | undefined,
  ): void {
    const { runs } = this;
    // Inputs are computed in order, so a run makes progress whenever it or an earlier run gets a result.
    const makeWithProgress: MakeResults<Input> | undefined =
      make &&
      ((missing, deliver) =>
        make(missing, (index, result) => {
          for (const queuedRun of runs.slice(runs.indexOf(run))) queuedRun.progressAt &&= performance.now();
          deliver(index, result);
        }));
    const getProgressTime = () => {
      const progressTimes = runs.flatMap(({ progressAt }) => progressAt ?? []);
      return progressTimes.length > 0 ? Math.max(...progressTimes) : performance.now();
    };
    const run = this.store.startRun({ inputs, make: makeWithProgress, validator, getProgressTime });
    runs.push(run);
    const removeRun = () => {
      runs.splice(runs.indexOf(run), 1);
      if (run.isDetached) this.retainFailures(run);
    };
    run.completion.then(removeRun, removeRun);
  }

  private retainFailures({ results }: ResultRun): void {
    const { failures } = this;
    if (failures.size > MAX_RETAINED_FAILURES) failures.clear();
    for (const [key, result] of results) {
      if (typeof result === 'string') failures.delete(key);
      else failures.set(key, result);
    }
  }
}
