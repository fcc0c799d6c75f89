import type { CompletionSource } from '@codemirror/autocomplete';
import { nameOf, pathTo, treeOf } from './syntax.ts';

/** As much of a JSON Schema as completion needs. */
export interface Schema {
  properties?: Record<string, Schema>;
  additionalProperties?: Schema | boolean;
  items?: Schema;
  anyOf?: Schema[];
  enum?: unknown[];
  default?: unknown;
}

const alternativesOf = (schema: Schema): Schema[] => [
  schema,
  ...(schema.anyOf ?? []).flatMap(alternativesOf),
];

function schemasAt(root: Schema, path: (string | null)[]): Schema[] {
  return path.reduce(
    (schemas, name) =>
      schemas.flatMap(({ properties, additionalProperties, items }) => {
        const child = name === null ? items : (properties?.[name] ?? additionalProperties);
        return typeof child === 'object' ? alternativesOf(child) : [];
      }),
    alternativesOf(root),
  );
}

/** Offers the keys that an object may still get, and the words that a value may be, within quotes. */
export function completeFrom(schema: () => Schema | undefined): CompletionSource {
  return ({ state, pos }) => {
    const node = treeOf(state).resolveInner(pos, -1);
    const [root, property] = [schema(), node.parent];
    if (!root || pos >= node.to) return null;
    const range = { from: node.from + 1, validFor: /^[\w$-]*$/ };
    if (node.name === 'String') {
      const words = schemasAt(root, pathTo(node, state)).flatMap((each) => each.enum ?? []);
      return { ...range, options: [...new Set(words)].map((word) => ({ label: String(word) })) };
    }
    if (node.name !== 'PropertyName' || !property?.parent) return null;
    const siblings = property.parent.getChildren('Property').filter(({ from }) => from !== property.from);
    const given = siblings.map((sibling) => nameOf(sibling, state));
    const options = schemasAt(root, pathTo(property, state))
      .flatMap(({ properties = {} }) => Object.entries(properties))
      .filter(([label]) => !given.includes(label))
      .map(([label, { default: value }]) => ({
        label,
        detail: value === undefined ? undefined : `default ${JSON.stringify(value)}`,
      }));
    return { ...range, options };
  };
}
