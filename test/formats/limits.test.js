import { expect, test } from 'vitest';
import { renderInParts } from '../../src/document/render.ts';
import { present, rendered, renderOf } from '../document/rendering.js';

const latin1 = (text) => Buffer.from(text, 'latin1');
const hex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const times = (count, make) => Array.from({ length: count }, (_, at) => make(at)).join('');

const OBJECTS = `aced0005 75 72 0013 ${Buffer.from('[Ljava.lang.Object;').toString('hex')} 90ce589f1073296c 02 0000 78 70`;
const ANOTHER_ARRAY = '75 71 007e0000';
/** One text of a million letters, which the value names `count` times. */
const sharedText = (count) => latin1(`}K\x01](X\x40\x42\x0f\0${'x'.repeat(1e6)}${'2'.repeat(count - 1)}es.`);

test.each([
  ['pickle', 'doubles itself 60 times', latin1(`}K\x01]${'2\x86'.repeat(60)}s.`), /250000 fields/],
  ['pickle', 'repeats a long text', sharedText(17), /expands past the size limit of 16 MiB/],
  ['pickle', 'is 100,000 levels deep', latin1(`}K\x01N${'\x85'.repeat(1e5)}s.`), /500 levels/],
  ['pickle', 'is millions of marks', latin1('('.repeat(5e6)), /250000 fields/],
  [
    'pickle',
    'has a number of a million bytes',
    latin1(`}K\x01\x8b\x40\x42\x0f\0${'\x11'.repeat(1e6)}s.`),
    /over 1000 digits/,
  ],
  ['pickle', 'claims 2^63 bytes', hex('8004 8e ffffffffffffff7f'), /ends too early/],
  ['php', 'is 100,000 levels deep', latin1('a:1:{i:0;'.repeat(1e5)), /500 levels/],
  ['php', 'claims a billion elements', latin1('a:1000000000:{}'), /PHP's serialize/],
  [
    'php',
    'doubles itself 60 times',
    latin1(`a:61:{i:1;N;${times(60, (at) => `i:${at + 2};a:2:{i:0;R:${at + 2};i:1;R:${at + 2};}`)}}`),
    /250000 fields/,
  ],
  ['java', 'claims two billion elements', hex(`${OBJECTS} 7fffffff 70`), /ends too early/],
  [
    'java',
    'is 100,000 levels deep',
    hex(`${OBJECTS} 00000001${` ${ANOTHER_ARRAY} 00000001`.repeat(1e5)}`),
    /500 levels/,
  ],
  ['java', 'is millions of nulls', hex(`${OBJECTS} 004c4b40 ${'70'.repeat(5e6)}`), /250000 fields/],
  ['jackson', 'is 100,000 levels deep', latin1('["a.B",'.repeat(1e5)), /500 levels/],
])('a value in %s that %s is refused', async (format, _, bytes, reason) => {
  expect(await rendered(bytes, { format })).toMatch(reason);
});

test('values that expand to much are rendered a few at a time', async () => {
  const readings = Array.from({ length: 8 }, (_, n) => present(`p:${n}`, sharedText(9)));
  const sizes = [];
  for await (const outcomes of renderInParts(renderOf({ format: 'pickle' }), readings))
    sizes.push(outcomes.length);
  expect(sizes).toEqual([2, 2, 2, 2]);
});
