import { createHash } from 'node:crypto';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { KeyCensus } from '../../src/discovery/key-census.ts';
import { purposeOf } from '../../src/discovery/purposes.ts';
import { isSecretName } from '../../src/discovery/secrets.ts';
import { compileGlob } from '../../src/support/glob.ts';

const digest = (text, encoding = 'hex') => createHash('md5').update(String(text)).digest(encoding);
const uuid = (n) => digest(n).replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
const word = (n) =>
  digest(n)
    .slice(0, 7)
    .replace(/\d/g, (digit) => 'ghijklmnop'[digit]);
const many = (count, keyOf) => Array.from({ length: count }, (_, n) => keyOf(n));

/** In an order as unrelated to the keys as a scan's. */
function familiesOf(...lists) {
  const census = new KeyCensus();
  const keys = lists.flat();
  for (let at = 0; at < keys.length; at++) census.add(keys[(at * 1_000_003) % keys.length]);
  return census.families();
}
const countsOf = (...lists) =>
  Object.fromEntries(familiesOf(...lists).map(({ glob, count }) => [glob, count]));

test('small families stand beside huge ones, whatever their ids look like', () => {
  expect(
    countsOf(
      many(60_000, (n) => `geo:us:zip:${String(n).padStart(5, '0')}`),
      many(30_000, (n) => `user:${word(n)}@example.org`),
      many(344, (n) => `:1:penguin_${n}`),
      many(4, (n) => `:1:island_${n}`),
      many(200, (n) => `film:${uuid(n)}`),
      many(3, (n) => `app:order:${n}`),
      many(3, (n) => `app:order:${n}:lines`),
      many(5, (n) => `app:item${n}`),
      ...['profile', 'session'].map((kind) => many(9, (n) => `:1:user_${n}_${kind}`)),
      ...['user', 'order'].map((kind) => many(9, (n) => `tenant/${n % 2}/${kind}/${n}`)),
      many(7, (n) => `hit.10.0.0.${n}`),
      ['airport:SFO', 'airport:LAX', 'airport:K12', 'config', 'odd[key]'],
    ),
  ).toEqual({
    'geo:us:zip:*': 60_000,
    'user:*': 30_000,
    ':1:penguin_*': 344,
    ':1:island_*': 4,
    'film:*': 200,
    'app:order:*': 3,
    'app:order:*:lines': 3,
    'app:item*': 5,
    ':1:user_*_profile': 9,
    ':1:user_*_session': 9,
    'tenant/*/user/*': 9,
    'tenant/*/order/*': 9,
    'hit.*': 7,
    'airport:*': 3,
    config: 1,
    'odd\\[key\\]': 1,
  });
});

test.each([
  ['city:*', [...many(50, (n) => `city:${word(n)}`), 'city:san_jose', 'city:san_diego', 'city:lock_haven']],
  ['user:*:cart', many(5, (n) => `user:${word(n)}:cart`)],
  ['tenant:*:order:*', [...many(5000, (n) => `tenant:1:order:${n}`), 'tenant:2:order:1']],
  ['weather:*:*', many(3000, (n) => `weather:${word(n % 300)}:${2000 + n}`)],
  ['sess:*', many(5000, (n) => `sess:${digest(n, 'base64url')}`)],
  ['*', many(300, uuid)],
  ['*', many(300, word)],
])('%s is one family', (glob, keys) => expect(countsOf(keys)).toEqual({ [glob]: keys.length }));

test("every key is counted once, and matches its family's glob", async () => {
  const key = fc.string({
    unit: fc.constantFrom(...'ab1:_-*\\[é', '😀', 'user', '\uE000'),
    minLength: 1,
    maxLength: 8,
  });
  await fc.assert(
    fc.property(fc.uniqueArray(key, { maxLength: 200, size: 'max' }), (keys) => {
      const families = familiesOf(keys);
      expect(families.flatMap(({ samples }) => samples).sort()).toEqual(keys.toSorted());
      for (const { glob, samples } of families)
        expect(samples.filter(compileGlob(glob)), glob).toEqual(samples);
    }),
    { seed: 16, numRuns: 200 },
  );
});

test.each([
  ['spring:session:sessions:*', 'spring:session:sessions:*', /sessions/],
  ['PHPREDIS_SESSION:abcdef', 'PHPREDIS_SESSION:*', /sessions/],
  ['order:*:lock', 'order:*:lock', /locks/],
  ['rateLimit:*', 'rateLimit:*', /rate limiters/],
  ['user:*:password', 'user:*:password', /passwords/],
  ['people:*:phantom', 'people:*:phantom', /Spring Data/],
  ['bull:mail:*', 'bull:mail:*', /queue/],
])('%s is named as %s', (glob, shown, reason) => {
  expect(purposeOf(glob)).toEqual({ glob: shown, reason: expect.stringMatching(reason) });
});

test('words are matched whole', () => {
  expect(['block:*', 'clock:*', 'url:*', 'possession:*', 'rate:*'].filter(purposeOf)).toEqual([]);
  expect(
    ['author', 'passengers', 'compass', 'saltwater', 'pass_rate', 'key', 'token_count', 'salt_g'].filter(
      isSecretName,
    ),
  ).toEqual([]);
  const secrets = [
    'password_hash',
    'apiKey',
    'API_KEY',
    'remember_token',
    'clientSecret',
    'card_number',
    'APIToken',
    'DBPassword',
    'accesstoken',
    'passwordhash',
    'pass',
  ];
  expect(secrets.filter(isSecretName)).toEqual(secrets);
});
