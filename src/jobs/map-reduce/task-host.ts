import type { Value } from '../../document/entry.ts';
import type { ChunkRange } from '../state/staging.ts';

/** An entry on its way to the thread. The bytes go as Latin-1 text, which is much cheaper to clone than views. */
export type PackedEntry = [id: string, kind: Value['kind'], ...parts: string[]];

/** The I/O that the worker does for a task. The task itself, like users' code, only computes. */
export interface TaskHost {
  /** Undefined after the last. */
  nextEntries(): Promise<PackedEntry[] | undefined>;
  stage(bytes: Uint8Array | string): Promise<string>;
  read(ranges: ChunkRange[]): Promise<Uint8Array>;
}

/** A staged chunk of map output: partition `p` is the sorted run from `offsets[p]` to `offsets[p + 1]`. */
export interface Spill {
  chunk: string;
  offsets: number[];
}

export interface TaskOutput {
  spills: Spill[];
  /** Staged chunks of results. */
  results: string[];
}

export function packEntry(id: string, value: Value): PackedEntry {
  if (value.kind !== 'hash') return [id, value.kind, value.bytes.toString('latin1')];
  return [id, 'hash', ...value.fields.map((part) => part.toString('latin1'))];
}

export function unpackValue([, kind, ...parts]: PackedEntry): Value {
  const buffers = parts.map((part) => Buffer.from(part, 'latin1'));
  return kind === 'hash' ? { kind, fields: buffers } : { kind, bytes: buffers[0] as Buffer };
}

export function asBuffer({ buffer, byteOffset, byteLength }: Uint8Array): Buffer {
  return Buffer.from(buffer, byteOffset, byteLength);
}
