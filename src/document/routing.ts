import type { Fields } from './fields.ts';
import { fill, parseTemplate, readerOf, spell, textOf } from './template.ts';

const MAX_ROUTING_BYTES = 512;

/** Gives the routing of a finished document, or throws the reason why it has none. */
export function compileRouting(text: string, keys: string[]): (fields: Fields, id: string) => string {
  const template = parseTemplate(text);
  const readers = template.placeholders.map((placeholder) => {
    const read = readerOf(placeholder, keys);
    return (fields: Fields, id: string) => {
      const value = read(fields, id);
      if (value == null)
        throw new Error(`The document has no ${spell(placeholder)}, which index.routing needs`);
      if (Array.isArray(value))
        throw new Error(`${spell(placeholder)} is a list, and index.routing needs one value`);
      return textOf(value, placeholder);
    };
  });
  return (fields, id) => {
    const routing = fill(
      template,
      readers.map((read) => read(fields, id)),
    );
    const bytes = Buffer.byteLength(routing);
    if (bytes > 0 && bytes <= MAX_ROUTING_BYTES) return routing;
    throw new Error(`index.routing gives ${bytes} bytes, and a routing must have 1 to ${MAX_ROUTING_BYTES}`);
  };
}
