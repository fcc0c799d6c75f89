import * as fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { coherenceVerdicts, riverVerdicts } from './cohql.js';

const NAMES = ['', 'Lamp', 'lamp', 'LAMP shade', '50%', 'a_b', 'a!b', 'Öl', 'öl'];
const TAGS = ['red', 'tall', 'new'];
const SKUS = [9007199254740992n, 9007199254740993n, -9223372036854775807n, 10000000000n];

const orNull = (arbitrary) => fc.option(arbitrary, { freq: 4 });
const small = fc.integer({ min: -3, max: 6 });
const price = fc.constantFrom(-1.5, 0.25, 2.5, 99.99);

const product = fc.record({
  key: small,
  name: orNull(fc.constantFrom(...NAMES)),
  stock: orNull(small),
  price: orNull(price),
  sku: orNull(fc.constantFrom(...SKUS)),
  active: orNull(fc.boolean()),
  tags: orNull(fc.subarray(TAGS)),
  maker: orNull(fc.record({ city: fc.constantFrom(...NAMES) })),
});

const quoted = (texts) =>
  fc.tuple(texts, fc.constantFrom("'", '"')).map(([text, quote]) => quote + text + quote);
const word = (...words) => fc.constantFrom(...words.flatMap((each) => [each, each.toUpperCase()]));
const words = (...parts) => fc.tuple(...parts).map((all) => all.join(' '));
const list = (item) => fc.array(item, { minLength: 1, maxLength: 3 }).map((items) => `(${items.join(', ')})`);
const ordering = fc.constantFrom('=', '==', '!=', '<>', '<', '<=', '>', '>=');

// Each literal has its field's Java type, since Coherence holds an Integer and a Long to be unequal.
function testsOf(subjects, literal) {
  const subject = fc.constantFrom(...subjects);
  const maybeNull = fc.oneof({ arbitrary: literal, weight: 5 }, { arbitrary: word('null'), weight: 1 });
  return fc.oneof(
    words(subject, ordering, maybeNull),
    words(literal, ordering, subject),
    words(subject, word('is', 'is not'), word('null')),
    words(subject, word('between', 'not between'), literal, word('and'), literal),
    words(subject, word('in', 'not in'), list(maybeNull)),
  );
}

const patternOf = (...units) => quoted(fc.string({ unit: fc.constantFrom(...units), maxLength: 3 }));
const liking = words(fc.constantFrom('name', 'maker.city', 'stock'), word('like', 'ilike', 'not like'));
const tag = quoted(fc.constantFrom(...TAGS));

const simple = fc.oneof(
  testsOf(['key()', 'stock', 'value().stock'], small),
  testsOf(['name', 'maker.city'], quoted(fc.constantFrom(...NAMES))),
  testsOf(['price'], price),
  testsOf(['sku'], fc.constantFrom(...SKUS.map((sku) => `${sku}L`))),
  words(fc.constant('active'), fc.constantFrom('=', '!='), word('true', 'false', 'null')),
  words(liking, patternOf('%', '%', '_', 'a', 'L', 'amp', 'ö', '5')),
  words(liking, patternOf('%', '_', 'a', '50', '!%', '!_', '!!'), fc.constant("escape '!'")),
  words(fc.constant('tags'), word('contains', 'not contains'), tag),
  words(fc.constant('tags'), word('contains'), fc.constantFrom('any', 'all'), list(tag)),
);

const { condition } = fc.letrec((tie) => ({
  condition: fc.oneof({ maxDepth: 3, depthSize: 'large' }, simple, tie('negated'), tie('joined')),
  negated: words(
    word('not'),
    tie('condition').map((inner) => `(${inner})`),
  ),
  joined: words(tie('condition'), word('and', 'or'), tie('condition')).map((inner) => `(${inner})`),
}));

const products = await fc.sample(product, { seed: 4, numRuns: 60 });
const conditions = [
  ...(await fc.sample(simple, { seed: 5, numRuns: 300 })),
  ...(await fc.sample(condition, { seed: 5, numRuns: 300 })),
];

const lamp = { key: 1, name: '7', stock: 5, price: 2.5, sku: 5, active: true, tags: [], maker: null };
const differences = [
  ['stock = 5 or stock = 6 and stock = 7', '0', '1'],
  ['sku = 5', '0', '1'],
  ['sku > 4', 'E', '1'],
  ['name = 7', '0', '1'],
  ["key() = '1'", '0', '1'],
  ["stock > 'a'", 'E', '0'],
  ['colour is null', 'E', '1'],
  ['Stock = 5', '1', '0'],
  ['not stock = 6', 'refused', '1'],
  ["tags contains ANY ('a')", 'refused', '0'],
  ['sku < 10000000000', 'refused', '1'],
];

let verdicts;
let differenceVerdicts;
beforeAll(async () => {
  [verdicts, differenceVerdicts] = await coherenceVerdicts([
    { conditions, products },
    { conditions: differences.map(([condition]) => condition), products: [lamp] },
  ]);
});

test('600 generated conditions choose the entries that Coherence chooses', async () => {
  const differing = conditions
    .map((condition, at) => ({
      condition,
      coherence: verdicts[at],
      river: riverVerdicts(condition, products),
    }))
    .filter(({ coherence, river }) => coherence !== river);
  expect(differing).toEqual([]);
  // Conditions that match all or nothing would prove little.
  expect(verdicts.filter((line) => line.includes('0') && line.includes('1')).length).toBeGreaterThan(400);
});

test('the documented differences are real', async () => {
  expect(
    differences.map(([condition], at) => [
      condition,
      differenceVerdicts[at],
      riverVerdicts(condition, [lamp]),
    ]),
  ).toEqual(differences);
});
