// Counts words, after doing what the entry's other fields ask for.
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export async function map(key, entry, context) {
  context.increment('entries');
  if (entry.log) appendFileSync(entry.log, `${process.pid} ${key}\n`);
  while (entry.waitFor && !existsSync(entry.waitFor)) await sleep(20);
  while (entry.spin);
  for (const hoard = []; entry.hoard;) hoard.push(new Array(10_000).fill(key));
  if (entry.exit) process.exit(3);
  if (entry.stray) await new Promise(() => Promise.reject(new Error('stray')));
  for (const word of entry.text.split(' ')) context.write(word, 1);
  if (entry.failOnce && !existsSync(entry.failOnce)) {
    appendFileSync(entry.failOnce, '');
    throw new Error('the first attempt fails');
  }
}

export async function reduce(word, counts, context) {
  if (word === 'poison') throw new RangeError('no such word');
  let total = 0;
  for await (const count of counts) total += count;
  context.increment('words');
  context.write(word, total);
}
