// Shows when each key reached the reducer, which reads only the first of its values.
let arrivals = 0;

export function map(_key, { words }, context) {
  for (const word of words) for (let n = 0; n < 100; n++) context.write(word, 'x'.repeat(500));
}

export async function reduce(word, values, context) {
  for await (const value of values) return context.write(word, [arrivals++, value.length]);
}
