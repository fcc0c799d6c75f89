export function map(_key, { name }, context) {
  for (const word of name.split(' ')) context.write(word, 1);
}

export async function reduce(word, counts, context) {
  let total = 0;
  for await (const count of counts) total += count;
  context.write(word, total);
}
