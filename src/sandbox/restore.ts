import { type Fields, getField, isFields, setField } from '../document/fields.ts';
import { mayBeRespelled, parseKeepingSpelling } from '../document/json.ts';
import { MAX_DEPTH, TOO_DEEP } from '../document/nesting.ts';
import { SpelledNumber } from '../document/numbers.ts';

/**
 * Turns what a step gave into plain data. The step saw `20.0` as 20 and a long decimal rounded, so a number that it
 * kept or moved gets back the spelling that it had in `inputJson`.
 */
export function restoreDocument(output: unknown, inputJson: string): unknown {
  const input = mayBeRespelled(inputJson) ? parseKeepingSpelling(inputJson) : undefined;
  const spellings = new Map<number, SpelledNumber | null>();
  collectSpellings(input, spellings);

  function restore(given: unknown, before: unknown, depth: number): unknown {
    const value = isFields(given) && typeof given.toJSON === 'function' ? given.toJSON() : given;
    if (typeof value === 'number') {
      if (before instanceof SpelledNumber && Number(before.text) === value) return before;
      return spellings.get(value) ?? value;
    }
    if (typeof value !== 'object' || value === null) return value;
    if (depth >= MAX_DEPTH) throw new Error(`its result refers to itself, or is ${TOO_DEEP}`);
    if (value instanceof Promise) throw new Error('its result holds a promise; an await is missing');
    if (Array.isArray(value) || value instanceof Set || ArrayBuffer.isView(value)) {
      const items = Array.isArray(before) ? before : [];
      return Array.from(value as unknown[], (item, index) => restore(item, items[index], depth + 1));
    }
    const fields: Fields = {};
    for (const [name, child] of value instanceof Map ? value : Object.entries(value))
      setField(
        fields,
        String(name),
        restore(child, isFields(before) ? getField(before, name) : undefined, depth + 1),
      );
    return fields;
  }

  return restore(output, input, 0);
}

/** Null stands for a value that is spelled in two ways, so that a moved one cannot be traced. */
function collectSpellings(node: unknown, spellings: Map<number, SpelledNumber | null>): void {
  if (typeof node === 'number') spellings.set(node, null);
  else if (node instanceof SpelledNumber) {
    const value = Number(node.text);
    spellings.set(value, spellings.has(value) && spellings.get(value)?.text !== node.text ? null : node);
  } else if (typeof node === 'object' && node !== null) {
    for (const child of Object.values(node)) collectSpellings(child, spellings);
  }
}
