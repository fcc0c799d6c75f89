import { readFileSync, statSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import PQueue from 'p-queue';
import type { CodeInput, CodeResult, CodeStep, RunCode, UserCodeRunner } from '../document/user-code.ts';
import { digestOf } from '../support/digest.ts';
import { messageOf, ProblemError } from '../support/problem.ts';
import { Refusal } from '../support/refusal.ts';
import { modulePath } from './module-path.ts';
import { ProcessPool } from './process-pool.ts';
import { CONCURRENCY, DEFAULT_LIMITS, type Limits, RESULTS_PER_REPLY } from './protocol.ts';

const MAX_REQUEST_DOCUMENTS = 1000;
const MAX_REQUEST_CHARACTERS = 2 ** 21;

export interface UserCodeOptions {
  modulesDirectory?: string | undefined;
  limits?: Partial<Limits>;
}

/** Runs `jsonata` and `module` steps outside the sidecar's process. One serves all of a sidecar's rivers. */
export class UserCode implements UserCodeRunner {
  readonly #directory: string | undefined;
  readonly #pool: ProcessPool;

  constructor({ modulesDirectory, limits }: UserCodeOptions = {}) {
    this.#directory = modulesDirectory;
    this.#pool = new ProcessPool({ ...DEFAULT_LIMITS, ...limits });
  }

  /** Rejects with a Refusal unless the module is there, loads, and exports a step. */
  async checkModule(name: string): Promise<void> {
    const url = this.#moduleUrl(name);
    await this.#pool
      .use(url, async () => {})
      .catch((error) => {
        throw new Refusal(
          400,
          'invalid_module',
          `The module "${name}" cannot be loaded: ${messageOf(error)}`,
        );
      });
  }

  runnerFor(step: CodeStep): RunCode {
    // One turn at a time, so that a slow step holds one process however many batches wait for it.
    const turns = new PQueue({ concurrency: 1 });
    return async (inputs) => {
      const results: CodeResult[] = new Array(inputs.length);
      let waiting = inputs.map((input, index) => ({ input, index }));
      let suspects = 0;
      while (waiting.length > 0) {
        const batch = nextBatch(waiting, suspects > 0 ? 1 : MAX_REQUEST_DOCUMENTS);
        const { answers, death } = await turns.add(() =>
          this.#takeTurn(
            step,
            batch.map(({ input }) => input),
          ),
        );
        // A death among several documents blames none: those that may have caused it run again, each alone.
        if (death !== undefined && batch.length === 1 && answers.length === 0)
          answers.push([0, { error: death }]);
        suspects = death === undefined ? suspects - 1 : RESULTS_PER_REPLY + CONCURRENCY;
        for (const [at, result] of answers) results[(batch[at] as Waiting).index] = result;
        waiting = waiting.filter(({ index }) => results[index] === undefined);
      }
      return results;
    };
  }

  digestOf(module: string): string {
    try {
      return digestOf(readFileSync(modulePath(this.#directory, module)));
    } catch (error) {
      throw unloadable(module, error);
    }
  }

  close(): Promise<void> {
    return this.#pool.close();
  }

  async #takeTurn(step: CodeStep, inputs: CodeInput[]) {
    try {
      const jsonata = 'jsonata' in step ? step.jsonata : undefined;
      return await this.#pool.use(
        'module' in step ? this.#moduleUrl(step.module) : undefined,
        async (process) => ({
          answers: await process.run({ inputs, jsonata }),
          death: process.death,
        }),
      );
    } catch (error) {
      if (!('module' in step))
        throw new ProblemError(
          `A jsonata step cannot run: ${messageOf(error)}`,
          'Let the sidecar start child processes.',
        );
      throw unloadable(step.module, error);
    }
  }

  /** With the time of the last edit, so that an edited file gets a new process. */
  #moduleUrl(name: string): string {
    const path = modulePath(this.#directory, name);
    return `${pathToFileURL(path)}?edited=${statSync(path).mtimeMs}`;
  }
}

const unloadable = (module: string, error: unknown) =>
  new ProblemError(
    error instanceof Refusal ? error.message : `The module "${module}" cannot be loaded: ${messageOf(error)}`,
    `Start every sidecar with --modules DIR, and put a working ${module} module there.`,
  );

type Waiting = { input: CodeInput; index: number };

function nextBatch(waiting: Waiting[], most: number): Waiting[] {
  let characters = 0;
  const end = waiting.findIndex(({ input }, at) => {
    characters += input.json.length;
    return at === most || (at > 0 && characters > MAX_REQUEST_CHARACTERS);
  });
  return end < 0 ? waiting : waiting.slice(0, end);
}
