// Reads {settings, samples} and renders damaged copies of the samples. It exits with an error if any outcome is
// other than a valid document or a failure with a reason. FUZZ_RUNS and FORMAT_SEED widen it.
import assert from 'node:assert';
import { json } from 'node:stream/consumers';
import { createRender } from '../../src/document/render.ts';
import { seededRandom } from '../chaos/random.js';

const { settings, samples } = await json(process.stdin);
const render = createRender({ query: 'true', pipeline: [], format: 'json', ...settings });
const random = seededRandom(Number(process.env.FORMAT_SEED ?? 16));
const originals = samples.map((base64) => Buffer.from(base64, 'base64'));
const placeIn = (bytes) => random.between(0, Math.max(0, bytes.length - 1));
const partOf = (bytes) => bytes.subarray(placeIn(bytes)).subarray(0, random.between(1, 40));

/** Each gives what to put at some place, and how many bytes that replaces. */
const DAMAGES = [
  () => [Buffer.of(random.between(0, 255)), 1],
  () => [Buffer.from(random.pick(['7fffffff', 'ffffffff', '00000000', '3939393939']), 'hex'), 4],
  () => [Buffer.alloc(0), random.between(1, 20)],
  () => [Buffer.alloc(0), Infinity],
  () => [partOf(random.pick(originals)), random.between(0, 4)],
  (bytes) => [Buffer.concat(Array(random.between(2, 600)).fill(partOf(bytes))), 0],
];

const counts = { indexed: 0, failed: 0 };
for (let run = 0; run < Number(process.env.FUZZ_RUNS ?? 5000); run++) {
  let bytes = random.pick(originals);
  for (let left = random.between(1, 3); left > 0; left--) {
    const [at, [insert, replaced]] = [placeIn(bytes), random.pick(DAMAGES)(bytes)];
    bytes = Buffer.concat([bytes.subarray(0, at), insert, bytes.subarray(at + replaced)]);
  }
  const [{ action, source, reason }] = await render([
    { id: 'a', state: 'present', value: { kind: 'bytes', bytes } },
  ]);
  const place = `run ${run}: ${bytes.toString('base64', 0, 3000)}`;
  if (action === 'index') assert(JSON.parse(source) && !source.includes('\n'), place);
  // The engine's own messages would tell of a mistake in a parser.
  else
    assert(
      action === 'fail' && !/call stack|Cannot read prop|is not a function|not iterable/.test(reason),
      `${reason} in ${place}`,
    );
  counts[action === 'index' ? 'indexed' : 'failed']++;
}
console.log(JSON.stringify({ ...counts, peakMegabytes: process.resourceUsage().maxRSS / 1024 }));
