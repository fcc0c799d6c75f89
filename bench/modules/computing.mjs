import { pbkdf2Sync } from 'node:crypto';

/** About a millisecond of CPU. */
export default function computing(document) {
  pbkdf2Sync(document.name, 'salt', 4000, 32, 'sha256');
  return document;
}
