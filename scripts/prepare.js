// Makes a fresh clone runnable, so that `npm test` and `npm run demo` need no step before them.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// `npm ci` builds too, through the package's `prepare` script.
execSync(existsSync('node_modules/typescript') ? 'npm run --silent build' : 'npm ci', { stdio: 'inherit' });
