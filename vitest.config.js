import { defineConfig } from 'vitest/config';
import { PROJECTS } from './test/projects.js';
import { ProjectOrderSequencer } from './test/sequencer.js';

export default defineConfig({
  test: {
    globalSetup: 'test/servers/global-setup.js',
    sequence: { sequencer: ProjectOrderSequencer },
    projects: PROJECTS.map(({ name, needs, files }) => ({
      extends: false,
      test: {
        name,
        include: files,
        provide: { needs },
        setupFiles: 'test/servers/worker-setup.js',
        tags: [{ name: 'newer-redis', description: 'Needs Valkey or Redis 8, so the quick tests skip it' }],
        // Tests also wait on timers, so it takes more workers than cores to keep two cores busy.
        maxWorkers: 4,
        // A worker loads the source once, with Node's own loader, for all the files that it runs.
        isolate: false,
        experimental: { viteModuleRunner: false, nodeLoader: false },
        testTimeout: 90_000,
        hookTimeout: 300_000,
      },
    })),
  },
});
