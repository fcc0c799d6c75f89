// Builds the package into dist/. Run it as `npm run build`, which puts tsc on the PATH.
import { execSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'vite';
import { riverSchemaFile } from '../src/api/openapi-schemas.ts';

const DASHBOARD_SOURCE = join('src', 'dashboard');

// tsc does not delete the output of a removed source file, which would then be published.
rmSync('dist', { recursive: true, force: true });

execSync('tsc', { stdio: 'inherit' });
chmodSync('dist/cli/main.js', 0o755);
// Copies the files that tsc does not emit, such as the Lua scripts.
cpSync('src', 'dist', {
  recursive: true,
  filter: (path) => path !== DASHBOARD_SOURCE && !path.endsWith('.ts'),
});
writeFileSync('dist/river.schema.json', `${JSON.stringify(riverSchemaFile(), null, 2)}\n`);

// With any other inherited NODE_ENV, Vite emits development JSX that contains source paths.
process.env.NODE_ENV = 'production';
await build({
  root: DASHBOARD_SOURCE,
  // Relative URLs let a reverse proxy serve the dashboard under a path prefix.
  base: './',
  logLevel: 'warn',
  build: {
    outDir: '../../dist/dashboard',
    emptyOutDir: true,
    // src/api/dashboard-routes.ts serves this directory at /_dashboard/.
    assetsDir: '_dashboard',
    // The Content-Security-Policy forbids data: URLs.
    assetsInlineLimit: 0,
    modulePreload: false,
    license: { fileName: '_dashboard/licenses.txt' },
    rolldownOptions: { output: { postBanner: '/*! Licenses of the bundled libraries: licenses.txt */' } },
  },
});
