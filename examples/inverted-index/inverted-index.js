// Lists, for each word, the entries that hold it. An entry is plain text, or an object or hash with a `text` field.

export function map(key, value, context) {
  const text = typeof value === 'string' ? value : value.text;
  for (const word of new Set(text.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu))) context.write(word, [key]);
}

export async function combine(word, lists, context) {
  const keys = [];
  for await (const list of lists) keys.push(...list);
  context.write(word, keys);
}

export async function reduce(word, lists, context) {
  const keys = [];
  for await (const list of lists) keys.push(...list);
  // Values come in no particular order. Sorted, an unchanged result is the same bytes and is not indexed again.
  context.write(word, { count: keys.length, entries: keys.sort() });
}
