// The entry point of a process that runs one local model.
import { createRequire } from 'node:module';
import { availableParallelism, constants, setPriority } from 'node:os';
import { resolve } from 'node:path';
import { messageOf } from '../support/problem.ts';
import { PACKAGE, type Reply, type Setup } from './local-protocol.ts';

type Extract = (texts: string[], options: object) => Promise<{ tolist(): number[][] }>;
/** What is used of the package, whose own types come with its 475 MB. */
interface Transformers {
  env: { cacheDir: string; localModelPath: string };
  pipeline(task: string, model: string, options: object): Promise<Extract>;
}

const { model, pooling, directory }: Setup = JSON.parse(process.argv[2] as string);
const send = (reply: Reply) => process.send?.(reply);

process.on('disconnect', () => process.kill(process.pid, 'SIGKILL'));
// Ctrl-C reaches the whole process group, and the sidecar may still have documents to finish.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {});
// Leases must be renewed in time while the model takes all the CPU that it can get.
setPriority(constants.priority.PRIORITY_BELOW_NORMAL);

/** Nine digits tell any two 32-bit floats apart. */
const roundVector = (vector: number[]) => vector.map((number) => Number(number.toPrecision(9)));

try {
  const { env, pipeline }: Transformers = createRequire(import.meta.url)(PACKAGE);
  if (directory !== undefined) env.cacheDir = env.localModelPath = resolve(directory);
  const session_options = { intraOpNumThreads: Math.max(1, availableParallelism() - 1) };
  const extract = await pipeline('feature-extraction', model, { dtype: 'fp32', session_options });
  process.on('message', (texts: string[]) =>
    extract(texts, { pooling, normalize: true }).then(
      (output) => send({ vectors: output.tolist().map(roundVector) }),
      (error) => send({ error: messageOf(error) }),
    ),
  );
  send({ vectors: [] });
} catch (error) {
  send({ error: messageOf(error) });
}
