import { createHash } from 'node:crypto';

/** A stream of choices that depends on `seed` alone. */
export function seededRandom(seed) {
  let draws = 0;
  const fraction = () => createHash('md5').update(`${seed}/${draws++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(fraction() * (most - least + 1));
  const pick = (items) => items[between(0, items.length - 1)];
  return {
    between,
    pick,
    chance: (share) => fraction() < share,
    weighted: (items) => pick(items.flatMap((item) => Array(item.weight).fill(item))),
    fork: () => seededRandom(`${seed}/${draws++}`),
  };
}
