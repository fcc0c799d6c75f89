import { cpSync, mkdirSync, readFileSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { run, temporaryDirectory } from '../servers/process.js';

const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));
const linesOf = (name) =>
  readFileSync(join(CHECKOUT, 'docker', name), 'utf8')
    .replace(/\\\n\s*/g, '')
    .split('\n')
    .filter((line) => /^[^#]/.test(line));

const pairsOf = (words) => Object.fromEntries(words.map((word) => word.replaceAll('"', '').split('=')));

/** The ignore file shuts everything out, and then lets names in. */
function inContext(path) {
  if (linesOf('Dockerfile.dockerignore').includes(`!${path}`)) return join(CHECKOUT, path);
  throw new Error(`${path} is not in the build context`);
}

/**
 * Carries out the Dockerfile's steps with this machine's Node, each stage in an empty folder that stands for
 * its root. Gives the last stage: `root`, `workdir`, `env`, and the text of its other instructions by name.
 */
export async function replayDockerfile() {
  const stages = {};
  let stage;
  for (const line of linesOf('Dockerfile')) {
    const [instruction, ...words] = line.split(/\s+/);
    const text = line.slice(instruction.length).trim();
    if (instruction === 'FROM') {
      stage = { root: temporaryDirectory('image'), env: {} };
      stages[words[2]] = stage;
    } else if (instruction === 'WORKDIR') {
      stage.workdir = join(stage.root, text);
      mkdirSync(stage.workdir, { recursive: true });
    } else if (instruction === 'ARG' || instruction === 'ENV') {
      Object.assign(stage.env, pairsOf(words));
    } else if (instruction === 'COPY') {
      const from = words[0].startsWith('--from=') && stages[words.shift().slice('--from='.length)];
      const target = join(stage.workdir, words.pop());
      for (const source of words.map((word) => (from ? join(from.root, word) : inContext(word)))) {
        const into = statSync(source).isDirectory() ? target : join(target, basename(source));
        cpSync(source, into, { recursive: true, verbatimSymlinks: true });
      }
    } else if (instruction === 'RUN') {
      // Without NODE_ENV and the checkout's programs, which would hide what the image lacks.
      const { NODE_ENV: _mode, PATH, ...inherited } = process.env;
      const path = PATH.split(':').filter((directory) => !directory.endsWith('node_modules/.bin'));
      const env = { ...inherited, PATH: path.join(':'), npm_config_prefer_offline: 'true', ...stage.env };
      await run('sh', ['-c', text], { cwd: stage.workdir, env });
    } else {
      stage[instruction] = text;
    }
  }
  return stage;
}
