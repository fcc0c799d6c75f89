import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { ProblemError } from './problem.ts';

/** A name that cannot leave the directory it is looked up in. */
export const BARE_NAME = /^\w[\w.-]*$/;

export const secretSetting = z.union(
  [
    z.string(),
    z.strictObject({
      env: z.string().regex(/^GRID_RIVER_SECRET_\w+$/, 'must start with GRID_RIVER_SECRET_'),
    }),
    z.strictObject({ file: z.string().regex(BARE_NAME, 'must be the bare name of a file under --secrets') }),
  ],
  'must be text, {"env": "GRID_RIVER_SECRET_..."} or {"file": NAME}',
);

export type Secret = z.infer<typeof secretSetting>;

/** Gives a secret's text. Call it on every connect, so that a rotated file is picked up. */
export type Reveal = (secret: Secret) => string;

export function secretReader(directory: string | undefined): Reveal {
  return (secret) => {
    if (typeof secret === 'string') return secret;
    if ('env' in secret) {
      const value = process.env[secret.env];
      if (value !== undefined) return value;
      throw new ProblemError(
        `The variable ${secret.env} is not set`,
        'Set it for every sidecar and restart them.',
      );
    }
    const fix = `Start every sidecar with --secrets DIR and put a readable file ${secret.file} there.`;
    if (directory === undefined)
      throw new ProblemError(`There is no --secrets to find ${secret.file} in`, fix);
    try {
      // Editors and `echo` end a file with a line break that is not part of the secret.
      return new TextDecoder().decode(readFileSync(join(directory, secret.file))).replace(/\r?\n$/, '');
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      throw new ProblemError(`The secret file ${secret.file} cannot be read (${code})`, fix);
    }
  };
}
