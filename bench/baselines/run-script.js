import { fileURLToPath } from 'node:url';
import { startProcess } from '../../test/servers/process.js';

const SCRIPTS = fileURLToPath(new URL('scripts.js', import.meta.url));

/** Starts one of scripts.js as a process of its own, as a sidecar is. `result()` gives its time and CPU, less its start-up. */
export async function startScript(stage, name, index, count = 0) {
  const script = await startProcess({
    command: process.execPath,
    args: [SCRIPTS, name, stage.server.url, stage.searchUrl, index, String(count)],
    ready: (output) => name !== 'per-event' || output.includes('listening'),
  });
  return async function result() {
    if ((await script.exited).code !== 0) throw new Error(script.output());
    return JSON.parse(script.output().trim().split('\n').at(-1));
  };
}
