import type { ScanCursor } from './grid.ts';
import { ScanCheckpoint } from './scan-checkpoint.ts';

/** The partitions or segments that a scan has not finished, kept in its cursor. */
export class RemainingParts {
  /** A bit for each part, lowest first, as in Java's BitSet. */
  readonly bits: Buffer;
  private readonly checkpoint: ScanCheckpoint;

  constructor(cursor: ScanCursor, count: number, layout: unknown[]) {
    this.checkpoint = new ScanCheckpoint(cursor, [...layout, count]);
    const { resumesAt } = this.checkpoint;
    this.bits = resumesAt === undefined ? allOf(count) : Buffer.from(resumesAt, 'base64');
  }

  list(): number[] {
    return partsIn(this.bits);
  }

  /** Every id of these parts has been yielded, or is in the page that is yielded next. */
  finish(parts: number[]): void {
    if (parts.length === 0) return;
    for (const part of parts) this.bits[part >> 3] = (this.bits[part >> 3] ?? 0) & ~(1 << (part & 7));
    this.checkpoint.save(this.bits.toString('base64'));
  }
}

function allOf(count: number): Buffer {
  const bits = Buffer.alloc(Math.ceil(count / 8), 0xff);
  if (count % 8 > 0) bits[bits.length - 1] = (1 << (count % 8)) - 1;
  return bits;
}

export function partsIn(bits: Buffer): number[] {
  const parts: number[] = [];
  for (const [at, byte] of bits.entries())
    for (let bit = 0; byte >> bit > 0; bit++) if ((byte >> bit) & 1) parts.push(at * 8 + bit);
  return parts;
}
