import { isUtf8 } from 'node:buffer';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { isPlainJsonObject } from '../../src/document/plain-json.ts';

function isSafe(bytes) {
  const text = bytes.toString();
  try {
    return (
      isUtf8(bytes) &&
      /^\{[^\r\n]*\}$/s.test(text) &&
      !Object.keys(JSON.parse(text)).some((name) => name.startsWith('_'))
    );
  } catch {
    return false;
  }
}

const objects = fc.dictionary(
  fc.stringMatching(/^[a-zé]{0,3}$/),
  fc.jsonValue({ maxDepth: 3, stringUnit: 'binary' }),
  { maxKeys: 3 },
);

test('what serializers write passes without being parsed', async () => {
  const passes = (object) =>
    [JSON.stringify(object), JSON.stringify(object, null, 1).replaceAll('\n', '')].every((text) =>
      isPlainJsonObject(Buffer.from(text)),
    );
  await fc.assert(fc.property(objects, passes), { seed: 1, numRuns: 500 });
});

test('nothing passes that the parser would refuse, whichever byte is changed, added or dropped', () => {
  const samples = [
    '{"a":[1,-0.5e+3,true,null,{},[]],"b":{"c":false} ,"é":"\\u00e9\\n\\\\"}',
    '{"xid":0,"\\u005e":[[10]]}',
    '{}',
  ].map((text) => Buffer.from(text));
  const wrong = [];
  let passed = 0;
  for (const sample of samples) {
    for (let at = 0; at <= sample.length; at++) {
      const edited = (insert, drop) =>
        Buffer.concat([sample.subarray(0, at), Buffer.from(insert), sample.subarray(at + drop)]);
      const variants = Array.from({ length: 256 }, (_, byte) => [
        edited([byte], 0),
        edited([byte], 1),
      ]).flat();
      const accepted = [...variants, edited([], 1), edited([], 2)].filter(isPlainJsonObject);
      passed += accepted.length;
      wrong.push(...accepted.filter((bytes) => !isSafe(bytes)).map(String));
    }
  }
  expect(wrong).toEqual([]);
  expect(passed).toBeGreaterThan(1000);
});

test('nor does any jumble of tokens', async () => {
  const token = fc.constantFrom('{', '}', '[', ']', ',', ':', '"a"', '"a":', '1', ' ', 'null');
  const jumble = fc.array(token, { maxLength: 8 }).map((tokens) => Buffer.from(`{"a":${tokens.join('')}}`));
  await fc.assert(
    fc.property(jumble, (bytes) => isPlainJsonObject(bytes) === isSafe(bytes)),
    { seed: 2, numRuns: 50_000 },
  );
});
