// Counts words. An entry is plain text, or an object or hash with a `text` field.

export function map(_key, value, context) {
  const text = typeof value === 'string' ? value : value.text;
  for (const word of text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu) ?? []) {
    context.write(word, 1);
    context.increment('words');
  }
}

export async function reduce(word, counts, context) {
  let total = 0;
  for await (const count of counts) total += count;
  context.write(word, total);
}

// A sum of sums is the sum, so each worker can add up its own share before anything is sent.
export const combine = reduce;
