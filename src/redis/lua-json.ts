/**
 * Returns the JSON text of `value` for a script's `cjson.decode`, which rejects the escape of a lone surrogate. Each
 * one is replaced by U+FFFD. `JSON.stringify` escapes no other surrogate.
 */
export const encodeLuaJson = (value: unknown) =>
  JSON.stringify(value).replace(/\\\\|\\ud[89a-f]../g, (escaped) =>
    escaped === '\\\\' ? escaped : '\uFFFD',
  );
