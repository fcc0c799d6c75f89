import { messageOf } from '../support/problem.ts';
import type { TimeSlice } from '../support/time-slice.ts';
import { MAX_VALUE_BYTES, type Reading, type Value } from './entry.ts';
import { type Compression, unpack } from './formats/compression.ts';
import type { Meter } from './formats/tree.ts';
import type { CodeResult, RunCode } from './user-code.ts';

/** What these entries make is too much to hold at once. Fewer entries at a time will do. */
export class TooMuchAtOnce extends Error {}

export function checkExpansion({ bytes }: Meter, readings: Reading[]): void {
  if (bytes > MAX_VALUE_BYTES && readings.length > 1) throw new TooMuchAtOnce();
}

/** A value that cannot be unpacked makes its entry unreadable. */
export function unpackReading(reading: Reading, compression: Compression, meter?: Meter): Reading {
  if (reading.state !== 'present') return reading;
  try {
    return { ...reading, value: unpack(reading.value, compression, meter) };
  } catch (error) {
    return { id: reading.id, state: 'unreadable', reason: messageOf(error) };
  }
}

export async function unpackAll(
  readings: Reading[],
  compression: Compression,
  slice: TimeSlice,
): Promise<Reading[]> {
  const [unpacked, meter]: [Reading[], Meter] = [[], { bytes: 0 }];
  for (const reading of readings) {
    if (slice.isOver) await slice.next();
    unpacked.push(unpackReading(reading, compression, meter));
    checkExpansion(meter, readings);
  }
  return unpacked;
}

const hasBytes = (reading: Reading): reading is Reading & { value: Value & { kind: 'bytes' } } =>
  reading.state === 'present' && reading.value.kind === 'bytes';

/** Has a user's module turn stored bytes into JSON. One that it gives null for is skipped. */
export async function decodeByModule(readings: Reading[], name: string, run: RunCode): Promise<Reading[]> {
  const inputs = readings
    .filter(hasBytes)
    .map(({ id, value }) => ({ id, json: `"${value.bytes.toString('base64')}"`, isBytes: true }));
  const results = (inputs.length > 0 ? await run(inputs) : []).values();
  return readings.map((reading) => {
    if (!hasBytes(reading)) return reading;
    const [{ id }, result] = [reading, results.next().value as CodeResult];
    if (result === null) return { id, state: 'absent', skipped: true };
    return typeof result === 'string'
      ? { id, state: 'present', value: { kind: 'json', bytes: Buffer.from(result) } }
      : { id, state: 'unreadable', reason: `The format module ${name} failed: ${result.error}` };
  });
}
