import { range, startRig } from '../support/rig.js';

export const airport = { lookup: { key: 'a:${a}', into: 'from' } };
export const required = { lookup: { ...airport.lookup, required: true } };
export const tags = { lookup: { key: 'tags:${$1}', into: 'tags' } };
export const named = (name) => ({ term: { 'from.name.keyword': name } });

/** 300 flights, a third of them from each of three airports. */
export async function fillFlights(rig) {
  await rig.fill(range(300), (n) => ({ a: n % 3 }));
  await Promise.all(range(3).map((a) => rig.redis.hset(`a:${a}`, 'name', `old${a}`)));
}

export async function flights(document, options) {
  const rig = await startRig(options);
  await fillFlights(rig);
  await rig.start({ pipeline: [airport], ...document });
  return rig;
}
