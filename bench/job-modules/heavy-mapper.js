// A job bound by its mapper: a fixed amount of hashing for each entry, and next to nothing to shuffle.
import { pbkdf2Sync } from 'node:crypto';

export { combine, reduce } from '../../examples/word-count/word-count.js';

export function map(key, { text }, context) {
  context.write(pbkdf2Sync(text, key, 6000, 1, 'sha256')[0] % 16, 1);
}
