/** One example of each kind of step, by what it does. */
export const STEP_EXAMPLES: Record<string, object> = {
  'include: keep only some fields': { include: ['name', 'price'] },
  'exclude: remove fields': { exclude: ['password'] },
  'rename: move fields': { rename: { title: 'name' } },
  'cast: convert text to numbers or dates': { cast: { price: 'number' }, nulls: ['None', ''] },
  'set: add constants': { set: { shop: 'north' } },
  'filter: drop documents': { filter: 'price > 0' },
  'lookup: read another key': { lookup: { key: 'maker:${makerId}', into: 'maker' } },
  'embed: add a vector': { embed: { text: '${name}', into: 'vector', model: 'Xenova/all-MiniLM-L6-v2' } },
  'jsonata: compute fields': { jsonata: "$ ~> |$|{'total': price * quantity}|" },
  'module: call your own code': { module: 'name' },
};
