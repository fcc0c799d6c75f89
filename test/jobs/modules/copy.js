export function map(key, value, context) {
  context.write(key, value);
}
