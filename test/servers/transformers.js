import { execFile } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cached } from './cache.js';

const VERSION = '4.4.0';
const DOWNLOAD = `const { env, pipeline } = require('@huggingface/transformers');
env.cacheDir = 'models';
pipeline('feature-extraction', 'Xenova/all-MiniLM-L6-v2', { dtype: 'fp32' });`;

/** The optional package is too large for every `npm ci`, so it is in the cache, with the example's model. */
export const installTransformers = () =>
  cached(`transformers-${VERSION}`, async (cwd) => {
    const run = (...command) => promisify(execFile)(...command, { cwd });
    writeFileSync(join(cwd, 'package.json'), '{}');
    // Its only install script fetches libraries for graphics cards.
    await run('npm', [
      'install',
      `@huggingface/transformers@${VERSION}`,
      '--ignore-scripts',
      '--no-audit',
      '--no-fund',
    ]);
    await run(process.execPath, ['--eval', DOWNLOAD]);
    // One that fails to load without a request to the hub.
    mkdirSync(join(cwd, 'models/broken'));
    writeFileSync(join(cwd, 'models/broken/config.json'), '{');
  });

/** What `startSidecar` needs to run local models. */
export async function localModelSetup() {
  const directory = await installTransformers();
  return {
    env: { NODE_PATH: join(directory, 'node_modules') },
    args: [`--models=${join(directory, 'models')}`],
  };
}
