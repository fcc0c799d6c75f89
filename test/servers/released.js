import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cached, isCached } from './cache.js';
import { findOnPath, run } from './process.js';

/** The released commit of each stored format. */
export const RELEASES = { format1: 'cae4399', format1WithLineage: '9706d0b' };

const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));

/** Returns the path of an earlier commit's command, built from this clone's history with that commit's own dependencies. */
export async function buildRelease(commit) {
  const directory = await cached(`grid-river-${commit}`, async (into) => {
    console.error(`Building the release ${commit} in ${into}`);
    const archive = join(into, 'source.tar');
    await run('git', ['archive', '--output', archive, commit], { cwd: REPOSITORY });
    await run('tar', ['xf', archive], { cwd: into });
    await run('npm', ['ci', '--no-audit', '--no-fund'], { cwd: into });
  });
  return join(directory, 'dist/cli/main.js');
}

/** The clone's history, as `installLine` takes it, if a release is still to be built and the clone is shallow. */
export async function missingHistory() {
  const unbuilt = Object.values(RELEASES).filter((commit) => !isCached(`grid-river-${commit}`));
  if (unbuilt.length === 0 || !findOnPath('git')) return [];
  return run('git', ['rev-list', '--no-walk', ...unbuilt, '--'], { cwd: REPOSITORY }).then(
    () => [],
    () => [{ title: "the clone's history", command: 'git fetch --unshallow' }],
  );
}
