import { zstdCompressSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { rendered } from '../document/rendering.js';

const parseHex = (digits) => Buffer.from(digits.replaceAll(' ', ''), 'hex');
const renderChunks = (chunks) => rendered(Buffer.concat(chunks), { compression: 'zstd' });

const DOCUMENT = '{"n":1}';
const FRAME = zstdCompressSync(DOCUMENT);
const [HEAD_FRAME, TAIL_FRAME] = ['{"n"', ':1}'].map((text) => zstdCompressSync(text));
const SKIPPABLE_FRAME = parseHex('502a4d18 03000000 010203');
const NINE_MIB_FRAME = zstdCompressSync(Buffer.alloc(9 * 2 ** 20, ' '));

/** Returns a frame with no content size, a window of 2^windowLog bytes, and DOCUMENT in one raw block. */
const buildStreamedFrame = (windowLog) =>
  Buffer.concat([
    parseHex('28b52ffd 00'),
    Buffer.of((windowLog - 10) << 3, (DOCUMENT.length << 3) | 1, 0, 0),
    Buffer.from(DOCUMENT),
  ]);

test.each([
  ['concatenated frames', [HEAD_FRAME, TAIL_FRAME]],
  ['skippable frames', [HEAD_FRAME, SKIPPABLE_FRAME, TAIL_FRAME, SKIPPABLE_FRAME]],
  ['an empty first frame', [zstdCompressSync(''), FRAME]],
  ['no content size', [buildStreamedFrame(10)]],
  ['a window of 1 GiB', [buildStreamedFrame(30)]],
])('a value with %s is decompressed', async (_, chunks) => {
  expect(await renderChunks(chunks)).toBe(DOCUMENT);
});

test.each([
  ['a truncated frame', [FRAME.subarray(0, -1)], /unexpected end/],
  ['a truncated second frame', [FRAME, FRAME.subarray(0, -1)], /unexpected end/],
  ['a truncated skippable frame', [FRAME, SKIPPABLE_FRAME.subarray(0, -1)], /unexpected end/],
  ['a truncated magic number at its end', [FRAME, FRAME.subarray(0, 2)], /junk/i],
  ['trailing bytes', [FRAME, Buffer.alloc(8)], /junk/i],
  ['a window of 2 GiB', [buildStreamedFrame(31)], /too much memory/],
  ['frames that total over 16 MiB', [FRAME, NINE_MIB_FRAME, NINE_MIB_FRAME], /size limit of 16 MiB/],
])('a value with %s fails', async (_, chunks, expectedReason) => {
  const outcome = await renderChunks(chunks);
  expect(outcome).toMatch('fail: The value cannot be unpacked as zstd');
  expect(outcome).toMatch(expectedReason);
});
