import { findPackageJSON } from 'node:module';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';

/**
 * The variables that the JSONata process inherits. `$toMillis` reads a time without an offset in the zone TZ, and the
 * others locate the libraries and ICU data of the Node binary.
 */
const INHERITED_VARIABLES = [
  'TZ',
  'LD_LIBRARY_PATH',
  'DYLD_LIBRARY_PATH',
  'NODE_ICU_DATA',
  'ICU_TIMEZONE_FILES_DIR',
];

/** The code that the JSONata process loads: paths relative to this file, and the packages that they import. */
const READABLE_PATHS = ['./', '../document/', '../support/', '../../package.json'];
const PACKAGE_NAMES = ['jsonata', 'lossless-json'];

interface ProcessOptions {
  flags: string[];
  env: NodeJS.ProcessEnv;
  /** The URL of each package's entry point by package name, with symbolic links resolved. */
  packageUrls: Record<string, string>;
}

/** Returns the options that restrict a process which evaluates JSONata. */
export function buildJsonataProcessOptions(): ProcessOptions {
  const packageUrls = Object.fromEntries(PACKAGE_NAMES.map((name) => [name, import.meta.resolve(name)]));
  const readablePaths = [
    ...READABLE_PATHS.map((path) => fileURLToPath(new URL(path, import.meta.url))),
    ...Object.values(packageUrls).map((url) => dirname(findPackageJSON(url) as string)),
  ];
  return {
    packageUrls,
    flags: [
      '--permission',
      ...readablePaths.map((path) => `--allow-fs-read=${path}`),
      // The watchdog is a thread. Node warns about this flag because a thread started with its own execArgv has no
      // restrictions, so step-main.ts drops the permission before it evaluates an expression.
      '--allow-worker',
      '--disable-warning=SecurityWarning',
      '--disallow-code-generation-from-strings',
    ],
    env: Object.fromEntries(INHERITED_VARIABLES.map((name) => [name, process.env[name]])),
  };
}
