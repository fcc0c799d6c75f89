import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { define } from '../../src/river/definition/definition.ts';
import { renderFor } from '../../src/river/definition/render-for.ts';
import { hideSecrets } from '../../src/river/definition/secrets.ts';
import { compileCaptures, compileGlob, literalsOf } from '../../src/support/glob.ts';
import { present } from './rendering.js';

const river = (keys, rest) => define('r', { type: 'redis', redis: { keys }, ...rest });
const idsOf = (keys, id) => river(keys, { index: { id } }).targets[0].index.ids;
const lookingUp = (lookup) => ({ pipeline: [{ lookup: { key: 'a:${b}', into: 'a', ...lookup } }] });

async function outcomeOf(keys, index, key, value) {
  const definition = river(keys, { index });
  return (await renderFor({ definition }, definition.targets[0])([present(key, value)]))[0];
}

test.each([
  ['product:*', '${$1}', 'product:42', '42'],
  ['product:*', 'p-${ $1 }.json', 'product:a:b', 'p-a:b.json'],
  ['user:{*}:profile', '${$1}', 'user:{é}:profile', 'é'],
  ['t:*:doc:*', '${$1}:doc:${$2}', 't:a:doc:7', 'a:doc:7'],
  ['a\\*[0-9]*', '${$1}${$2}', 'a*12', '12'],
  ['config', 'the-one', 'config', 'the-one'],
])('of the keys %s, the id %s makes %s into %s, and back', (keys, id, key, expected) => {
  const ids = idsOf(keys, id);
  expect([ids.nameOf(key), ids.keyOf(expected)]).toEqual([expected, key]);
});

test.each([
  ['p:*', { index: { id: '${sku}' } }, /index\.id is "\$\{sku\}": it may use only parts of the key/],
  ['p:*', { index: { id: 'same' } }, /two keys could share an id.*"\$\{\$1\}"/],
  ['p:*', { index: { id: '$1' } }, /with the braces/],
  ['p:*', { index: { id: '${$1' } }, /not closed/],
  ['p:*', { index: { id: '${$0}' } }, /must have each placeholder as/],
  ['p:*', { index: { id: '${$2}' } }, /"p:\*" have no wildcard number 2/],
  [['p:*', 'q:*'], { index: { id: '${$1}' } }, /different globs could share/],
  ['t:*:d:*', { index: { id: '${$2}' } }, /could share an id.*"\$\{\$1\}:d:\$\{\$2\}"/],
  ['t:*:d:*', { index: { id: '${$1}-${$2}' } }, /could share an id/],
  ['p:*', { index: { routing: '' } }, /index\.routing is "": it must be a template/],
  ['p:*', { outputs: [{ index: { index: 'o', routing: '${$3}' } }] }, /outputs\[0\]\.index\.routing is/],
  ['p:*', lookingUp({ key: 'a:${b[0]}' }), /pipeline\[0\]\.lookup\.key is "a:\$\{b\[0\]\}".*list index/],
  ['p:*', lookingUp({ into: undefined }), /lookup\.into is missing/],
  ['p:*', lookingUp({ require: true }), /lookup\.require is not a known key/],
  ['p:*', lookingUp({ from: 'airports' }), /lookup\.from is "airports": it names a cache of a Java grid/],
])('with the keys %j, %j is refused', (keys, rest, reason) => {
  expect(() => river(keys, rest)).toThrow(reason);
});

test('a lookup is refused where its source cannot serve it', () => {
  expect(() => define('r', { type: 'push', ...lookingUp() })).toThrow(/a push river has no grid/);
  expect(() => define('r', { type: 'hazelcast', ...lookingUp({ member: 'm' }) })).toThrow(
    /sorted sets of Redis/,
  );
  expect(() => define('r', { type: 'hazelcast', ...lookingUp({ from: '${cache}' }) })).toThrow(
    /without a placeholder/,
  );
});

test("a lookup's key is no secret, so a document that was read back can be sent again", () => {
  const document = { index: { routing: 'a:${b}@c' }, ...lookingUp() };
  expect(hideSecrets(document)).toEqual(document);
});

test('only a routing, or a lookup that cannot run backwards, needs a lineage index', () => {
  const needs = (keys, rest) => river(keys, rest).targets[0].index.hasLineage;
  expect(needs('p:*', { index: { id: '${$1}' }, ...lookingUp({ key: 'tags:${$1}', member: '${m}' }) })).toBe(
    false,
  );
  expect(needs(['p:*', 'q:*'], lookingUp({ key: 'tags:${$1}' }))).toBe(true);
  expect(needs('p:*', lookingUp())).toBe(true);
  expect(needs('p:*', { index: { routing: '${$1}' } })).toBe(true);
});

const textOver = (...units) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });

test('captures rebuild the key, and an accepted id leads back to it', async () => {
  let matched = 0;
  await fc.assert(
    fc.property(textOver('a', ':', '*', '*', '?'), textOver('a', 'b', ':'), (glob, key) => {
      fc.pre(glob !== '');
      const captures = compileCaptures(glob)(key);
      expect(captures !== undefined).toBe(compileGlob(glob)(key));
      if (!captures) return;
      matched++;
      const literals = literalsOf(glob);
      expect(literals.map((literal, at) => literal + (captures[at] ?? '')).join('')).toBe(key);
      const middle = captures.map((_, at) => `${at ? literals[at] : ''}\${$${at + 1}}`).join('');
      const ids = idsOf(glob, `a${middle}a`);
      expect(ids.keyOf(ids.nameOf(key))).toBe(key);
    }),
    { seed: 15, numRuns: 2000 },
  );
  expect(matched).toBeGreaterThan(200);
});

test('an id that is empty or too long fails, and a long key with a short id does not', async () => {
  const prefix = 'p'.repeat(600);
  const outcome = (key) => outcomeOf(`${prefix}*`, { id: '${$1}' }, prefix + key, '{}');
  expect((await outcome('')).reason).toMatch(/index\.id makes of the key is empty/);
  expect((await outcome('x'.repeat(513))).reason).toMatch(/513 bytes/);
  expect((await outcome('x')).action).toBe('index');
});

test.each([
  ['${shop.id}/${$1}', '{"shop":{"id":9007199254740993}}', { routing: '9007199254740993/7' }],
  ['${tenant}', '{"tenant":null}', { reason: 'The document has no ${tenant}, which index.routing needs' }],
  ['${tenant}', '{"tenant":""}', { reason: expect.stringMatching(/gives 0 bytes/) }],
  ['${tenant}', '{"tenant":["a"]}', { reason: expect.stringMatching(/is a list/) }],
  ['${tenant}', '{"tenant":{}}', { reason: expect.stringMatching(/is an object/) }],
  ['${tenant}', '{"tenant":"\\ud800"}', { reason: expect.stringMatching(/well-formed/) }],
])('the routing %s of %s', async (routing, value, expected) => {
  expect(await outcomeOf('p:*', { routing }, 'p:7', value)).toMatchObject(expected);
});
