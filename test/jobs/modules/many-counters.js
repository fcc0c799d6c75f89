export function map(_key, { from, to }, context) {
  for (let n = from; n < to; n++) context.increment(`counter ${n}`, 0.5);
}
