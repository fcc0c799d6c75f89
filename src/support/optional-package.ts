import { ProblemError } from './problem.ts';

/** For a package that only those who use its feature install. */
export const notInstalled = (kind: string, packageSpec: string) =>
  new ProblemError(
    `The ${kind} ${packageSpec} is not installed`,
    `Run "npm install ${packageSpec}" where grid-river is installed (with -g if it is global), then restart the sidecar.`,
  );
